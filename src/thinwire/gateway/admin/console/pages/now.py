"""What is happening now. These two pages work without the ledger, as far as they can."""

import asyncio
import time
from collections import Counter
from typing import Final, NamedTuple

from thinwire.gateway.admin.console import alarms, words
from thinwire.gateway.admin.console.charts import Chart, Layer
from thinwire.gateway.admin.console.health import UpstreamHealth, attempts_in
from thinwire.gateway.admin.console.look import Filling, Look
from thinwire.gateway.admin.console.spending import NOTHING, still_to_come
from thinwire.gateway.observe.pulse import Pulse
from thinwire.gateway.observe.results import MINUTES_KEPT
from thinwire.ledger.periods import periods_of
from thinwire.ledger.records import TOTAL
from thinwire.models.prices import NANOUSD

_HOURS: Final = 48
_LISTED: Final = 3
_ATTEMPT_LAYERS: Final = (("Served", "c0", "upstream"), ("Failed", "failed", "failed_at"))


class Totals(NamedTuple):
    today_usd: float
    month_usd: float
    requests_today: int
    chart: Chart


async def _health(look: Look) -> tuple[list[Pulse], list[UpstreamHealth]]:
    async def others() -> list[Pulse]:
        return await look.health.pulses.others(look.ledger)

    pulses = [look.health.pulses.own(), *(await look.maybe(others()) or ())]
    return pulses, await look.health.of_upstreams(look.config, pulses)


async def _totals(look: Look) -> Totals:
    hours = [periods_of(look.now_s - 3600 * ago).hour for ago in reversed(range(_HOURS))]
    hourly, requests = Counter[str](), 0
    for row in await look.ledger.rows(hours):
        hourly[row.period] += row.spend.nanousd
        requests += row.spend.requests * row.period.startswith(look.now.day)
    today, month = [(await look.ledger.balances([TOTAL], each))[TOTAL] for each in look.now[1:]]
    layer = Layer("Cost", {hour: nanousd / NANOUSD for hour, nanousd in hourly.items()})
    chart = Chart(
        "Cost an hour",
        hours,
        [layer],
        words.period,
        lambda hour: look.link("spend", period=hour[:10]),
    )
    return Totals(today.nanousd / NANOUSD, month.nanousd / NANOUSD, requests, chart)


async def overview(look: Look) -> Filling:
    reports = look.reports
    pulses, upstreams = await _health(look)
    totals = await look.maybe(_totals(look))
    month, budgets, refusals, savings, findings = await asyncio.gather(
        look.maybe(look.spending(look.now.month)),
        look.maybe(look.read(reports.budgets)),
        look.maybe(look.read(reports.refusals)),
        look.maybe(look.read(reports.savings(look.now.month))),
        look.maybe(look.read(reports.findings)),
    )

    def fill() -> Filling:
        to_come = still_to_come(month or NOTHING, look.now_s)
        found = [
            *alarms.of_upstreams(look, upstreams),
            *alarms.of_workers(look, pulses),
            *alarms.of_refusals(look, refusals or []),
            *alarms.of_budgets(look, budgets or [], month, to_come),
            *(alarms.of_prices(look, month) if month else ()),
        ]
        worst = sorted(findings or (), key=lambda each: (each.severity != "error", -each.requests))
        values = {
            "alarms": sorted(found, key=lambda alarm: alarm.level != "bad"),
            "totals": totals,
            "projected": totals.month_usd + to_come(month) if totals and month else None,
            "budget": next(
                (b.limit for b in budgets or () if b[:2] == (TOTAL, "usd_per_month")), None
            ),
            "lost_usd": None if savings is None else sum(row.usd for row in savings),
            "savings": savings and savings[:_LISTED],
            "findings": None if findings is None else worst[:_LISTED],
            "upstreams": upstreams,
            "in_flight": sum(pulse.vitals.open_requests for pulse in pulses if pulse.is_running),
        }
        return Filling("overview.html", "Overview", values)

    return await asyncio.to_thread(fill)


async def upstreams(look: Look) -> Filling:
    pulses, found = await _health(look)
    values = {
        "upstreams": [
            (each, *attempts_in(each.results, MINUTES_KEPT), _chart_of(each, look))
            for each in found
        ],
        "pulses": sorted(pulses, key=lambda pulse: (not pulse.is_running, pulse.worker)),
        "running": sum(pulse.is_running for pulse in pulses),
    }
    return Filling("upstreams.html", "Upstreams", values)


def _chart_of(upstream: UpstreamHealth, look: Look) -> Chart:
    minutes = [str(int(look.now_s // 60) - ago) for ago in reversed(range(MINUTES_KEPT))]
    layers = [
        Layer(
            name,
            {str(minute): counts[index] for minute, counts in upstream.results.minutes.items()},
            colour,
            look.link("requests", **{rows: upstream.name}),
        )
        for index, (name, colour, rows) in enumerate(_ATTEMPT_LAYERS)
    ]
    return Chart("Attempts a minute", minutes, layers, _time_of, is_money=False)


def _time_of(minute: str) -> str:
    return time.strftime("%H:%M", time.gmtime(int(minute) * 60))
