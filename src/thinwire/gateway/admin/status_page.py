"""The status page. Spend and counts come from the ledger, and health from our own metrics."""

import asyncio
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from typing import Any, Final

from thinwire.contract.policy import RULES
from thinwire.gateway.admin.rehearsal_report import USUAL_DAYS
from thinwire.gateway.admin.reports import add_up, days, read_budgets
from thinwire.gateway.admin.templates import Chart, filled, minute
from thinwire.gateway.billing.bookkeeper import Bookkeeper
from thinwire.gateway.config.schema import Config
from thinwire.gateway.config.watcher import ConfigWatcher
from thinwire.gateway.identity.keyring import Keyring
from thinwire.gateway.observe.misses import read_misses
from thinwire.gateway.rehearsal.scores import read_scores
from thinwire.ledger import LedgerUnavailable
from thinwire.ledger.periods import periods_of
from thinwire.ledger.records import TOTAL, Row, Spend, team_scope
from thinwire.ledger.standing import Budget, dollars
from thinwire.models.prices import NANOUSD, PriceList
from thinwire.telemetry.gateway_metrics import GatewayMetrics

_HOURS: Final = 48
_DAYS: Final = 31
_LISTED: Final = 8
_COUNTS_LISTED: Final = 50
_KEYS_LISTED: Final = 500


async def render_status_page(
    watcher: ConfigWatcher,
    keyring: Keyring,
    bookkeeper: Bookkeeper,
    metrics: GatewayMetrics,
    heading: dict[str, Any],
) -> str:
    now, settings = datetime.now(UTC), keyring.stored.in_config()
    hours = [periods_of(now.timestamp() - 3600 * n).hour for n in reversed(range(_HOURS))]
    recent_days = days(now.date() - timedelta(_DAYS - 1), now.date())
    try:
        rows, fault = await bookkeeper.ledger.rows(hours + recent_days), bookkeeper.fault
        spenders = {row.key for row in rows}
        budgets = await read_budgets(bookkeeper.ledger, settings, now.timestamp(), spenders)
        scores = await read_scores(bookkeeper.ledger, USUAL_DAYS)
        misses = await read_misses(bookkeeper.ledger, USUAL_DAYS)
    except LedgerUnavailable as error:
        budgets, rows, scores, misses, fault = [], [], [], [], str(error)
    issuer_faults = keyring.tokens.providers.faults(settings)

    def fill() -> str:
        return filled(
            "status.html",
            **heading,
            issuer_faults=issuer_faults,
            keys_listed=_KEYS_LISTED,
            ledger_fault=fault,
            config_problems=watcher.problems,
            counted_days=USUAL_DAYS,
            listed=_COUNTS_LISTED,
            scores=sorted(scores, key=lambda score: -score.would_fail),
            misses=misses,
            **_spend(settings, watcher.current.prices, rows, budgets, hours, recent_days),
            **_health(watcher, metrics),
        )

    return await asyncio.to_thread(fill)


def _spend(
    settings: Config,
    prices: PriceList,
    rows: list[Row],
    budgets: list[Budget],
    hours: list[str],
    days: list[str],
) -> dict[str, Any]:
    by_period = defaultdict(Spend, add_up(rows, lambda row: row.period))
    of_month = [row for row in rows if row.key != TOTAL and row.period[:7] == days[-1][:7]]
    by_key = dict.fromkeys(settings.keys, Spend()) | add_up(of_month, lambda row: row.key)
    by_team = dict.fromkeys(settings.teams, Spend()) | add_up(of_month, lambda row: row.team)
    budgets_of = defaultdict(list)
    for budget in budgets:
        budgets_of[budget.key].append(budget)
    hourly = {f"{hour[5:10]} {hour[11:]}:00": by_period[hour] for hour in hours}
    return {
        "today": by_period[days[-1]],
        "month": add_up(of_month, lambda _: TOTAL).get(TOTAL, Spend()),
        "keys": _dearest_first(by_key),
        "teams": [
            (name, spend, budgets_of[team_scope(name)])
            for name, spend in _dearest_first(by_team)
            if name
        ],
        "revoked": {name for name, key in settings.keys.items() if key.disabled},
        "budgets": budgets_of,
        "unpriced": sorted(
            model
            for model in {row.model for row in of_month if row.spend.estimated_requests}
            if model != "other" and not prices.find(model)
        )[:_LISTED],
        "charts": [
            Chart("Tokens an hour", {t: s.tokens for t, s in hourly.items()}, "{:,.0f}".format),
            Chart("Cost an hour", {t: s.nanousd / NANOUSD for t, s in hourly.items()}, dollars),
            Chart("Cost a day", {day: by_period[day].nanousd / NANOUSD for day in days}, dollars),
        ],
    }


def _dearest_first(spends: dict[str, Spend]) -> list[tuple[str, Spend]]:
    return sorted(spends.items(), key=lambda item: (-item[1].nanousd, item[0]))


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
        "refusals": [(minute(at_s), *who, counts.get(who, 1)) for who, at_s in latest[:_LISTED]],
    }
