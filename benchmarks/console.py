"""The console with 3,000 keys and a year of spend: how long a page takes, and what it holds up."""

import asyncio
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial

import urllib3
import uvloop

from benchmarks.harness import alternate, number, ports, serving, table
from benchmarks.load import body_of, new_session, send
from benchmarks.proxies import Proxy, proxy
from benchmarks.scale import write_history
from benchmarks.workloads import WORKLOADS, request_of

KEYS, TEAMS, DAYS, TARGET_MS = 3000, 30, 365, 300
YESTERDAY = (datetime.now(UTC) - timedelta(1)).date()
VIEWS = (
    *("overview", "spend", "spend?by=key", "spend?period=year&by=key", f"spend?period={YESTERDAY}"),
    *("keys", "keys?q=k12&sort=name", "key?name=k7", "teams", "team?name=t7"),
    *(
        "requests",
        "requests?model=none",
        "savings",
        "findings",
        "refusals",
        "rehearsal",
        "upstreams",
    ),
)


def _view_ms(gateway: Proxy, view: str) -> float:
    began_s = time.perf_counter()
    answer = urllib3.request("GET", f"{gateway.admin_url}/{view}", timeout=120)
    if answer.status != 200 or b"is being added up" in answer.data:
        return float("inf")
    return (time.perf_counter() - began_s) * 1000


def _send_traffic(gateway: Proxy) -> None:
    """Each key gets a finding and a refusal."""
    request = request_of(WORKLOADS["small"])
    for headers in gateway.headers:
        for change in ({"surprise": 1}, {"model": "another"}):
            url = f"{gateway.server.url}/v1/messages"
            urllib3.request("POST", url, json=request | change, headers=headers)


async def _longest_gap_ms(gateway: Proxy, views: tuple[str, ...]) -> float:
    paced, gap_s = WORKLOADS["paced"], 0.0
    viewing = asyncio.gather(asyncio.to_thread(lambda: [_view_ms(gateway, v) for v in views]))
    async with new_session() as session:
        while not (gap_s and viewing.done()):
            url, headers = gateway.server.url, gateway.headers[0]
            timing = await send(session, url, headers, paced, body_of(paced))
            gap_s = max(gap_s, timing.longest_gap_s)
    return gap_s * 1000


def measured(url: str, ledger: str) -> list[str]:
    with proxy("thinwire", url, keys=KEYS, teams=TEAMS, ledger=ledger) as gateway:
        began_s = time.monotonic()
        while _view_ms(gateway, "spend?period=year") == float("inf"):
            time.sleep(1)
        ready_s = time.monotonic() - began_s
        _send_traffic(gateway)
        time.sleep(65)  # the reports are kept up once a minute
        first = {view: _view_ms(gateway, view) for view in VIEWS}
        later = alternate(VIEWS, partial(_view_ms, gateway))
        for view in VIEWS:
            print(f"{view:<30} first {first[view]:.0f} ms, then {later[view]}")
        gaps = alternate([(), VIEWS], lambda views: uvloop.run(_longest_gap_ms(gateway, views)))
    slowest = [max(each.median for each in later.values()), max(first.values())]
    verdicts = [f"{number(ms)} ({'met' if ms < TARGET_MS else '**missed**'})" for ms in slowest]
    return [*verdicts, *map(str, gaps.values()), number(ready_s)]


def pages(url: str) -> Iterator[str]:
    with ExitStack() as stack:
        folder, port = stack.enter_context(tempfile.TemporaryDirectory()), next(ports)
        stack.enter_context(serving(port, "redis-server", "--port", port, "--save", "", cwd=folder))
        columns = []
        for ledger in (f"sqlite:///{folder}/ledger.db", f"redis://127.0.0.1:{port}/0"):
            uvloop.run(write_history(ledger, DAYS, KEYS, TEAMS))
            columns.append(measured(url, ledger))
    titles = (
        f"Slowest page, ms (target: {TARGET_MS})",
        "Slowest page on its first view, ms",
        "Longest gap in a 20 ms stream, alone, ms",
        "The same while every page is viewed, ms",
        "Adding up the year for the first time, s",
    )
    yield table(["Console", "SQLite", "Redis"], zip(titles, *columns, strict=True))
