"""The page of someone who is no administrator: their own spend, and their team's.

It reads only their own scopes' balances, so it is quick however many people there are, and has
nobody else's figures to let slip.
"""

from typing import Final, NamedTuple

from thinwire.gateway.admin.console import words
from thinwire.gateway.admin.console.charts import Chart, Layer
from thinwire.gateway.admin.console.look import Filling, Look
from thinwire.gateway.config.service_key import ServiceKey
from thinwire.gateway.observe.tallies import recent_days
from thinwire.ledger.records import TOTAL, name_of
from thinwire.ledger.standing import Budget, read_standing
from thinwire.models.prices import NANOUSD

_DAYS: Final = 31


class Spender(NamedTuple):
    title: str
    today_usd: float
    month_usd: float
    budgets: list[Budget]
    chart: Chart


async def own(look: Look, key: ServiceKey) -> Filling:
    look.decimals = 2  # or they would tell of what others spend
    scopes, days = [scope for scope in key.scopes if scope != TOTAL], recent_days(_DAYS)[::-1]
    balances = {each: await look.ledger.balances(scopes, each) for each in (*days, look.now.month)}
    budgets, spenders = await read_standing(look.ledger, key.caps, look.now_s), []
    for scope in scopes:
        title = "You" if scope == key.name else f"Team {name_of(scope)}"
        usd = {period: found[scope].nanousd / NANOUSD for period, found in balances.items()}
        chart = Chart(f"{title}: cost a day", days, [Layer("Cost", usd)], words.period)
        own_budgets = [budget for budget in budgets if budget.key == scope]
        spenders.append(Spender(title, usd[days[-1]], usd[look.now.month], own_budgets, chart))
    return Filling("own.html", "Your spend", {"spenders": spenders, "models": key.models})
