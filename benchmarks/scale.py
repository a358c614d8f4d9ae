"""The gateway alone: many open streams, a very large request, and ten times of everything."""

import asyncio
import json
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack

import urllib3
import uvloop

from benchmarks.harness import ROUNDS, alternate, figure, table, verdict
from benchmarks.load import body_of, cpu_us, new_session, send
from benchmarks.proxies import Proxy, proxy
from benchmarks.workloads import MODEL, WORKLOADS, request_of
from thinwire.ledger import open_ledger
from thinwire.ledger.limits import settlement_of
from thinwire.ledger.records import TOTAL, Hold, Spend, team_scope


async def _kb_for_each_stream(gateway: Proxy) -> float:
    workload, url = WORKLOADS["held"], gateway.server.url
    async with new_session() as session:
        await send(
            session, url, gateway.headers[0], WORKLOADS["burst"], body_of(WORKLOADS["burst"])
        )
        before_mb = gateway.server.resident_mb()
        keys = (gateway.headers * 2)[: workload.at_once]
        streams = asyncio.gather(
            *(send(session, url, k, workload, body_of(workload)) for k in keys)
        )
        await asyncio.sleep(workload.deltas * workload.pace_s * 0.75)
        during_mb = gateway.server.resident_mb()
        await streams
    return (during_mb - before_mb) * 1000 / workload.at_once


async def _longest_gap_ms(gateway: Proxy, large: bytes | None) -> float:
    paced, url, headers = WORKLOADS["paced"], gateway.server.url, gateway.headers[0]

    def post() -> None:
        time.sleep(0.3)
        reply = urllib3.request(
            "POST", f"{url}/v1/messages", body=large, headers=headers, timeout=60
        )
        if reply.status != 200:
            raise SystemExit(f"The large request failed: {reply.data[:300]}")

    async with new_session() as session:
        stream = send(session, url, headers, paced, body_of(paced))
        timing, *_ = await asyncio.gather(stream, *[asyncio.to_thread(post)] if large else [])
    return timing.longest_gap_s * 1000


def strain(url: str) -> Iterator[str]:
    pdf = {"type": "base64", "media_type": "application/pdf", "data": "JVBERi0x" * 3_750_000}
    document = request_of(WORKLOADS["small"])
    document["messages"][0]["content"] = [{"type": "document", "source": pdf}]
    malformed = request_of(WORKLOADS["small"])
    malformed["messages"][0]["content"] = [0] * 500_000
    bodies = {
        "nothing else": None,
        "a 30 MB PDF": json.dumps(document).encode(),
        "30 MB in 29,000 messages": body_of(WORKLOADS["small"]._replace(turns=14_500)),
        "1 MB of 500,000 malformed blocks": json.dumps(malformed, separators=(",", ":")).encode(),
    }
    with proxy("thinwire", url) as gateway:
        gaps = alternate(bodies, lambda name: uvloop.run(_longest_gap_ms(gateway, bodies[name])))
    rows = [
        [f"Longest gap in a 20 ms stream, beside {name}, ms", gap] for name, gap in gaps.items()
    ]
    sizes = []
    for _ in range(min(ROUNDS, 3)):
        with proxy("thinwire", url) as gateway:
            sizes.append(uvloop.run(_kb_for_each_stream(gateway)))
    rows.append(["Memory for each of 2,000 open streams, KB", figure(sizes)])
    yield table(["Under strain", "thinwire"], rows)


async def write_history(url: str, days: int, keys: int = 1000, teams: int = 0) -> None:
    """A row for each key on each day."""
    ledger, spend = open_ledger(url), Spend(1, 1000, nanousd=2_000_000)
    for day in range(days):
        then_s, holds = time.time() - 86_400 * day, []
        for n in range(keys):
            key, team = f"k{n}", f"t{n % teams}" if teams else ""
            scopes = (key, *[team_scope(team)] * bool(team), TOTAL)
            holds.append(Hold(f"{day}-{key}", scopes, key, MODEL, 0, 0, 0, 0, then_s, team=team))
        await asyncio.gather(*(ledger.settle(settlement_of(h, (), MODEL, spend)) for h in holds))
        await ledger.maintain(confirmed=[hold.id for hold in holds])
    await ledger.close()


def growth(url: str) -> Iterator[str]:
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())

        def start(days: int = 0, keys: int = 1000) -> Proxy:
            ledger = f"sqlite:///{folder}/{days}-{keys}.db"
            uvloop.run(write_history(ledger, days))
            return stack.enter_context(proxy("thinwire", url, keys=keys, ledger=ledger))

        usual = start()
        cases = {
            "Keys: 1,000 to 10,000": ((usual, "small"), (start(keys=10_000), "small")),
            "Deltas: 200 to 2,000": ((usual, "burst"), (usual, "burst x 10")),
            "Ledger rows: 30,000 to 300,000": ((start(30), "small"), (start(300), "small")),
        }
        rows = []
        for title, pair in cases.items():
            for case in pair:
                cpu_us(*case, 3)
            once, tenfold = alternate("01", lambda n, pair=pair: cpu_us(*pair[int(n)])).values()
            rows.append([title, once, tenfold, verdict(tenfold.median / once.median, None)])
    yield table(["CPU µs a request", "Before", "Ten times", "Growth"], rows)
