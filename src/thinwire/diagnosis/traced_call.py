"""The call that `thinwire trace` makes, and the mask that keeps its key out of the output."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Final

from thinwire.common.errors import AnthropicError
from thinwire.common.masking import STARS, masked
from thinwire.diagnosis.recording import Recording, TimedEvent, record
from thinwire.http.headers import with_headers
from thinwire.platforms import environment, open_platform
from thinwire.platforms.base import Access, Account
from thinwire.protocol.api import JSONObject
from thinwire.protocol.encoding import to_json

_SECRET_HEADERS: Final = ("auth", "key", "cookie", "secret")


@dataclass(frozen=True, repr=False)
class SecretMask:
    """Hides one secret wherever it turns up, and any header whose name suggests that it is one."""

    secret: str = ""

    def text(self, text: str) -> str:
        return masked(text, self.secret)

    def headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        return {
            name: STARS if any(word in name for word in _SECRET_HEADERS) else self.text(value)
            for name, value in headers.items()
        }


class TracedCall:
    """A request to stream, with the key and the headers that the environment gives a client."""

    def __init__(
        self, request: JSONObject, base_url: str | None, version: str, betas: Sequence[str]
    ) -> None:
        account = Account(base_url=base_url or environment.base_url())
        self._platform = open_platform(
            account, Access(environment.api_key().strip(), url=account.base_url)
        )
        usual = environment.default_headers(self._platform, version)
        self.mask = SecretMask(usual.get("authorization", "").removeprefix("Bearer "))
        if not self.mask.secret:
            raise AnthropicError("there is no API key; set ANTHROPIC_API_KEY")
        # Offer compression, as the official SDKs do, to see the stream that they would get.
        extra = {"content-type": "application/json", "accept-encoding": "gzip, deflate"}
        self.headers = with_headers(usual, {**extra, "anthropic-beta": ",".join(betas) or None})
        self._body = to_json(request | {"stream": True})
        self.recording = Recording()

    def send(self, idle_s: float) -> Iterator[list[TimedEvent]]:
        """Fills in `recording`. Yields once for the headers, and then each chunk's new events."""
        return record(self.recording, self._platform.base_url, self.headers, self._body, idle_s)
