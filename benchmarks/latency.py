"""What each proxy adds to a request's time, at a steady rate that leaves it mostly idle."""

import asyncio
import random
import statistics
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack

import uvloop

from benchmarks.harness import ROUNDS, Server, number, table, verdict
from benchmarks.load import Timing, body_of, lanes_of, new_session, send
from benchmarks.proxies import Proxy, headers_for, proxy
from benchmarks.workloads import WORKLOADS, Workload

SUBJECTS = ("thinwire", "thinwire, Redis", "bare relay", "nginx", "LiteLLM")
RATE = 50
MIX_S = 4
TURNS = 11, 87
"""These make 40 and 200 KB."""
KINDS = [WORKLOADS[name] for name in ("small", "short stream")]
_LEFT_OUT = "first sight", "LiteLLM"
"""It treats every request alike, and takes longest."""

Planned = tuple[Workload, dict, bytes]


def _conversations(through: Proxy, count: int, seed: int) -> list[Planned]:
    """Twenty, of which half are streamed."""
    kinds = [kind._replace(turns=TURNS[0], most_turns=TURNS[1], at_once=10) for kind in KINDS]
    lanes = [(kind, lanes_of(through, kind)[n]) for n in range(10) for kind in kinds]
    return [(kind, *next(lane)) for kind, lane in (lanes[n % len(lanes)] for n in range(count))]


def _first_sights(through: Proxy, count: int, seed: int) -> list[Planned]:
    chance = random.Random(seed)
    kinds = [KINDS[n % 2]._replace(turns=chance.randint(*TURNS)) for n in range(count)]
    return [(kind, chance.choice(through.headers), body_of(kind)) for kind in kinds]


MIXES = {"conversation": _conversations, "first sight": _first_sights}


async def _send_all(url: str, plan: list[Planned]) -> list[tuple[bool, Timing]]:
    """Requests go out on schedule, whether or not the earlier ones have been answered."""

    async def one(session, number: int) -> tuple[bool, Timing]:
        await asyncio.sleep(number / RATE)
        workload, headers, body = plan[number]
        return workload.is_streamed, await send(session, url, headers, workload, body)

    async with new_session() as session:
        return await asyncio.gather(*(one(session, number) for number in range(len(plan))))


def send_conversations(through: Proxy, seconds: float) -> None:
    uvloop.run(_send_all(through.server.url, _conversations(through, int(RATE * seconds), 0)))


def _percentiles_ms(samples: list[tuple[bool, Timing]]) -> list[float]:
    totals = statistics.quantiles([timing.total_s for _, timing in samples], n=100)
    firsts = statistics.quantiles([t.first_token_s for streamed, t in samples if streamed], n=100)
    return [seconds * 1000 for seconds in (totals[49], totals[98], firsts[49], firsts[98])]


def added(upstream: Server) -> Iterator[str]:
    samples = defaultdict(list)
    with ExitStack() as stack:
        running = {name: stack.enter_context(proxy(name, upstream.url)) for name in SUBJECTS}
        everyone = {"direct": Proxy(upstream, [headers_for("bench")]), **running}
        cases = [(m, name) for m in MIXES for name in everyone if (m, name) != _LEFT_OUT]
        for seed, seconds in enumerate([0.5, *[MIX_S] * ROUNDS]):
            for mix, name in cases:
                plan = MIXES[mix](everyone[name], int(RATE * seconds), seed)
                timings = uvloop.run(_send_all(everyone[name].server.url, plan))
                samples[mix, name] += timings if seed else []  # the first round warms up
        memory_mb = {name: through.server.resident_mb() for name, through in running.items()}

    def added_ms(mix: str, name: str) -> list[float]:
        pairs = zip(*(_percentiles_ms(samples[mix, n]) for n in (name, "direct")), strict=True)
        return [own - direct for own, direct in pairs]

    rows = []
    for mix, name in (case for case in cases if case[1] != "direct"):
        figures = added_ms(mix, name)
        most = 2 if name == "thinwire" else None
        ratio = verdict(figures[0] / added_ms(mix, "nginx")[0], most, at_most=True)
        rows.append([f"{mix}: {name}", *(f"{ms:,.2f}" for ms in figures), ratio])
    headings = ("p50", "p99", "First token, p50", "First token, p99", "p50 / nginx's (at most)")
    yield table(["Added ms", *headings], rows)
    yield table(["", *memory_mb], [["Resident MB afterwards", *map(number, memory_mb.values())]])
