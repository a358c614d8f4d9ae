"""Spend by key, team and model over some days or months, and where this month's is heading."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from operator import attrgetter
from typing import Any, Final, NamedTuple

import msgspec

from thinwire.gateway.admin.monthly_usage import NO_GROUP
from thinwire.ledger import Ledger
from thinwire.ledger.pacing import in_turns
from thinwire.ledger.periods import end_of, periods_of
from thinwire.ledger.records import Spend
from thinwire.models.prices import NANOUSD

PACE_DAYS: Final = 7


class SpendLine(msgspec.Struct, array_like=True, gc=False):
    key: str
    team: str
    model: str
    spend: Spend
    series: list[int]
    """Its nanodollars in each of its sheet's periods."""


class Sheet(NamedTuple):
    periods: list[str]
    lines: list[SpendLine]


class SheetMaker:
    def __init__(self, periods: list[str]) -> None:
        self._periods, self._lines = periods, dict[tuple[str, str, str], SpendLine]()

    def add(self, index: int, who: tuple[str, str, str], spend: Spend) -> None:
        if line := self._lines.get(who):
            line.spend = line.spend.plus(spend)
        else:
            line = self._lines[who] = SpendLine(*who, spend, [0] * len(self._periods))
        line.series[index] += spend.nanousd

    def sheet(self) -> Sheet:
        """A lapse that was replaced leaves zeros, which are left out."""
        return Sheet(self._periods, [line for line in self._lines.values() if any(line.spend)])


async def sheet_of_days(ledger: Ledger, days: list[str]) -> Sheet:
    maker = SheetMaker(days)
    for index, day in enumerate(days):
        async for rows in in_turns(await ledger.rows([day])):
            for row in rows:
                maker.add(index, (row.key, row.team or NO_GROUP, row.model), row.spend)
    return maker.sheet()


class Spending(NamedTuple):
    """Sheets whose periods follow one another."""

    sheets: Sequence[Sheet]

    def only(self, **wanted: str) -> "Spending":
        """By `key`, `team` or `model`."""
        sheets = self.sheets
        for group, name in wanted.items():
            of = attrgetter(group)
            sheets = [Sheet(s.periods, [e for e in s.lines if of(e) == name]) for s in sheets]
        return Spending(sheets)

    def by(self, *groups: str) -> "dict[Any, Spending]":
        """By name or, with several groups, by a tuple of names."""
        of, parts = attrgetter(*groups), defaultdict[Any, list[Sheet]](list)
        for sheet in self.sheets:
            lines = defaultdict[Any, list[SpendLine]](list)
            for line in sheet.lines:
                lines[of(line)].append(line)
            for name, own in lines.items():
                parts[name].append(Sheet(sheet.periods, own))
        return {name: Spending(sheets) for name, sheets in parts.items()}

    def dearest(self, group: str, count: int) -> list[str]:
        of, sums = attrgetter(group), Counter[str]()
        for sheet in self.sheets:
            for line in sheet.lines:
                sums[of(line)] += line.spend.nanousd
        return [name for name, nanousd in sums.most_common(count) if nanousd]

    def total(self) -> Spend:
        return Spend(*_column_sums(line.spend for sheet in self.sheets for line in sheet.lines))

    def usd_by_period(self, letters: int = 10) -> dict[str, float]:
        """With 7 letters of each day's name, by month."""
        sums = Counter[str]()
        for periods, lines in self.sheets:
            for period, nanousd in zip(
                periods, _column_sums(e.series for e in lines), strict=False
            ):
                sums[period[:letters]] += nanousd
        return {period: nanousd / NANOUSD for period, nanousd in sums.items()}

    def usd_since(self, day: str) -> float:
        nanousd = 0
        for periods, lines in self.sheets:
            if periods and periods[-1] >= day:
                first = periods.index(day) if day in periods else 0
                nanousd += sum([sum(line.series[first:]) for line in lines])
        return nanousd / NANOUSD


NOTHING: Final = Spending(())


def _column_sums(rows: Iterable[Sequence[int]]) -> Iterable[int]:
    return map(sum, zip(*rows, strict=True))


def still_to_come(month: Spending, now_s: float) -> Callable[[Spending], float]:
    """Gives what a part of this month's spending will add by its end, at the pace of the last days.

    Days before the first spend are left out, and less than a day counts as a whole one.
    """
    spent_days = [day for day, usd in month.usd_by_period().items() if usd]
    week_ago = periods_of(now_s - (PACE_DAYS - 1) * 86_400).day
    first = max(min(spent_days, default=periods_of(now_s).day), week_ago)
    elapsed_s = now_s - datetime.fromisoformat(first).replace(tzinfo=UTC).timestamp()
    factor = (end_of("month", now_s) - now_s) / max(elapsed_s, 86_400)
    return lambda part: part.usd_since(first) * factor
