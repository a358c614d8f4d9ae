"""The gateway's CPU beside LiteLLM, Portkey, nginx and a bare relay."""

from collections.abc import Iterator
from contextlib import ExitStack

from benchmarks.harness import Figure, alternate, table, verdict
from benchmarks.load import cpu_us, keep_busy
from benchmarks.proxies import Proxy, proxy

COLUMNS = ("thinwire", "thinwire, Redis", "bare relay", "nginx", "LiteLLM", "Portkey")
BEDROCK, TWO_WORKERS = "thinwire, Bedrock", "thinwire, two workers"
SUBJECTS = {
    "small": (*COLUMNS, TWO_WORKERS),
    "conversation": (*COLUMNS, TWO_WORKERS),
    "conversation x 10": ("thinwire", "bare relay", "nginx"),
    "first sight": COLUMNS[:-1],
    "burst": COLUMNS[:-1],
    "paced": (*COLUMNS[:-1], BEDROCK),
}
# The workload, the subject, what it is compared with, and the most that the ratio may be.
TARGETS = (
    ("small", "thinwire", "nginx", 18),
    ("conversation", "thinwire", "nginx", 7),
    ("conversation x 10", "thinwire", "bare relay", 1.5),
    ("paced", BEDROCK, "thinwire", 1.3),
    ("small", TWO_WORKERS, "thinwire", 1.1),
    ("conversation", TWO_WORKERS, "thinwire", 1.1),
)


def _measure(running: dict[str, Proxy], workload: str) -> dict[str, Figure]:
    for name in SUBJECTS[workload]:
        keep_busy(running[name], "short stream" if workload == "paced" else workload, 1)
    return alternate(SUBJECTS[workload], lambda name: cpu_us(running[name], workload))


def cpu(url: str, ratios: dict[str, float]) -> Iterator[str]:
    with ExitStack() as stack:
        names = (*COLUMNS, BEDROCK, TWO_WORKERS)
        running = {name: stack.enter_context(proxy(name, url)) for name in names}
        found = {workload: _measure(running, workload) for workload in SUBJECTS}

    def ratio(workload: str, subject: str, other: str) -> float:
        return found[workload][subject].median / found[workload][other].median

    rows = []
    for workload, figures in found.items():
        rows.append([workload, *(figures.get(name, "") for name in COLUMNS), ""])
        if "LiteLLM" in figures:
            ratios[f"gateway, {workload}"] = times = ratio(workload, "LiteLLM", "thinwire")
            rows[-1][-1] = verdict(times, None)
    yield table(["CPU µs a request", *COLUMNS, "LiteLLM / thinwire"], rows)
    rows = [
        [
            f"{workload}: {subject} / {other}",
            found[workload][subject],
            found[workload][other],
            verdict(ratio(workload, subject, other), most, at_most=True),
        ]
        for workload, subject, other, most in TARGETS
    ]
    yield table(["Targets", "CPU µs", "Against", "Ratio (at most)"], rows)
