"""What a coding agent's request costs a gateway and its Redis, and what 5,000 developers need."""

import time
from collections.abc import Iterator

import redis
import uvloop

from benchmarks.harness import number, table
from benchmarks.load import keep_busy
from benchmarks.proxies import proxy
from benchmarks.scale import write_history

DEVELOPERS, TEAMS = 5000, 100
PEAK_PER_S = DEVELOPERS * 0.3 / 15
"""Three in ten have an agent at work, which sends a request every 15 s."""
KEPT_RECORDS = 2 * 20_000
NOTE_S = 3600
ROWS_A_YEAR = DEVELOPERS * 250 * 2
"""Each uses two models on each working day."""
SECONDS = 45


def _bytes_of(client: redis.Redis, pattern: str) -> int:
    return sum(client.memory_usage(key, samples=0) or 0 for key in client.scan_iter(pattern, 1000))


def deployment(url: str) -> Iterator[str]:
    with proxy("thinwire, Redis", url, keys=DEVELOPERS, teams=TEAMS) as gateway:
        server, store = gateway.server, gateway.redis
        address = store.url.replace("http", "redis")
        client, count = redis.Redis.from_url(address), keep_busy(gateway, "developer", 1)
        before = server.cpu_s(), store.cpu_s()
        measured = keep_busy(gateway, "developer", SECONDS)
        own_ms = (server.cpu_s() - before[0]) / measured * 1000
        redis_ms = (store.cpu_s() - before[1]) / measured * 1000
        resident_mb, count = server.resident_mb(), count + measured
        time.sleep(2)  # for the last records
        record = _bytes_of(client, "*:records*") / count
        note = _bytes_of(client, "*:note:count *") / count

        def of_spend() -> int:
            return _bytes_of(client, "*:usage:*") + _bytes_of(client, "*:balances")

        uvloop.run(write_history(address, 1, DEVELOPERS, TEAMS))
        first = of_spend()
        uvloop.run(write_history(address, 3, DEVELOPERS, TEAMS))
        row = (of_spend() - first) / (2 * DEVELOPERS)

    def mb(size_bytes: float) -> str:
        return f"{number(size_bytes / 1e6)} MB"

    rows = [
        ["Gateway CPU", f"{own_ms:.1f} ms a request", f"{own_ms * PEAK_PER_S / 1000:.1f} cores"],
        [
            "A worker's memory",
            f"{number(resident_mb)} MB with 250 streams",
            "That, for each worker",
        ],
        ["Redis CPU", f"{redis_ms:.2f} ms a request", f"{redis_ms * PEAK_PER_S / 1000:.2f} cores"],
        ["Redis: counts for holds", f"{note:,.0f} bytes a request", mb(note * PEAK_PER_S * NOTE_S)],
        ["Redis: records of requests", f"{record:,.0f} bytes a request", mb(record * KEPT_RECORDS)],
        [
            "Redis: spend",
            f"{row:,.0f} bytes a key, model and day",
            f"{mb(row * ROWS_A_YEAR)} a year",
        ],
    ]
    yield table(["", "Measured", f"At {PEAK_PER_S:.0f} requests a second"], rows)
