"""One soak: traffic through real gateways while things break around them, and then the audit."""

import asyncio
import itertools
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import psutil

from tests.soak.traffic import Traffic
from tests.support.commands import eventually, free_port
from tests.support.gateway import Gateway, sha256
from tests.support.redis import RedisServer
from thinwire.gateway.admin.reports import add_up, read_usage
from thinwire.gateway.config.file import load_config

SETTINGS = {
    "timeouts": {"idle_s": 2},
    "budgets": {"lease_s": 6, "wait_s": 0.05},
    "failover": {"cooldown_s": 0.2},
    "prices": {"soak": {"input": 1, "output": 1}},
}
SECRETS = ["roomy"] * 9 + ["capped"]
MEMORY_SLACK_MB = 8


class Site:
    """Two gateways on one Redis, or one gateway of two workers on SQLite."""

    def __init__(self, stack, folder, ledger, upstream, cap_usd):
        self.redis = stack.enter_context(RedisServer(folder)) if ledger == "redis" else None
        args, ledger = ((), {"ledger": self.redis.url}) if self.redis else (("--workers", "2"), {})
        self.gateways = [
            Gateway(folder / name, *args, listen=f"127.0.0.1:{free_port()}", **ledger, **SETTINGS)
            for name in ("ab" if self.redis else "a")
        ]
        self._upstream, self._cap_usd, self.reloads = upstream, cap_usd, 0
        for gateway in self.gateways:
            stack.callback(gateway.stop)
        self.reload()
        self.victim, self.survivor = eventually(self._processes)

    def _processes(self):
        processes = [psutil.Process(gateway.process.pid) for gateway in self.gateways]
        if not self.redis:
            processes = [p for p in processes[0].children() if "spawn_main" in str(p.cmdline())]
        return len(processes) == 2 and processes

    def reload(self):
        self.reloads += 1
        capped = {"sha256": sha256("capped"), "usd_per_month": self._cap_usd}
        roomy = {"usd_per_day": 1000 + self.reloads, "requests_per_minute": 10**7}
        urls = (f"{self._upstream}/first", f"{self._upstream}/second")
        for gateway in self.gateways:
            gateway.configure(
                *urls, name="roomy", secret="roomy", key=roomy, keys={"capped": capped}
            )

    def kill_a_gateway(self):
        self.victim.kill()
        if self.redis:  # a worker is restarted by its supervisor
            self.gateways[0].process.wait()
            self.gateways[0].start()

    def restart_redis(self):
        self.redis.stop()
        time.sleep(0.5)
        self.redis.start()

    def at_rest(self):
        """Wait until nothing is held or left to do, and then size up the survivor."""
        gateway = self.gateways[-1]
        busy = ("thinwire_budget_held", "thinwire_unsettled", "thinwire_open_streams")
        eventually(lambda: not any(g.metric(name) for g in self.gateways for name in busy), 30)
        time.sleep(0.5)
        tasks = min(time.sleep(0.1) or gateway.metric("thinwire_tasks") for _ in range(5))
        return {
            "resident MB": round(self.survivor.memory_info().rss / 1e6),
            "tasks": int(tasks),
            "descriptors": self.survivor.num_fds(),
        }


async def _disturb(site, traffic, count):
    """Reload all along, kill a gateway a third of the way through, and restart Redis at two."""
    events = [site.kill_a_gateway, *([site.restart_redis] if site.redis else [])]
    for step in itertools.count():
        await asyncio.sleep(0.05)
        if step % 20 == 0:
            await asyncio.to_thread(site.reload)
        if events and traffic.sent > count * (0.33 if events[0] == site.kill_a_gateway else 0.66):
            await asyncio.to_thread(events.pop(0))
        if not events and traffic.sent >= count:
            return


async def soak(folder, ledger, count, seed=1):
    """Gives the figures, and a list of whatever went wrong."""
    traffic, cap_usd, began_s = Traffic(seed), count * 4e-6, time.monotonic()
    runner, upstream = await traffic.serve()
    with ExitStack() as stack:
        site = await asyncio.to_thread(Site, stack, folder, ledger, upstream, cap_usd)
        urls = [gateway.url for gateway in site.gateways]
        await traffic.run(count // 5, urls, SECRETS)
        before = await asyncio.to_thread(site.at_rest)
        await asyncio.gather(
            traffic.run(count - count // 5, urls, SECRETS), _disturb(site, traffic, count)
        )
        after = await asyncio.to_thread(site.at_rest)
        today, gateway = datetime.now(UTC).date(), site.gateways[-1]
        config = load_config(gateway.config)
        usage = await asyncio.to_thread(
            read_usage, config, gateway.folder, today - timedelta(1), today
        )
    await runner.cleanup()

    by_request = add_up(usage.rows, lambda row: row.model)
    spent_usd = next(budget.used for budget in usage.budgets if budget.key == "capped")
    faults = traffic.faults + list(_miscounts(traffic, by_request))
    faults += [f"the cap of {cap_usd} was passed: {spent_usd}"] * (spent_usd > cap_usd)
    faults += ["something is still held"] * any(usage.held_usd.values())
    # The pool may keep a connection for each caller, and one to Redis for each turn.
    slack = {"resident MB": MEMORY_SLACK_MB, "tasks": 1, "descriptors": 64 + 16}
    faults += [f"{name} grew" for name in slack if after[name] > before[name] + slack[name]]
    figures = {
        "requests": traffic.sent,
        **dict(sorted(traffic.outcomes.items())),
        "reloads": site.reloads,
        "estimated in the ledger": sum(spend.estimated_requests for spend in by_request.values()),
        "share of the cap spent": f"{spent_usd / cap_usd:.1%}",
        **{name: f"{before[name]} to {after[name]}" for name in before},
        "seconds": round(time.monotonic() - began_s),
    }
    return figures, faults


def _miscounts(traffic, by_request):
    for name in traffic.completed:
        spend, usage = by_request.get(name), traffic.tally[name]
        if spend is None or (*spend[:3], spend.estimated_requests) != (1, *usage.values(), 0):
            yield f"{name} was {usage}, but the ledger has {spend}"
    for name, spend in by_request.items():
        if name != "soak" and spend.requests != 1:  # that one has those that got no reply
            yield f"{name} is in the ledger {spend.requests} times"
    if sum(spend.requests for spend in by_request.values()) > traffic.sent:
        yield "the ledger has more requests than were sent"
