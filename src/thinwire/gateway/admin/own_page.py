"""The console of someone who is no administrator: their own spend, and their team's.

It reads only their own scopes' balances, so it is quick however many people there are, and has
nobody else's figures to let slip.
"""

from datetime import UTC, datetime, timedelta
from typing import Any, Final, NamedTuple

from thinwire.gateway.admin.reports import days
from thinwire.gateway.admin.templates import Chart, filled
from thinwire.gateway.billing.bookkeeper import Bookkeeper
from thinwire.gateway.config.service_key import ServiceKey
from thinwire.ledger import Ledger, LedgerUnavailable
from thinwire.ledger.records import TOTAL, name_of
from thinwire.ledger.standing import Budget, dollars, read_standing
from thinwire.models.prices import NANOUSD

_DAYS: Final = 31


class Spender(NamedTuple):
    title: str
    today_usd: float
    month_usd: float
    budgets: list[Budget]
    chart: Chart


async def render_own_page(key: ServiceKey, bookkeeper: Bookkeeper, heading: dict[str, Any]) -> str:
    try:
        spenders, fault = await _spenders(key, bookkeeper.ledger), None
    except LedgerUnavailable:
        spenders, fault = [], "Try again later."
    return filled("own.html", **heading, spenders=spenders, ledger_fault=fault, models=key.models)


async def _spenders(key: ServiceKey, ledger: Ledger) -> list[Spender]:
    now, scopes = datetime.now(UTC), [scope for scope in key.scopes if scope != TOTAL]
    recent, month = days(now.date() - timedelta(_DAYS - 1), now.date()), f"{now:%Y-%m}"
    balances = {period: await ledger.balances(scopes, period) for period in (*recent, month)}
    budgets, spenders = await read_standing(ledger, key.caps, now.timestamp()), []
    for scope in scopes:
        title = "You" if scope == key.name else f"Team {name_of(scope)}"
        usd = {period: found[scope].nanousd / NANOUSD for period, found in balances.items()}
        chart = Chart(f"{title}: cost a day", {day: usd[day] for day in recent}, dollars)
        own_budgets = [budget for budget in budgets if budget.key == scope]
        spenders.append(Spender(title, usd[recent[-1]], usd[month], own_budgets, chart))
    return spenders
