"""The ledger's interface, and all the logic that need not be atomic."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Final

from thinwire.ledger.records import (
    Cap,
    Claim,
    Hold,
    Limits,
    Meter,
    Refusal,
    Row,
    Settlement,
    Spend,
    end_of,
    lapse_of,
)
from thinwire.models.prices import NANOUSD

Clock = Callable[[], float]
Readings = list[tuple[int, int]]
"""For each claim, how much is used and how much is held."""

LAPSE_BATCH: Final = 1000
# A token rate admits a request while this share of it is free. It can't ask for room for the whole
# input, most of which may turn out to be cache reads, which don't count.
_RATE_HEADROOM: Final = 10


def caps_of(scope: str, limits: Limits) -> tuple[Cap, ...]:
    caps = []
    for name, limit in limits.given.items():
        unit, _, period = name.partition("_per_")
        whole = round(limit * NANOUSD) if unit == "usd" else int(limit)
        caps.append(Cap(scope, unit, period, whole))  # type: ignore[arg-type]
    return tuple(caps)


def _claim(cap: Cap, hold: Hold) -> Claim:
    if cap.period != "minute":
        return Claim(*cap, hold.nanousd if cap.unit == "usd" else hold.tokens, 0)
    if cap.unit == "requests":
        return Claim(*cap, 1, 1)
    need = max(min(hold.tokens, cap.limit // _RATE_HEADROOM), 1)
    return Claim(*cap, need, min(hold.input_tokens, cap.limit) if cap.unit == "input_tokens" else 0)


def settlement_of(hold: Hold, caps: Sequence[Cap], model: str, spend: Spend) -> Settlement:
    """As in the API's own limits, cache writes count as input and cache reads do not."""
    actual = {
        "input_tokens": spend.input_tokens + spend.cache_creation_input_tokens,
        "output_tokens": spend.output_tokens,
    }
    rates = [
        (cap.scope, cap.unit, actual[cap.unit] - _claim(cap, hold).take)
        for cap in caps
        if cap.unit in actual
    ]
    return Settlement(hold, model, spend, rates)


def _refusal(claim: Claim, used: int, held: int, now_s: float) -> Refusal:
    if claim.period == "minute":
        wait_s = (used + claim.need - claim.limit) * 60 / claim.limit
    else:
        wait_s = end_of(claim.period, now_s) - now_s if used + claim.need > claim.limit else 1
    return Refusal(claim, used, held, now_s + wait_s, wait_s)


class Ledger(ABC):
    """Every method can raise `LedgerUnavailable`."""

    async def reserve(self, hold: Hold, caps: Sequence[Cap]) -> Refusal | None:
        """Take the hold if it fits under every cap. Otherwise take nothing, and say why."""
        claims = [_claim(cap, hold) for cap in caps]
        now_s, readings = await self._reserve(hold, claims)
        if readings is None:
            hold.started_s = now_s
            return None
        refusals = [
            _refusal(claim, used, held, now_s)
            for claim, (used, held) in zip(claims, readings, strict=True)
            if used + held + claim.need > claim.limit
        ]
        return max(refusals, key=lambda r: (r.is_exhausted, not r.is_crowded, r.retry_after_s))

    async def maintain(self, open_ids: Sequence[str] = (), confirmed: Sequence[str] = ()) -> int:
        """Renew our leases, forget confirmed settlements, and lapse dead holds. Counts those."""
        dead = await self._maintain(open_ids, confirmed)
        for hold in dead:
            await self.settle(Settlement(hold, hold.model, lapse_of(hold), is_lapse=True))
        return len(dead)

    @abstractmethod
    async def settle(self, settlement: Settlement) -> None:
        """Free the hold, if there is one, and add the spend. A repeat changes nothing."""

    @abstractmethod
    async def rows(self, periods: Sequence[str]) -> list[Row]:
        """What was spent in these days or hours."""

    @abstractmethod
    async def meters(self, scopes: Sequence[str], period: str) -> dict[str, Meter]:
        """Each scope's spend and holds in a day or a month."""

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    async def _reserve(self, hold: Hold, claims: list[Claim]) -> tuple[float, Readings | None]:
        """The store's time and, only if the hold was refused, the readings."""

    @abstractmethod
    async def _maintain(self, open_ids: Sequence[str], confirmed: Sequence[str]) -> list[Hold]:
        """Gives up to `LAPSE_BATCH` holds whose leases have run out."""
