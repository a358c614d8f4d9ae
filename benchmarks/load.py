"""Sends requests to a proxy, and verifies each reply."""

import asyncio
import itertools
import time
from typing import NamedTuple

import aiohttp
import msgspec
import uvloop

from benchmarks.harness import ROUND_S
from benchmarks.proxies import Proxy
from benchmarks.workloads import WORD, WORKLOADS, Workload, request_of


class Timing(NamedTuple):
    total_s: float
    first_token_s: float
    longest_gap_s: float


def body_of(workload: Workload) -> bytes:
    return msgspec.json.encode(request_of(workload) | {"stream": workload.is_streamed})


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


def cpu_us(proxy: Proxy, name: str, seconds: float = ROUND_S) -> float:
    """The proxy's CPU for each request, while it is kept busy."""
    workload, keys, count = WORKLOADS[name], itertools.cycle(proxy.headers), 0
    body = body_of(workload)

    async def repeat(session, end_s: float) -> None:
        nonlocal count
        while time.perf_counter() < end_s:
            await send(session, proxy.server.url, next(keys), workload, body)
            count += 1

    async def run() -> None:
        async with new_session() as session:
            end_s = time.perf_counter() + seconds
            await asyncio.gather(*(repeat(session, end_s) for _ in range(workload.at_once)))

    before_s = proxy.server.cpu_s()
    uvloop.run(run())
    time.sleep(0.1)  # for work that it does after answering
    return (proxy.server.cpu_s() - before_s) / count * 1e6
