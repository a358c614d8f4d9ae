"""`/metrics`: those of the workers, and the budgets and savings as the ledger has them."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable

from prometheus_client import Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from thinwire.contract.waste.savings import Saving
from thinwire.gateway.billing.bookkeeper import Bookkeeper
from thinwire.gateway.identity.keyring import Keyring
from thinwire.gateway.observe.waste import months_kept, read_savings
from thinwire.ledger import LedgerUnavailable
from thinwire.ledger.records import kind_of, shown_scope
from thinwire.ledger.standing import Budget, read_standing
from thinwire.telemetry.gateway_metrics import GatewayMetrics


class _Collected(Collector):
    def __init__(self, families: list[Metric]) -> None:
        self._families = families

    def collect(self) -> list[Metric]:
        return self._families


async def scrape(keyring: Keyring, bookkeeper: Bookkeeper, metrics: GatewayMetrics) -> bytes:
    label = keyring.stored.metric_label
    caps = keyring.stored.in_config().caps()
    caps = [cap for cap in caps if kind_of(cap.scope) != "key" or label(cap.scope) == cap.scope]
    budgets, savings = list[Budget](), list[Saving]()
    try:
        budgets = await read_standing(bookkeeper.ledger, caps, time.time())
        if not bookkeeper.is_down:
            savings = await read_savings(bookkeeper.ledger, months_kept()[0])
    except LedgerUnavailable as error:
        bookkeeper.lost(error)
    metrics.ledger_up.set(not bookkeeper.is_down)

    def text() -> bytes:
        from_the_ledger = [*_budget_metrics(budgets), _waste_metric(savings, label)]
        return generate_latest(_Collected(metrics.collect() + from_the_ledger))

    return await asyncio.to_thread(text)


def _budget_metrics(budgets: list[Budget]) -> list[Metric]:
    """Read at each scrape, so that every worker and replica reports the same."""
    families: list[Metric] = []
    for part in ("limit", "used", "held"):
        help = f"A budget's {part} amount, in dollars or tokens."
        family = GaugeMetricFamily(f"thinwire_budget_{part}", help, labels=("key", "budget"))
        for budget in budgets:
            family.add_metric((shown_scope(budget.key), budget.name), getattr(budget, part))
        families.append(family)
    return families


def _waste_metric(savings: list[Saving], label: Callable[[str], str]) -> Metric:
    """A gauge, since what a remedy would have cost is taken off."""
    help = "Dollars lost to missed prompt caches this month, as in `thinwire savings`."
    family = GaugeMetricFamily("thinwire_cache_waste_usd", help, labels=("key", "cause"))
    sums = defaultdict[tuple[str, str], float](float)
    for row in savings:
        sums[label(row.key), row.cause] += row.usd
    for labels, usd in sums.items():
        family.add_metric(labels, usd)
    return family
