import asyncio
import csv
import sys
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated, Any, Final

import typer

from thinwire.cli.input.options import CONFIG_FILE, AsJson, ConfigFile, split_lists
from thinwire.cli.output.terminal import fail, print_json, print_table, show
from thinwire.models.prices import NANOUSD, TOKEN_COUNTS

if TYPE_CHECKING:
    from thinwire.gateway.admin.reports import Budget, UsageReport

app = typer.Typer()
_FIELD_OF_GROUP: Final = {"key": "key", "model": "model", "day": "period"}
_COLUMNS: Final = ("requests", *TOKEN_COUNTS, "usd", "estimated_requests")
_BAR_WIDTH: Final = 20


@app.command("usage")
def usage(
    config: ConfigFile = CONFIG_FILE,
    by: Annotated[list[str] | None, typer.Option(help="key, model or day, or several.")] = None,
    month: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m"], help="Default: this month, in UTC.")
    ] = None,
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
) -> None:
    """Show a month's spend, and how full each budget is."""
    from thinwire.gateway.admin.reports import read_usage
    from thinwire.gateway.config.file import load_config

    groups = list(dict.fromkeys(split_lists(by))) or ["key"]
    if not set(groups) <= set(_FIELD_OF_GROUP):
        fail("--by takes key, model and day")
    if as_json and as_csv:
        fail("choose --json or --csv")
    this_month = datetime.now(UTC).date().replace(day=1)
    first = min(month.date(), this_month + timedelta(3650)) if month else this_month
    last = (first + timedelta(32)).replace(day=1) - timedelta(1)
    found = asyncio.run(read_usage(load_config(config), config.parent, first, last))
    records = _records(found, groups, is_current=first == this_month)
    if as_json:
        print_json(records)
    elif as_csv:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow([*groups, *_COLUMNS, *["held_usd"] * (groups == ["key"])])
        writer.writerows([map(_as_cell, record.values()) for record in records])
    else:
        _show(records, groups, found.budgets if first == this_month else [])


def _records(found: "UsageReport", groups: list[str], *, is_current: bool) -> list[dict[str, Any]]:
    from thinwire.gateway.admin.reports import add_up
    from thinwire.ledger.records import Spend

    totals = add_up(found.rows, lambda row: tuple(getattr(row, _FIELD_OF_GROUP[g]) for g in groups))
    if groups == ["key"]:
        totals = {(key,): Spend() for key in found.held_usd} | totals
    records = []
    for names, spend in sorted(totals.items()):
        amounts = spend._asdict() | {"usd": spend.nanousd / NANOUSD}
        record = dict(zip(groups, names, strict=True)) | {name: amounts[name] for name in _COLUMNS}
        if groups == ["key"]:
            record["held_usd"] = found.held_usd.get(names[0], 0.0) if is_current else 0.0
        records.append(record)
    return records


def _as_cell(value: object) -> object:
    """A spreadsheet would run text that begins like a formula."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return f"{value:.9f}" if isinstance(value, float) else value


def _show(records: list[dict[str, Any]], groups: list[str], budgets: "list[Budget]") -> None:
    from thinwire.gateway.admin.reports import dollars

    total = dict.fromkeys(groups, "") | {name: sum(r[name] for r in records) for name in _COLUMNS}
    rows = [
        [
            *(record[name] for name in (*groups, "requests", *TOKEN_COUNTS)),
            "~" * bool(record["estimated_requests"]) + dollars(record["usd"]),
        ]
        for record in (*records, total | {groups[0]: "(all)"})
    ]
    headings = ("Requests", "Input", "Output", "Cache write", "Cache read", "Cost")
    print_table([*map(str.title, groups), *headings], rows)
    if total["estimated_requests"]:
        show(f"~ includes {total['estimated_requests']:,} requests whose cost is an estimate")
    if budgets:
        show()
        headings = ("Key", "Budget", "", "Used", "Limit", "Held")
        print_table(headings, map(_budget_row, sorted(budgets)))


def _budget_row(budget: "Budget") -> list[str]:
    filled = round(min(budget.share, 1) * _BAR_WIDTH)
    bar = f"[{'#' * filled:.<{_BAR_WIDTH}}] {budget.share:4.0%}"
    amounts = map(budget.amount, (budget.used, budget.limit, budget.held))
    return ["(all)" if budget.key == "*" else budget.key, budget.name, bar, *amounts]
