"""Sends requests to a proxy, and verifies each reply."""

import asyncio
import itertools
import time
from collections.abc import Iterator
from typing import NamedTuple

import aiohttp
import uvloop

from benchmarks.harness import ROUND_S
from benchmarks.proxies import Proxy
from benchmarks.workloads import WORD, WORKLOADS, Workload, bodies_of


class Timing(NamedTuple):
    total_s: float
    first_token_s: float
    longest_gap_s: float


def body_of(workload: Workload) -> bytes:
    return next(bodies_of(workload, 0))


def new_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))


async def send(session, url: str, headers: dict, workload: Workload, body: bytes) -> Timing:
    began_s, chunks, times = time.perf_counter(), [], []
    async with session.post(f"{url}/v1/messages", data=body, headers=headers) as response:
        async for chunk in response.content.iter_any():
            chunks.append(chunk)
            if times or WORD.encode() in chunk:
                times.append(time.perf_counter())
    total_s, reply = time.perf_counter() - began_s, b"".join(chunks)
    ending = b"message_stop" if workload.is_streamed else b"end_turn"
    if reply.count(WORD.encode()) != (workload.deltas or 20) or ending not in reply:
        raise SystemExit(f"{url} gave a wrong reply: {response.status} {reply[:300]}")
    gap_s = max((b - a for a, b in itertools.pairwise(times)), default=0)
    return Timing(total_s, times[0] - began_s, gap_s)


def lanes_of(proxy: Proxy, workload: Workload) -> list[Iterator[tuple[dict, bytes]]]:
    """Each gives a key's headers and a body, and goes on where it was in the last round.

    A conversation keeps its key. Other requests take all the keys in turn.
    """
    if workload not in proxy.lanes:
        keys = itertools.cycle(proxy.headers)
        proxy.lanes[workload] = [
            zip(
                itertools.repeat(next(keys)) if workload.most_turns else keys,
                bodies_of(workload, lane),
                strict=False,
            )
            for lane in range(workload.at_once)
        ]
    return proxy.lanes[workload]


def keep_busy(proxy: Proxy, name: str, seconds: float = ROUND_S) -> int:
    """Gives the number of requests. Each lane sends at least one."""
    workload, count = WORKLOADS[name], 0

    async def repeat(session, lane: Iterator[tuple[dict, bytes]], end_s: float) -> None:
        nonlocal count
        for headers, body in lane:
            await send(session, proxy.server.url, headers, workload, body)
            count += 1
            if time.perf_counter() >= end_s:
                return

    async def run() -> None:
        async with new_session() as session:
            lanes, end_s = lanes_of(proxy, workload), time.perf_counter() + seconds
            await asyncio.gather(*(repeat(session, lane, end_s) for lane in lanes))

    uvloop.run(run())
    time.sleep(0.1)  # for work that it does after answering
    return count


def cpu_us(proxy: Proxy, name: str, seconds: float = ROUND_S) -> float:
    """The proxy's CPU for each request, while it is kept busy."""
    before_s = proxy.server.cpu_s()
    count = keep_busy(proxy, name, seconds)
    return (proxy.server.cpu_s() - before_s) / count * 1e6
