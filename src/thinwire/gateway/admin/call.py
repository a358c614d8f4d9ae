"""One call to the admin API, and how its operations are declared."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec

from thinwire.gateway.config.errors import explained
from thinwire.gateway.config.file import with_utc_times
from thinwire.gateway.config.watcher import ConfigWatcher
from thinwire.gateway.identity.keyring import Keyring
from thinwire.gateway.observe.outcome import Happening
from thinwire.gateway.observe.recorder import Recorder
from thinwire.gateway.server.refusal import Refused
from thinwire.ledger import Ledger
from thinwire.protocol.api import JSONObject

T = TypeVar("T")


@dataclass(frozen=True, slots=True, repr=False)
class AdminCall:
    watcher: ConfigWatcher
    keyring: Keyring
    ledger: Ledger
    recorder: Recorder
    id: str
    by: str
    address: str
    name: str
    """What its path has in the place of `{name}`."""
    query: Mapping[str, str]
    body: JSONObject

    def audit(self, event: str, key: str, team: str | None, details: JSONObject) -> None:
        happening = Happening(
            event=event,
            endpoint="admin",
            key=key,
            team=team,
            by=self.by,
            address=self.address,
            request_id=self.id,
            details=details,
        )
        self.recorder.note(happening, self.watcher.current)


@dataclass(frozen=True, slots=True)
class Operation:
    """The OpenAPI description is made from these, and from each handler's docstring."""

    method: str
    path: str
    """Below `/admin/v1`."""
    handler: Callable[[AdminCall], Awaitable[Any]]
    """It gives what is to be sent as JSON, or else a whole `Response`."""
    gives: Any
    takes: Any = None
    query: Mapping[str, str] = field(default_factory=dict)
    status: int = 200


def converted(value: JSONObject, kind: type[T]) -> T:
    """Raises `Refused`, in the words that the same mistake gets in the config file."""
    try:
        return msgspec.convert(with_utc_times(dict(value)), kind)
    except msgspec.ValidationError as error:
        raise Refused(400, "request", explained(error, kind)[1]) from None
