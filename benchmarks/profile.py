"""Where the time goes: py-spy's samples, each by its innermost frame that is in a part."""

import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.clients import subject
from benchmarks.harness import table
from benchmarks.latency import send_conversations
from benchmarks.load import keep_busy
from benchmarks.proxies import proxy

SECONDS = 12
LIBRARIES = ("uvicorn/", "aiohttp/", "urllib3/", "http/client", "asyncio/runners")
SURVEY = ("survey", "demand", "extent", "prefixes", "affinity")
OF_THE_GATEWAY = {
    "The HTTP libraries and the kernel": LIBRARIES,
    "Joining the body's parts": ("admit/intake",),
    "Finding and keeping prefixes": ("contract/abridging/",),
    "Parsing and the rules": ("contract/rules/", "contract/checker", "contract/shapes", "_index"),
    "Holds, prices and metering": ("gateway/billing/", *(f"admit/{name}" for name in SURVEY)),
    "Savings": ("contract/waste/", "admit/noting", "observe/waste"),
    "The ledger, with SQLite": ("thinwire/ledger/",),
    "Metrics, records and the audit log": ("thinwire/telemetry/", "gateway/observe/"),
    "The rest": ("thinwire/gateway/", "thinwire/http/"),
}
OF_THE_CLIENT = {
    "The HTTP libraries and the kernel": LIBRARIES,
    "Encoding the request": ("_encode (thinwire/client",),
    "Checking it": ("thinwire/contract/",),
    "Reading the reply": ("thinwire/protocol/", "client/streaming/"),
    "The rest": ("thinwire/",),
}
_NOT_COUNTED = ("wait (threading", "next_request (")


def _part(stack: str, parts: dict[str, tuple[str, ...]]) -> str | None:
    frames = stack.split(";")[::-1]
    if any(mark in stack for mark in _NOT_COUNTED) or "futures/thread.py" in frames[0]:
        return None
    if "parse (thinwire/contract/abridging" in frames[0]:
        frames[0] = "contract/checker"
    found = (part for f in frames for part, marks in parts.items() if any(m in f for m in marks))
    return next(found, None)


def _shares(pid: int, work: Callable[[float], object], parts: dict) -> list[str]:
    work(1)
    with tempfile.NamedTemporaryFile() as output:
        spy = [Path(sys.executable).with_name("py-spy"), "record", "--format=raw", "--rate=250"]
        spy += ["--subprocesses", f"--pid={pid}", f"--duration={SECONDS}", "-o", output.name]
        with subprocess.Popen(spy, stdout=subprocess.DEVNULL):
            work(SECONDS)
        samples = Counter()
        for line in Path(output.name).read_text().splitlines():
            stack, _, count = line.rpartition(" ")
            samples[_part(stack, parts)] += int(count)
    del samples[None]
    return [f"{samples[part] / samples.total():.0%}" for part in parts]


def _table(title: str, parts: dict, columns: dict[str, list[str]]) -> str:
    return table([title, *columns], zip(parts, *columns.values(), strict=True))


def profiles(url: str) -> Iterator[str]:
    columns = {}
    with proxy("thinwire", url) as one, proxy("thinwire, two workers", url) as two:
        names = "small", "conversation", "conversation x 10", "first sight"
        cases = {name: (one, partial(keep_busy, one, name)) for name in names}
        cases["conversation, 50 a second"] = one, partial(send_conversations, one)
        cases["small, two workers"] = two, partial(keep_busy, two, "small")
        for name, (gateway, work) in cases.items():
            columns[name] = _shares(gateway.server.process.pid, work, OF_THE_GATEWAY)
    yield _table("Share of the gateway's time", OF_THE_GATEWAY, columns)

    columns = {}
    for mode, names in {"async": ("small", "conversation", "burst"), "sync": ("small",)}.items():
        with subject("thinwire", mode, url, "uvloop") as run:
            for name in names:
                columns[f"{name}, {mode}"] = _shares(run.pid, partial(run, name), OF_THE_CLIENT)
    yield _table("Share of the client's time", OF_THE_CLIENT, columns)
