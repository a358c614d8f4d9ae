"""Reading the ledger for people: spend by key, model or day, and how full each budget is."""

import time
from collections.abc import Callable, Hashable, Iterable
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple, TypeVar

from thinwire.gateway.config.schema import Config
from thinwire.ledger import Ledger, open_ledger
from thinwire.ledger.limits import caps_of
from thinwire.ledger.periods import periods_of
from thinwire.ledger.records import TOTAL, Row, Spend
from thinwire.models.prices import NANOUSD

K = TypeVar("K", bound=Hashable)


class Budget(NamedTuple):
    """Dollars or tokens, as `unit` says."""

    key: str
    name: str
    limit: float
    used: float
    held: float
    unit: str

    @property
    def share(self) -> float:
        return self.used / self.limit if self.limit else 1

    def amount(self, value: float) -> str:
        return dollars(value) if self.unit == "usd" else f"{value:,.0f}"


def dollars(usd: float) -> str:
    return f"${usd:,.4f}" if 0 < usd < 1 and round(usd, 2) != usd else f"${usd:,.2f}"


def days(first: date, last: date) -> list[str]:
    return [str(first + timedelta(offset)) for offset in range((last - first).days + 1)]


def add_up(rows: Iterable[Row], by: Callable[[Row], K]) -> dict[K, Spend]:
    totals: dict[K, Spend] = {}
    for row in rows:
        if any(row.spend):  # a lapse that was replaced leaves zeros
            totals[by(row)] = totals.get(by(row), Spend()).plus(row.spend)
    return totals


async def read_budgets(ledger: Ledger, config: Config, now_s: float) -> list[Budget]:
    owners = {TOTAL: config.total, **config.keys}
    caps = [c for name, limits in owners.items() for c in caps_of(name, limits) if not c.is_rate]
    budgets = []
    for period in sorted({cap.period for cap in caps}):
        chosen = [cap for cap in caps if cap.period == period]
        current = getattr(periods_of(now_s), period)
        balances = await ledger.balances([cap.scope for cap in chosen], current)
        for cap in chosen:
            scale = NANOUSD if cap.unit == "usd" else 1
            used, held = balances[cap.scope].used_and_held(cap.counter)
            amounts = (cap.limit / scale, used / scale, held / scale)
            budgets.append(Budget(cap.scope, cap.name, *amounts, cap.unit))
    return budgets


class UsageReport(NamedTuple):
    rows: list[Row]
    budgets: list[Budget]
    held_usd: dict[str, float]


async def read_usage(config: Config, folder: Path, first: date, last: date) -> UsageReport:
    """For a command. It lapses dead holds, in case no gateway is running to do so."""
    ledger, now_s = open_ledger(config.ledger, folder=folder, create=False), time.time()
    try:
        await ledger.maintain()
        balances = await ledger.balances(list(config.keys), periods_of(now_s).month)
        held_usd = {key: each.held_nanousd / NANOUSD for key, each in balances.items()}
        rows = await ledger.rows(days(first, last))
        return UsageReport(rows, await read_budgets(ledger, config, now_s), held_usd)
    finally:
        await ledger.close()
