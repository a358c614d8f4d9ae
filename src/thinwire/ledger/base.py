"""The ledger's interface, and all the logic that need not be atomic."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Final

import msgspec

from thinwire.ledger.limits import Cap, Claim, Shortfall, claim_of
from thinwire.ledger.records import Balance, Hold, Row, Settlement

Now = Callable[[], float]
"""Gives the seconds since the epoch."""
Readings = list[tuple[int, int]]
"""For each claim, how much is used and how much is held."""

LAPSE_BATCH: Final = 1000


class Ledger(ABC):
    """Every method can raise `LedgerUnavailable`."""

    async def reserve(self, hold: Hold, caps: Sequence[Cap]) -> Hold | Shortfall:
        """Take the hold on all of its scopes, if it fits under every cap, and give it as granted.

        Otherwise take nothing, and give the shortfall that waiting is least likely to cure.
        """
        claims = [claim_of(cap, hold) for cap in caps]
        now_s, readings = await self._reserve(hold, claims)
        if readings is None:
            return msgspec.structs.replace(hold, started_s=now_s)
        shortfalls = [
            Shortfall(cap, claim.need, used, held, now_s)
            for cap, claim, (used, held) in zip(caps, claims, readings, strict=True)
            if used + held + claim.need > cap.limit
        ]
        return max(shortfalls, key=lambda s: (s.is_exhausted, not s.is_crowded, s.retry_after_s))

    async def maintain(self, open_ids: Sequence[str] = (), confirmed: Sequence[str] = ()) -> int:
        """Renew our leases, forget confirmed settlements, and lapse dead holds. Counts those."""
        dead = await self._maintain(open_ids, confirmed)
        for hold in dead:
            await self.settle(Settlement.lapse(hold))
        return len(dead)

    @abstractmethod
    async def settle(self, settlement: Settlement) -> None:
        """Free the hold, if there is one, and add the spend. A repeat changes nothing."""

    @abstractmethod
    async def rows(self, periods: Sequence[str]) -> list[Row]:
        """What was spent in these days or hours."""

    @abstractmethod
    async def balances(self, scopes: Sequence[str], period: str) -> dict[str, Balance]:
        """Each scope's spend and holds in a day or a month."""

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    async def _reserve(self, hold: Hold, claims: list[Claim]) -> tuple[float, Readings | None]:
        """The store's time and, only if the hold was refused, the readings."""

    @abstractmethod
    async def _maintain(self, open_ids: Sequence[str], confirmed: Sequence[str]) -> list[Hold]:
        """Gives up to `LAPSE_BATCH` holds whose leases have run out."""
