"""How far the sending of one request has got."""

from collections.abc import Sequence
from typing import Final, NamedTuple

from thinwire.contract.wording import shown
from thinwire.gateway.billing.meter import Meter
from thinwire.http.headers import RawHeaders

_MOST_CHANGES: Final = 32


class Mishap(NamedTuple):
    """An attempt that got an error, or no answer."""

    upstream: str
    status: int
    is_upstream_fault: bool
    said: bytes | str
    """The upstream's body, which may quote the request, or else our own words."""


class Attempts:
    """`send` fills this in as it goes, and does not return it, because a request is billed and
    audited even if it is cancelled halfway.
    """

    count = 0
    changes: Sequence[str] = ()
    """How what was sent differs from what came, but for any repairs."""

    def __init__(self) -> None:
        self.meter = Meter()
        """That of the attempt under way or, once there is an answer, the very one that it has."""
        self.mishaps: list[Mishap] = []
        self._late: list[Meter] = []

    @property
    def upstream(self) -> str | None:
        return self.meter.leg.upstream or None

    @property
    def late(self) -> list[Meter]:
        """Those of the other attempts that we gave up on. The API bills them too."""
        return [meter for meter in self._late if meter is not self.meter]

    def begin(self, meter: Meter, changes: Sequence[str]) -> None:
        self.count, self.meter, self.changes = self.count + 1, meter, changes[:_MOST_CHANGES]

    def gave_up(self) -> None:
        self._late.append(self.meter)

    def headers(self) -> RawHeaders:
        """What tells the caller who answered, and what was changed on the way."""
        leg = self.meter.leg
        headers = [(b"x-thinwire-upstream", leg.upstream.strip().encode())]
        if leg.model:
            headers.append((b"x-thinwire-model", shown(leg.model).encode()))
        if self.changes:
            headers.append((b"x-thinwire-changes", ", ".join(self.changes).encode()))
        return headers
