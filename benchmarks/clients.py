"""The client beside the official SDK and LangChain, and the checker alone."""

import subprocess
import time
import timeit
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from benchmarks.harness import ENVIRONMENT, ROUND_S, alternate, number, python_of, table, verdict
from benchmarks.workloads import WORKLOADS, request_of
from thinwire import check

SUBJECTS = ("thinwire", "SDK", "LangChain")
TARGETS = {
    "async": {
        "small": 6,
        "conversation": 10,
        "first sight": None,
        "burst": 12,
        "paced": None,
        "tool": None,
    },
    "sync": {"small": 4, "conversation": None, "burst": 8},
}


@contextmanager
def subject(name: str, *arguments: str) -> Iterator:
    """Gives a function that runs a round, and returns its count, CPU, wall time and memory."""
    command = [python_of(name), "-m", "benchmarks.subject", name, *arguments]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=ENVIRONMENT, **pipes) as process:

        def run(workload: str, seconds: float = ROUND_S) -> list[float]:
            print(seconds, workload, file=process.stdin, flush=True)
            return [float(field) for field in process.stdout.readline().split()]

        run.pid = process.pid
        try:
            yield run
        finally:
            process.kill()


def cpu(url: str, ratios: dict[str, float]) -> Iterator[str]:
    rows = []
    for mode, targets in TARGETS.items():
        with ExitStack() as stack:
            run = {
                name: stack.enter_context(subject(name, mode, url, "uvloop")) for name in SUBJECTS
            }
            for workload, target in targets.items():
                names = SUBJECTS[:2] if workload == "tool" else SUBJECTS
                for name in names:
                    run[name]("short stream" if WORKLOADS[workload].is_streamed else workload, 0.3)

                def measure(name: str, run=run, workload=workload) -> float:
                    count, cpu_s, *_ = run[name](workload)
                    return cpu_s / count * 1e6

                found = alternate(names, measure)
                ratio = found["SDK"].median / found["thinwire"].median
                ratios[f"{mode} client, {workload}"] = ratio
                figures = [found.get(name, "") for name in SUBJECTS]
                rows.append([f"{workload}, {mode}", *figures, verdict(ratio, target)])
    yield table(["CPU µs a request", *SUBJECTS, "SDK / thinwire (target)"], rows)
    yield checker()


def checker() -> str:
    requests = {name: request_of(WORKLOADS[name]) for name in ("conversation", "conversation x 10")}
    if any(map(check, requests.values())):
        raise SystemExit("The benchmark's request has findings.")

    def measure(name: str) -> float:
        return (
            timeit.timeit(lambda: check(requests[name]), timer=time.process_time, number=100) * 1e4
        )

    once, tenfold = alternate(requests, measure).values()
    row = ["`check`, which reads all of it", once, tenfold]
    headings = ["CPU µs", "201 messages", "2,001 messages", "Growth"]
    return table(headings, [[*row, verdict(tenfold.median / once.median, None)]])


def footprint(url: str) -> Iterator[str]:
    def first_reply_ms(name: str, mode: str) -> float:
        began_s = time.perf_counter()
        with subject(name, mode, url) as run:
            run("small", 0)
            return (time.perf_counter() - began_s) * 1000

    rows = []
    for mode in TARGETS:
        found = alternate(SUBJECTS, lambda name, mode=mode: first_reply_ms(name, mode))
        sooner = verdict(found["SDK"].median / found["thinwire"].median, 5)
        rows.append([f"Start to first reply, {mode}, ms", *found.values(), sooner])

    peaks_mb = {}
    with ExitStack() as stack:
        run = {name: stack.enter_context(subject(name, "async", url)) for name in SUBJECTS}

        def rate(name: str) -> float:
            count, _, wall_s, peak_kb = run[name]("small", 2)
            peaks_mb[name] = peak_kb * 1024 / 1e6
            return count / wall_s

        rates = alternate(SUBJECTS, rate)
    is_fast, is_small = rates["thinwire"].median >= 1280, peaks_mb["thinwire"] <= 42
    words = {True: "met", False: "**missed**"}
    rows.append(["Small requests a second", *rates.values(), f"1,280: {words[is_fast]}"])
    peaks = (f"{peak:.1f}" if peak < 50 else number(peak) for peak in peaks_mb.values())
    rows.append(["Peak resident MB meanwhile", *peaks, f"42: {words[is_small]}"])
    yield table(["One process", *SUBJECTS, "Target"], rows)
