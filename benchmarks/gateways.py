"""The gateway beside LiteLLM, Portkey and nginx."""

import asyncio
import random
import statistics
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack

import uvloop

from benchmarks.harness import ROUNDS, Server, alternate, number, table, verdict
from benchmarks.load import Timing, body_of, cpu_us, new_session, send
from benchmarks.proxies import Proxy, headers_for, proxy
from benchmarks.workloads import WORKLOADS

SUBJECTS = ("thinwire", "thinwire, Redis", "nginx", "LiteLLM", "Portkey")
# Against LiteLLM, against Portkey, and the most against nginx.
TARGETS = {
    "small": (30, 2.5, 25),
    "agent": (20, 2, 16),
    "burst": (30, None, 10),
    "paced": (8, None, 3),
}
RATE = 50
MIX_S = 4


def cpu(url: str, ratios: dict[str, float]) -> Iterator[str]:
    figures, verdicts = [], []
    with ExitStack() as stack:
        running = {name: stack.enter_context(proxy(name, url)) for name in SUBJECTS}
        for workload, (litellm, portkey, nginx) in TARGETS.items():
            names = SUBJECTS if portkey else SUBJECTS[:-1]
            for name in names:
                cpu_us(running[name], "short stream" if workload == "paced" else workload, 1)
            found = alternate(
                names, lambda name, workload=workload: cpu_us(running[name], workload)
            )
            figures.append([workload, *(found.get(name, "") for name in SUBJECTS)])
            times = {name: each.median / found["thinwire"].median for name, each in found.items()}
            ratios[f"gateway, {workload}"] = times["LiteLLM"]
            verdicts.append(
                [
                    workload,
                    verdict(times["LiteLLM"], litellm),
                    verdict(times["Portkey"], portkey) if portkey else "",
                    verdict(1 / times["nginx"], nginx, at_most=True),
                ]
            )
    yield table(["CPU µs a request", *SUBJECTS], figures)
    pairs = (
        "LiteLLM / thinwire (target)",
        "Portkey / thinwire (target)",
        "thinwire / nginx (most)",
    )
    yield table(["Ratio", *pairs], verdicts)


async def _mix(through: Proxy, seed: int, seconds: float) -> list[tuple[bool, Timing]]:
    """Requests go out on schedule, whether or not the earlier ones have been answered."""
    chance, kinds = random.Random(seed), (WORKLOADS["small"], WORKLOADS["short stream"])
    mix = [kinds[n % 2]._replace(turns=chance.randint(11, 87)) for n in range(int(RATE * seconds))]
    bodies = list(map(body_of, mix))

    async def one(session, number: int) -> tuple[bool, Timing]:
        await asyncio.sleep(number / RATE)
        workload, headers = mix[number], chance.choice(through.headers)
        timing = await send(session, through.server.url, headers, workload, bodies[number])
        return workload.is_streamed, timing

    async with new_session() as session:
        return await asyncio.gather(*(one(session, number) for number in range(len(mix))))


def _percentiles_ms(samples: list[tuple[bool, Timing]]) -> list[float]:
    totals = statistics.quantiles([timing.total_s for _, timing in samples], n=100)
    firsts = statistics.quantiles([t.first_token_s for streamed, t in samples if streamed], n=100)
    return [seconds * 1000 for seconds in (totals[49], totals[98], firsts[49], firsts[98])]


def latency(upstream: Server) -> Iterator[str]:
    samples = defaultdict(list)
    with ExitStack() as stack:
        running = {name: stack.enter_context(proxy(name, upstream.url)) for name in SUBJECTS[:-1]}
        everyone = {"direct": Proxy(upstream, [headers_for("bench")]), **running}
        for through in everyone.values():
            uvloop.run(_mix(through, 0, 0.5))
        for seed in range(ROUNDS):
            for name, through in everyone.items():
                samples[name] += uvloop.run(_mix(through, seed, MIX_S))
        memory_mb = {name: through.server.resident_mb() for name, through in running.items()}
    direct, rows = _percentiles_ms(samples["direct"]), []
    for name, resident in memory_mb.items():
        added = (a - b for a, b in zip(_percentiles_ms(samples[name]), direct, strict=True))
        rows.append([name, *map(number, added), number(resident)])
    rows[0][-1] += (
        f", LiteLLM / thinwire {verdict(memory_mb['LiteLLM'] / memory_mb['thinwire'], 5)}"
    )
    headings = ("Added ms", "p50", "p99", "First token, p50", "First token, p99", "Resident MB")
    yield table(headings, rows)
