"""Spend in a day, a month or a year, by team, key or model, and the same as a CSV file."""

import asyncio
import re
from contextlib import suppress
from datetime import date
from typing import Final, NamedTuple

from starlette.responses import Response

from thinwire.gateway.admin.console import words
from thinwire.gateway.admin.console.charts import Chart, Layer
from thinwire.gateway.admin.console.listing import listing
from thinwire.gateway.admin.console.look import Filling, Look
from thinwire.gateway.admin.console.sources import days_in
from thinwire.gateway.admin.console.spending import Spending, still_to_come
from thinwire.gateway.admin.monthly_usage import AMOUNTS, amounts_of, csv_of
from thinwire.gateway.server.refusal import Refused
from thinwire.ledger.periods import last_months
from thinwire.ledger.records import TOTAL, Spend, team_scope
from thinwire.models.prices import NANOUSD

GROUPS: Final = ("team", "key", "model")
_LAYERS: Final = 5


class SpendRow(NamedTuple):
    name: str
    usd: float
    requests: int
    tokens: int
    cached: float
    is_estimated: bool
    projected: float
    budget: float | None
    """In dollars, for this month."""


class _Asked(NamedTuple):
    period: str
    by: list[str]
    only: dict[str, str]


def _asked(look: Look) -> _Asked:
    only = {group: look.query[group] for group in GROUPS if group in look.query}
    left = [
        group for group in GROUPS if group not in only and (group != "team" or look.settings.teams)
    ]
    by = look.query.get("by", "model" if "key" in only or not left else left[0]).split(",")
    if not set(by) <= set(GROUPS):
        raise Refused(400, "request", "`by` takes team, key or model.")
    if (period := look.query.get("period", look.now.month)) == "year":
        return _Asked(period, by, only)
    with suppress(ValueError):
        if re.fullmatch(r"20\d\d-\d\d(-\d\d)?", period) and period <= look.now.day:
            date.fromisoformat(f"{period}-01"[:10])
            return _Asked(period, by, only)
    examples = f"a month such as {look.now.month}, a day such as {look.now.day}, or `year`"
    raise Refused(400, "request", f"`period` takes {examples}. It can't be in the future.")


async def spend(look: Look) -> Filling:
    period, (by, *_), only = _asked(look)
    whole, is_current = await look.spending(period), period == look.now.month
    budgets = await look.read(look.reports.budgets) if is_current else []
    monthly = {each.key: each.limit for each in budgets if each.name == "usd_per_month"}

    def budget_of(**names: str) -> float | None:
        """Only for a row that has all of its scope's spend."""
        if "model" in names or (by == "team" and len(names) > 1):
            return None
        return monthly.get(names.get("key") or (team_scope(names["team"]) if names else TOTAL))

    def fill() -> Filling:
        chosen = whole.only(**only)
        to_come = still_to_come(whole, look.now_s) if is_current else lambda _: 0.0
        parts = chosen.by(by)
        rows = [
            _row(name, part.total(), to_come(part), budget_of(**only | {by: name}))
            for name, part in parts.items()
        ]
        values = {
            "period": period,
            "periods": list(
                dict.fromkeys([period, look.now.day, *reversed(last_months(12)), "year"])
            ),
            "by": by,
            "only": only,
            "is_current": is_current,
            "total": _row("", chosen.total(), to_come(chosen), budget_of(**only)),
            "table": listing(
                rows, look.query, search="name", sorts="-usd name requests tokens cached projected"
            ),
            "chart": chart_of(look, period, chosen, by, only),
        }
        return Filling("spend.html", "Spend", values)

    return await asyncio.to_thread(fill)


def _row(name: str, spend: Spend, to_come_usd: float, budget: float | None) -> SpendRow:
    usd, is_estimated = spend.nanousd / NANOUSD, bool(spend.estimated_requests)
    cached = words.cached_share(spend)
    return SpendRow(
        name, usd, spend.requests, spend.tokens, cached, is_estimated, usd + to_come_usd, budget
    )


def chart_of(
    look: Look, period: str, spending: Spending, by: str, only: dict[str, str]
) -> Chart | None:
    """The dearest few have a colour each. A single day has no chart."""
    if len(period) > 7:
        return None
    unit, columns = ("month", last_months(12)) if period == "year" else ("day", days_in(period))
    letters, layers = len(columns[0]), list[Layer]()
    rest = spending.usd_by_period(letters)
    for index, name in enumerate(spending.dearest(by, _LAYERS)):
        values = spending.only(**{by: name}).usd_by_period(letters)
        link = look.link("spend", period=period, **only | {by: name})
        layers.append(Layer(name, values, f"c{index}", link))
        rest = {column: round(usd - values.get(column, 0), 9) for column, usd in rest.items()}
    if any(map(rest.get, columns)):
        layers.append(Layer("All others", rest, "rest"))
    return Chart(
        f"Cost a {unit}, by {by}",
        columns,
        layers,
        words.period,
        lambda column: look.link("spend", period=column, by=by, **only),
    )


async def download(look: Look) -> Response:
    """A file can't say that it is a little old, so it waits for current figures."""
    period, by, only = _asked(look)
    whole, groups = await look.exact_spending(period), list(dict.fromkeys(by))
    is_over_time = look.query.get("over") == "time"
    span, letters = ("/".join(last_months(12)[::11]), 7) if period == "year" else (period, 10)

    def figures(part: Spending) -> list[dict[str, object]]:
        if is_over_time:
            sums = part.usd_by_period(letters).items()
            return [{"usd": usd, "period": each} for each, usd in sums if usd]
        return [amounts_of(part.total()) | {"period": span}]

    def text() -> str:
        records = [
            dict(zip(groups, names if len(groups) > 1 else [names], strict=True)) | each
            for names, part in sorted(whole.only(**only).by(*groups).items())
            for each in figures(part)
        ]
        return csv_of([*groups, *(["usd"] if is_over_time else AMOUNTS), "period"], records)

    name = f"thinwire-spend-{period}-by-{'-'.join(groups)}.csv"
    headers = {"content-disposition": f'attachment; filename="{name}"'}
    return Response(await asyncio.to_thread(text), headers=headers, media_type="text/csv")
