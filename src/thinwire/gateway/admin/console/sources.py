"""Each report that the pages read from the ledger."""

import asyncio
import time
from datetime import UTC, date, datetime, timedelta
from functools import partial
from typing import Any, Final

from msgspec.structs import replace

from thinwire.contract.waste.savings import Saving
from thinwire.gateway.admin.console.snapshots import LedgerReport, Snapshots
from thinwire.gateway.admin.console.spending import PACE_DAYS, Sheet, SheetMaker, sheet_of_days
from thinwire.gateway.admin.monthly_usage import days_of
from thinwire.gateway.admin.rehearsal_report import USUAL_DAYS
from thinwire.gateway.admin.reports import days, read_budgets
from thinwire.gateway.identity.keyring import Keyring
from thinwire.gateway.observe.misses import Miss, read_misses
from thinwire.gateway.observe.troubles import (
    FindingCount,
    RefusalCount,
    read_findings,
    read_refusals,
)
from thinwire.gateway.observe.waste import months_kept, read_savings
from thinwire.gateway.rehearsal.scores import Score, read_scores
from thinwire.ledger import Ledger
from thinwire.ledger.pacing import in_turns
from thinwire.ledger.periods import last_months
from thinwire.ledger.records import TOTAL, Spend
from thinwire.ledger.standing import Budget

_HISTORY_KEEP_S: Final = 40 * 86_400


def today() -> date:
    return datetime.fromtimestamp(time.time(), UTC).date()


def days_in(month: str) -> list[str]:
    return days(*days_of(date.fromisoformat(f"{month}-01")))


class Reports:
    def __init__(self, ledger: Ledger, keyring: Keyring) -> None:
        self._ledger, self._keyring, self.snapshots = ledger, keyring, Snapshots(ledger)
        self.budgets = LedgerReport("budgets", list[Budget], self._read_budgets)
        self.findings = LedgerReport(
            "findings", list[FindingCount], partial(read_findings, ledger, USUAL_DAYS)
        )
        self.refusals = LedgerReport(
            "refusals", list[RefusalCount], partial(read_refusals, ledger, USUAL_DAYS)
        )
        self.misses = LedgerReport("misses", list[Miss], partial(read_misses, ledger, USUAL_DAYS))
        self.scores = LedgerReport(
            "rehearsal", list[Score], partial(read_scores, ledger, USUAL_DAYS)
        )

    def savings(self, month: str) -> LedgerReport[list[Saving]]:
        return LedgerReport(
            f"savings {month}", list[Saving], partial(read_savings, self._ledger, month)
        )

    async def spend(self, period: str) -> list[LedgerReport[Sheet]]:
        """For a day, a month or `year`: the sheets of what is over, and then today's."""
        now = str(today())
        if period == "year":
            return [await self._past_months(), *await self.spend(now[:7])]
        if period == now[:7]:
            past_days = [day for day in days_in(period) if day < now]
            return [await self._past(period, past_days, past_days), *await self.spend(now)]
        if period == now:
            return [
                LedgerReport(f"spend {now}", Sheet, partial(sheet_of_days, self._ledger, [now]))
            ]
        return [
            await self._past(period, days_in(period) if len(period) == 7 else [period], [period])
        ]

    async def lead_in(self) -> list[LedgerReport[Sheet]]:
        """Early in a month, the last days of the one before: they count toward the pace alone."""
        earlier = days(today() - timedelta(PACE_DAYS - 1), today().replace(day=1) - timedelta(1))
        if not earlier:
            return []

        async def make() -> Sheet:
            sheet = await sheet_of_days(self._ledger, earlier)
            return sheet._replace(lines=[replace(line, spend=Spend()) for line in sheet.lines])

        mark, _ = await self._mark(earlier)
        return [LedgerReport("spend before this month", Sheet, make, mark, 86_400)]

    async def all(self) -> list[LedgerReport[Any]]:
        """Those that are kept up, the most urgent first."""
        spend, savings = reversed(await self.spend("year")), map(self.savings, months_kept())
        return [
            self.refusals,
            self.budgets,
            self.findings,
            self.misses,
            self.scores,
            *savings,
            *await self.lead_in(),
            *spend,
        ]

    async def _mark(self, periods: list[str]) -> tuple[str, bool]:
        """With whether anything was spent. A batch that ends late changes the past."""
        found = await asyncio.gather(*(self._ledger.balances([TOTAL], each) for each in periods))
        totals = [(each[TOTAL].tokens, each[TOTAL].nanousd) for each in found]
        return f"{periods[-1:]} {totals}", any(map(any, totals))

    async def _past(self, name: str, days: list[str], balances: list[str]) -> LedgerReport[Sheet]:
        mark, has_spend = await self._mark(balances)
        make = partial(sheet_of_days, self._ledger, days if has_spend else [])
        keep_s = _HISTORY_KEEP_S if name in last_months(12) else 3600
        return LedgerReport(f"spend {name}", Sheet, make, mark, keep_s)

    async def _past_months(self) -> LedgerReport[Sheet]:
        months = last_months(12)[:-1]

        async def make() -> Sheet:
            maker = SheetMaker(months)
            for index, month in enumerate(months):
                sheet = await self.snapshots.current((await self.spend(month))[0])
                async for lines in in_turns(sheet.lines):
                    for line in lines:
                        maker.add(index, (line.key, line.team, line.model), line.spend)
            return maker.sheet()

        return LedgerReport(
            "spend of a year", Sheet, make, (await self._mark(months))[0], _HISTORY_KEEP_S
        )

    async def _read_budgets(self) -> list[Budget]:
        """People and workloads are in no config, so they are found by their spend."""
        settings, spenders = self._keyring.stored.in_config(), set[str]()
        if settings.issuers:
            for report in await self.spend(last_months(1)[0]):
                spenders.update(line.key for line in (await self.snapshots.current(report)).lines)
        return await read_budgets(self._ledger, settings, time.time(), spenders)
