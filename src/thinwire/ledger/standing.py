"""How full each budget is, for people: in dollars or tokens, and with any raise in its limit."""

from collections.abc import Iterable
from typing import NamedTuple

from thinwire.ledger.base import Ledger
from thinwire.ledger.limits import Cap
from thinwire.ledger.pacing import in_turns
from thinwire.ledger.periods import end_of, periods_of
from thinwire.models.prices import NANOUSD


class Budget(NamedTuple):
    """Dollars or tokens, as `unit` says."""

    key: str
    name: str
    limit: float
    used: float
    held: float
    unit: str
    raised: float
    """How much of `limit` is for this period only."""
    enforce: str
    period: str
    """Such as 2026-12-25, or 2026-12."""
    resets_s: float

    @property
    def share(self) -> float:
        return self.used / self.limit if self.limit else 1

    def amount(self, value: float) -> str:
        return dollars(value) if self.unit == "usd" else f"{value:,.0f}"


def dollars(usd: float) -> str:
    return f"${usd:,.4f}" if 0 < usd < 1 and round(usd, 2) != usd else f"${usd:,.2f}"


async def read_standing(ledger: Ledger, caps: Iterable[Cap], now_s: float) -> list[Budget]:
    """Rates are left out."""
    caps, budgets = [cap for cap in caps if not cap.is_rate], []
    for period in sorted({cap.period for cap in caps}):
        current, resets_s = getattr(periods_of(now_s), period), end_of(period, now_s)
        async for chosen in in_turns(cap for cap in caps if cap.period == period):
            scopes = [cap.scope for cap in chosen]
            balances = await ledger.balances(scopes, current)
            raises = await ledger.raises(scopes, current)
            for cap in chosen:
                scale, raised = (NANOUSD, raises[cap.scope]) if cap.unit == "usd" else (1, 0)
                used, held = balances[cap.scope].used_and_held(cap.counter)
                budget = Budget(
                    key=cap.scope,
                    name=cap.name,
                    limit=(cap.limit + raised) / scale,
                    used=used / scale,
                    held=held / scale,
                    unit=cap.unit,
                    raised=raised / scale,
                    enforce=cap.enforce,
                    period=current,
                    resets_s=resets_s,
                )
                budgets.append(budget)
    return budgets
