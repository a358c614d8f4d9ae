"""Starting programs, alternating subjects, and writing the results down."""

import os
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

import psutil

ROOT = Path(__file__).parents[1]
PEERS = ROOT / ".venv-peers"
ROUNDS = int(os.environ.get("ROUNDS", 5))
ROUND_S = 1.5
ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "PYTHONPATH": str(ROOT),
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",
    "LITELLM_LOG": "ERROR",
    "LANGSMITH_TRACING": "false",
    "NODE_ENV": "production",
    "BENCH_KEY": "bench",
}
ports = count(20_000)  # all are free, in a network namespace of our own


def python_of(subject: str) -> str:
    return sys.executable if subject.startswith("thinwire") else str(PEERS / "bin/python")


class Server(NamedTuple):
    url: str
    process: psutil.Process

    def _family(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def cpu_s(self) -> float:
        """By Linux's clock for each process, since `cpu_times` is in steps of 10 ms."""
        return sum(time.clock_gettime(~member.pid << 3 | 2) for member in self._family())

    def resident_mb(self) -> float:
        return sum(member.memory_info().rss for member in self._family()) / 1e6


@contextmanager
def serving(port: int, *command: object, cwd: Path = ROOT) -> Iterator[Server]:
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), env=ENVIRONMENT, cwd=cwd, **quiet) as process:
        try:
            while not _is_open(port):
                if process.poll() is not None:
                    raise SystemExit(f"This did not start: {command}")
                time.sleep(0.05)
            yield Server(f"http://127.0.0.1:{port}", psutil.Process(process.pid))
        finally:
            process.terminate()


def _is_open(port: int) -> bool:
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


class Figure(NamedTuple):
    median: float
    spread: float
    """Half the range, as a share of the median."""

    def __str__(self) -> str:
        return f"{number(self.median)} ±{self.spread:.0%}"


def figure(samples: list[float]) -> Figure:
    median = statistics.median(samples)
    return Figure(median, (max(samples) - min(samples)) / 2 / median)


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 30 else f"{value:.1f}"


def alternate(subjects: Iterable[str], measure: Callable[[str], float]) -> dict[str, Figure]:
    """Each round measures every subject, so that a slow moment falls on them all."""
    samples: dict[str, list[float]] = {subject: [] for subject in subjects}
    for _ in range(ROUNDS):
        for subject, taken in samples.items():
            taken.append(measure(subject))
    return {subject: figure(taken) for subject, taken in samples.items()}


def verdict(ratio: float, target: float | None, *, at_most: bool = False) -> str:
    if target is None:
        return f"{number(ratio)}x"
    is_met = ratio <= target if at_most else ratio >= target
    return f"{number(ratio)}x ({target:g}x: {'met' if is_met else '**missed**'})"


def table(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    headings = list(headings)
    lines = [headings, ["---", *["--:"] * (len(headings) - 1)], *rows]
    text = "\n".join(f"| {' | '.join(map(str, cells))} |" for cells in lines)
    print(text, end="\n\n", flush=True)
    return text
