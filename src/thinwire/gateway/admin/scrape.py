"""`/metrics`: those of the workers, and the budgets as the ledger has them."""

import asyncio
import time

from prometheus_client import Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from thinwire.gateway.billing.bookkeeper import Bookkeeper
from thinwire.gateway.identity.keyring import Keyring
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
    budgets, caps = (
        [],
        [
            cap
            for cap in keyring.stored.in_config().caps()
            if kind_of(cap.scope) != "key" or keyring.stored.metric_label(cap.scope) == cap.scope
        ],
    )
    try:
        budgets = await read_standing(bookkeeper.ledger, caps, time.time())
    except LedgerUnavailable as error:
        bookkeeper.lost(error)
    metrics.ledger_up.set(not bookkeeper.is_down)
    return await asyncio.to_thread(
        lambda: generate_latest(_Collected(metrics.collect() + _ledger_metrics(budgets)))
    )


def _ledger_metrics(budgets: list[Budget]) -> list[Metric]:
    """Read at each scrape, so that every worker and replica reports the same."""
    families: list[Metric] = []
    for part in ("limit", "used", "held"):
        help = f"A budget's {part} amount, in dollars or tokens."
        family = GaugeMetricFamily(f"thinwire_budget_{part}", help, labels=("key", "budget"))
        for budget in budgets:
            family.add_metric((shown_scope(budget.key), budget.name), getattr(budget, part))
        families.append(family)
    return families
