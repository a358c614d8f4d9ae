"""A month's spend, added up by key, model, day or upstream, for `thinwire usage`."""

import asyncio
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any, Final, NamedTuple

from thinwire.gateway.admin.reports import UsageReport, add_up, read_usage
from thinwire.gateway.config.schema import Config
from thinwire.ledger.records import Spend
from thinwire.ledger.standing import Budget
from thinwire.models.prices import NANOUSD, TOKEN_COUNTS

FIELD_OF_GROUP: Final = {"key": "key", "model": "model", "day": "period", "upstream": "upstream"}
"""What spend can be grouped by, and the field of a ledger row that holds it."""
AMOUNTS: Final = ("requests", *TOKEN_COUNTS, "usd", "estimated_requests")


class MonthlyUsage(NamedTuple):
    groups: list[str]
    records: list[dict[str, Any]]
    """Each has the fields in `columns`, in that order."""
    budgets: list[Budget]
    """Empty unless the month is the current one."""

    @property
    def columns(self) -> list[str]:
        """The ledger knows what each key holds, but not for which model or day."""
        return [*self.groups, *AMOUNTS, *["held_usd"] * (self.groups == ["key"])]


def read_month(config: Config, folder: Path, month: date | None, groups: list[str]) -> MonthlyUsage:
    """`month` is its first day, or `None` for this month. `folder` is the config file's."""
    this_month = datetime.now(UTC).date().replace(day=1)
    # Any future month is empty. The limit keeps the next line from passing the year 9999.
    first = min(month, this_month + timedelta(3650)) if month else this_month
    last = (first + timedelta(32)).replace(day=1) - timedelta(1)
    found = asyncio.run(read_usage(config, folder, first, last))
    is_current = first == this_month
    records = _records(found, groups, is_current=is_current)
    return MonthlyUsage(groups, records, found.budgets if is_current else [])


def _records(found: UsageReport, groups: list[str], *, is_current: bool) -> list[dict[str, Any]]:
    totals = add_up(
        found.rows,
        lambda row: tuple(getattr(row, FIELD_OF_GROUP[g]) or "(unknown)" for g in groups),
    )
    if groups == ["key"]:
        # A key that has spent nothing still gets a record, to show what it holds.
        totals = {(key,): Spend() for key in found.held_usd} | totals
    records = []
    for names, spend in sorted(totals.items()):
        amounts = spend._asdict() | {"usd": spend.nanousd / NANOUSD}
        record = dict(zip(groups, names, strict=True)) | {name: amounts[name] for name in AMOUNTS}
        if groups == ["key"]:
            record["held_usd"] = found.held_usd.get(names[0], 0.0) if is_current else 0.0
        records.append(record)
    return records
