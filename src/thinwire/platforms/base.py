"""What every platform provides.

Everything above this package speaks the first-party API: its paths, headers, bodies, streams and
errors. A platform that differs in any of these converts them in `send`, and nobody else knows.
"""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Mapping
from typing import Annotated, ClassVar, Literal

import msgspec

from thinwire.http.deadlines import Deadlines
from thinwire.http.transport import Request, Response, Transport


class Account(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Where the API is bought. Each field is also a setting of the gateway's `[[upstreams]]`.

    It holds no secret, so it is safe to log.
    """

    platform: str = "anthropic"
    base_url: str | None = None
    """In place of the platform's own."""
    auth: Literal["bearer", "x-api-key", "caller"] = "bearer"
    """The header that the key goes in. With `caller` there is no key: requests bring a login."""
    workspace_id: Annotated[str, msgspec.Meta(pattern=r"\A[\w-]+\Z")] | None = None


class Platform(ABC):
    """One account on one platform."""

    key_variable: ClassVar[str | None]
    """The variable in which the gateway finds its key, unless `api_key_env` names another.

    `None` for a platform that can do without one, by a cloud's own credentials.
    """
    base_url: str
    """Where the transport that is given to `send` must connect."""
    headers: Mapping[str, str]
    """What every request carries, such as a fixed key. A client's user may override these."""

    @abstractmethod
    def __init__(self, account: Account, api_key: str) -> None: ...

    @abstractmethod
    def require_credential(self, headers: Mapping[str, str]) -> None:
        """Raise `AnthropicError`, saying what to set, if a request would have no credential."""

    @abstractmethod
    def send(
        self, transport: Transport, request: Request, deadlines: Deadlines
    ) -> Awaitable[Response]:
        """Make one attempt at a first-party request, and give a first-party response.

        This is the place to sign a request, to put it in a cloud's envelope, and to wrap the
        response in one that decodes the cloud's streams and errors.

        - Convert the headers too. A stream is known by `content-type: text/event-stream`.
        - Raise only `TransportError`, here and from the response's `read`. For a credential that
          can't be had, give it `was_sent=False`: the gateway then tries its next upstream, and
          charges nothing.
        """
