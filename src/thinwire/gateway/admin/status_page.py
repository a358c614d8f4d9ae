"""The status page. Spend and counts come from the ledger, and health from our own metrics."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any, Final, NamedTuple

from jinja2 import Environment, StrictUndefined, Template

from thinwire.contract.policy import RULES
from thinwire.gateway.admin.rehearsal_report import USUAL_DAYS
from thinwire.gateway.admin.reports import add_up, days, read_budgets
from thinwire.gateway.billing.bookkeeper import Bookkeeper
from thinwire.gateway.config.watcher import ConfigWatcher
from thinwire.gateway.observe.misses import read_misses
from thinwire.gateway.rehearsal.scores import read_scores
from thinwire.ledger import LedgerUnavailable
from thinwire.ledger.periods import periods_of
from thinwire.ledger.records import TOTAL, Row, Spend
from thinwire.ledger.standing import Budget, dollars
from thinwire.models.prices import NANOUSD
from thinwire.telemetry.gateway_metrics import GatewayMetrics

_HOURS: Final = 48
_DAYS: Final = 31
_LISTED: Final = 8
_COUNTS_LISTED: Final = 50


class Chart(NamedTuple):
    title: str
    values: dict[str, float]
    show: Callable[[float], str]


async def render(watcher: ConfigWatcher, bookkeeper: Bookkeeper, metrics: GatewayMetrics) -> str:
    now = datetime.now(UTC)
    hours = [periods_of(now.timestamp() - 3600 * n).hour for n in reversed(range(_HOURS))]
    recent_days = days(now.date() - timedelta(_DAYS - 1), now.date())
    try:
        budgets = await read_budgets(bookkeeper.ledger, watcher.current.settings, now.timestamp())
        rows, fault = await bookkeeper.ledger.rows(hours + recent_days), bookkeeper.fault
        scores = await read_scores(bookkeeper.ledger, USUAL_DAYS)
        misses = await read_misses(bookkeeper.ledger, USUAL_DAYS)
    except LedgerUnavailable as error:
        budgets, rows, scores, misses, fault = [], [], [], [], str(error)

    def fill() -> str:
        return _template().render(
            now=now,
            ledger_fault=fault,
            config_problems=watcher.problems,
            counted_days=USUAL_DAYS,
            listed=_COUNTS_LISTED,
            scores=sorted(scores, key=lambda score: -score.would_fail),
            misses=misses,
            **_spend(watcher, rows, budgets, hours, recent_days),
            **_health(watcher, metrics),
        )

    return await asyncio.to_thread(fill)


def _spend(
    watcher: ConfigWatcher,
    rows: list[Row],
    budgets: list[Budget],
    hours: list[str],
    days: list[str],
) -> dict[str, Any]:
    by_period = defaultdict(Spend, add_up(rows, lambda row: row.period))
    of_month = [row for row in rows if row.key != TOTAL and row.period[:7] == days[-1][:7]]
    by_key = dict.fromkeys(watcher.current.settings.keys, Spend()) | add_up(
        of_month, lambda row: row.key
    )
    budgets_of = defaultdict(list)
    for budget in budgets:
        budgets_of[budget.key].append(budget)
    hourly = {f"{hour[5:10]} {hour[11:]}:00": by_period[hour] for hour in hours}
    return {
        "today": by_period[days[-1]],
        "month": add_up(of_month, lambda _: TOTAL).get(TOTAL, Spend()),
        "keys": sorted(by_key.items(), key=lambda item: (-item[1].nanousd, item[0])),
        "revoked": {name for name, key in watcher.current.settings.keys.items() if key.disabled},
        "budgets": budgets_of,
        "unpriced": sorted(
            model
            for model in {row.model for row in of_month if row.spend.estimated_requests}
            if model != "other" and not watcher.current.prices.find(model)
        )[:_LISTED],
        "charts": [
            Chart("Tokens an hour", {t: s.tokens for t, s in hourly.items()}, "{:,.0f}".format),
            Chart("Cost an hour", {t: s.nanousd / NANOUSD for t, s in hourly.items()}, dollars),
            Chart("Cost a day", {day: by_period[day].nanousd / NANOUSD for day in days}, dollars),
        ],
    }


def _health(watcher: ConfigWatcher, metrics: GatewayMetrics) -> dict[str, Any]:
    samples: defaultdict[str, dict[tuple[str, ...], float]] = defaultdict(dict)
    for family in metrics.collect():
        for sample in family.samples:
            labels = tuple(value for _, value in sorted(sample.labels.items()))
            samples[sample.name.removeprefix("thinwire_")][labels] = sample.value
    findings: Counter[str] = Counter()
    for (_, rule), count in samples["findings_total"].items():
        findings[rule] += int(count)
    counts = samples["refusals_total"]
    latest = sorted(samples["last_refusal_timestamp_seconds"].items(), key=lambda item: -item[1])
    return {
        "open_streams": int(samples["open_streams"].get((), 0)),
        "upstreams": [
            (
                each.name,
                each.settings.platform,
                each.platform.credential and each.platform.credential.fault,
                samples["breaker_open"].get((each.name,), 0),
                int(samples["upstream_failures_total"].get((each.name,), 0)),
            )
            for each in watcher.current.upstreams
        ],
        "findings": [(RULES[code], count) for code, count in findings.most_common(_LISTED)],
        "refusals": [(_minute(at_s), *who, counts.get(who, 1)) for who, at_s in latest[:_LISTED]],
    }


def _minute(time_s: float) -> str:
    return time.strftime("%m-%d %H:%M", time.gmtime(time_s))


def _hit_rate(spend: Spend) -> str:
    prompt = spend.tokens - spend.output_tokens
    return f"{spend.cache_read_input_tokens / prompt:.0%}" if prompt else "-"


@cache
def _template() -> Template:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {
        "cost": lambda spend: dollars(spend.nanousd / NANOUSD),
        "number": "{:,.0f}".format,
        "hit_rate": _hit_rate,
        "dollars": dollars,
        "minute": _minute,
    }
    return environment.from_string(Path(__file__).with_name("status.html").read_text("utf-8"))
