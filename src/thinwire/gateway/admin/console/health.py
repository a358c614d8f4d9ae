"""How each upstream is doing, by what all the workers say. Only a served request is good news."""

import asyncio
import time
from collections.abc import Iterable
from typing import Final, Literal, NamedTuple

from thinwire.gateway.config.active import ActiveConfig
from thinwire.gateway.config.upstreams import ActiveUpstream
from thinwire.gateway.observe.pulse import Pulse, Pulses
from thinwire.gateway.observe.results import MINUTES_KEPT, UpstreamResults
from thinwire.gateway.upstream.knock import knock

LATELY_MINUTES: Final = 5
_FAILING_STREAK: Final = 3
_TROUBLED_SHARE: Final = 0.05
_KNOCK_GAP_S: Final = 10
_KNOCK_WAIT_S: Final = 0.1
"""A slower answer is shown the next time."""

Condition = Literal["failing", "unreachable", "troubled", "working", "idle"]


class UpstreamHealth(NamedTuple):
    name: str
    condition: Condition
    why: str
    results: UpstreamResults
    """Those of all workers."""
    avoided_by: int
    """How many workers have its breaker open."""


class Health:
    def __init__(self, pulses: Pulses) -> None:
        self.pulses = pulses
        self._knocking: dict[str, asyncio.Task[None]] = {}
        self._knocked: dict[str, tuple[str | None, float]] = {}

    async def of_upstreams(self, config: ActiveConfig, pulses: list[Pulse]) -> list[UpstreamHealth]:
        """Another replica may have upstreams that this one lacks."""
        running = [pulse for pulse in pulses if pulse.is_running]
        names = [*config.upstreams_by_name, *(n for pulse in running for n in pulse.vitals.results)]
        results = {
            name: _merged(filter(None, (pulse.vitals.results.get(name) for pulse in pulses)))
            for name in names
        }
        quiet = [
            each
            for each in config.upstreams
            if time.time() - results[each.name].served_s > _KNOCK_GAP_S and not each.settings.proxy
        ]
        await self._knock_at(quiet, config.settings.timeouts.connect_s)
        answers = {each.name: self._answer_of(each.name, LATELY_MINUTES * 60) for each in quiet}
        found = []
        for name, own in results.items():
            faults = (pulse.vitals.credential_faults.get(name) for pulse in running)
            condition = _condition(own, next(filter(None, faults), None), answers.get(name, ""))
            avoided_by = sum(name in pulse.vitals.open_breakers for pulse in running)
            found.append(UpstreamHealth(name, *condition, own, avoided_by))
        return found

    def close(self) -> None:
        for task in self._knocking.values():
            task.cancel()

    async def _knock_at(self, upstreams: list[ActiveUpstream], patience_s: float) -> None:
        async def note(upstream: ActiveUpstream) -> None:
            try:
                self._knocked[upstream.name] = await knock(upstream, patience_s), time.monotonic()
            finally:
                del self._knocking[upstream.name]

        new = {
            each.name: asyncio.create_task(note(each))
            for each in upstreams
            if each.name not in self._knocking and self._answer_of(each.name, _KNOCK_GAP_S) == ""
        }
        if new:
            self._knocking |= new
            await asyncio.wait(new.values(), timeout=_KNOCK_WAIT_S)

    def _answer_of(self, name: str, most_age_s: float) -> str | None:
        """`None` if it took a connection, and empty if that is not known."""
        fault, at_s = self._knocked.get(name, ("", 0))
        return fault if time.monotonic() - at_s < most_age_s else ""


def _merged(parts: Iterable[UpstreamResults]) -> UpstreamResults:
    whole, oldest_s = UpstreamResults(), time.time() - MINUTES_KEPT * 60
    for part in sorted(parts, key=lambda each: each.failed_s[-1:]):
        for minute, counts in part.minutes.items():
            whole.minutes[minute] = list(
                map(sum, zip(whole.minutes.get(minute, (0, 0)), counts, strict=True))
            )
        whole.served_s = max(whole.served_s, part.served_s)
        if failed_s := [each for each in part.failed_s if each > oldest_s]:
            whole.failed_s = sorted(whole.failed_s + failed_s)
            whole.fault, whole.fault_id = part.fault, part.fault_id
    return whole


def attempts_in(results: UpstreamResults, minutes: int) -> tuple[int, int]:
    """How many were served, and how many failed."""
    counts = [n for minute, n in results.minutes.items() if minute > time.time() // 60 - minutes]
    return sum(served for served, _ in counts), sum(failed for _, failed in counts)


def _condition(
    results: UpstreamResults, credential_fault: str | None, knock_fault: str | None
) -> tuple[Condition, str]:
    served, failed = attempts_in(results, LATELY_MINUTES + 1)
    streak = sum(at_s > results.served_s for at_s in results.failed_s)
    absence = knock_fault and f"It takes no connections: {knock_fault}"
    if credential_fault:
        return "failing", f"The gateway has no credential for it. {credential_fault}"
    if streak >= _FAILING_STREAK or (streak and not served):
        attempts = "Its last attempt failed" if streak == 1 else "Its last attempts all failed"
        return "failing", f"{attempts}. {absence or results.fault.rstrip('.')}."
    if absence:
        return "unreachable", f"{absence}."
    lately = f"in the last {LATELY_MINUTES} minutes"
    if failed and failed >= _TROUBLED_SHARE * (served + failed):
        share = f"{failed:,} of {served + failed:,} attempts failed {lately}"
        return "troubled", f"{share}. {results.fault.rstrip('.')}."
    if served:
        return "working", f"It served {served:,} of {served + failed:,} attempts {lately}."
    there = " It takes connections, but only a request can show that it works."
    return "idle", f"It has had no request {lately}.{there * (knock_fault is None)}"
