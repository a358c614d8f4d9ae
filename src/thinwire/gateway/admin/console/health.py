"""How each upstream is doing, by what all the workers say. Only a served request is good news."""

import asyncio
import time
from collections.abc import Iterable
from typing import Final, Literal, NamedTuple

from thinwire.gateway.admin.console import words
from thinwire.gateway.config.active import ActiveConfig
from thinwire.gateway.config.upstreams import ActiveUpstream
from thinwire.gateway.observe.pulse import Pulse, Pulses
from thinwire.gateway.observe.results import MINUTES_KEPT, Setbacks, UpstreamResults
from thinwire.gateway.upstream.knock import knock

LATELY_MINUTES: Final = 5
_LATELY_S: Final = LATELY_MINUTES * 60
_STREAK: Final = 3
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


class _Knock(NamedTuple):
    at_s: float
    fault: str | None


class Health:
    def __init__(self, pulses: Pulses) -> None:
        self.pulses = pulses
        self._knocking: dict[str, asyncio.Task[None]] = {}
        self._knocks: dict[str, _Knock] = {}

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
        knocks = {each.name: self._last_knock(each.name, _LATELY_S) for each in quiet}
        return [
            UpstreamHealth(
                name,
                *_condition(name, own, running, knocks.get(name)),
                own,
                sum(name in pulse.vitals.open_breakers for pulse in running),
            )
            for name, own in results.items()
        ]

    def close(self) -> None:
        for task in self._knocking.values():
            task.cancel()

    async def _knock_at(self, upstreams: list[ActiveUpstream], patience_s: float) -> None:
        async def note(upstream: ActiveUpstream) -> None:
            try:
                fault = await knock(upstream, patience_s)
                self._knocks[upstream.name] = _Knock(time.monotonic(), fault)
            finally:
                del self._knocking[upstream.name]

        new = {
            each.name: asyncio.create_task(note(each))
            for each in upstreams
            if not (each.name in self._knocking or self._last_knock(each.name, _KNOCK_GAP_S))
        }
        if new:
            self._knocking |= new
            await asyncio.wait(new.values(), timeout=_KNOCK_WAIT_S)

    def _last_knock(self, name: str, most_age_s: float) -> _Knock | None:
        last = self._knocks.get(name)
        return last if last and time.monotonic() - last.at_s < most_age_s else None


def _merged(parts: Iterable[UpstreamResults]) -> UpstreamResults:
    whole = UpstreamResults()
    for part in parts:
        for minute, (served, failed) in part.minutes.items():
            before = whole.minutes.get(minute, [0, 0])
            whole.minutes[minute] = [before[0] + served, before[1] + failed]
        whole.served_s = max(whole.served_s, part.served_s)
        whole.failures = whole.failures.joined(part.failures)
        whole.doubts = whole.doubts.joined(part.doubts)
    return whole


def attempts_in(results: UpstreamResults, minutes: int) -> tuple[int, int]:
    """How many were served, and how many failed."""
    counts = [n for minute, n in results.minutes.items() if minute > time.time() // 60 - minutes]
    return sum(served for served, _ in counts), sum(failed for _, failed in counts)


def _has_streak(results: UpstreamResults, setbacks: Setbacks, within_s: float) -> bool:
    """Whether there were several since it last served, and the latest was within that time."""
    streak = setbacks.since(results.served_s)
    return len(streak) >= _STREAK and time.time() - streak[-1] < within_s


def _condition(
    name: str, results: UpstreamResults, running: list[Pulse], knocked: _Knock | None
) -> tuple[Condition, str]:
    (served, failed), failures = attempts_in(results, LATELY_MINUTES + 1), results.failures
    absence = knocked and knocked.fault and f"It takes no connections: {knocked.fault}"
    for pulse in running:
        if fault := pulse.vitals.credential_faults.get(name):
            return "failing", f"The gateway has no credential for it. {fault}"
    if _has_streak(results, failures, MINUTES_KEPT * 60) or (failed and not served):
        when = words.ago(failures.times_s[-1])
        return "failing", _said(
            f"It has served nothing since it failed, {when}", absence or failures.what
        )
    if absence:
        return "unreachable", _said(absence)
    for pulse in running:
        own = pulse.vitals.results.get(name)
        if own and _has_streak(own, own.failures, _LATELY_S):
            return "troubled", _said(
                f"The last attempts of {pulse.worker} all failed", own.failures.what
            )
    if _has_streak(results, results.doubts, _LATELY_S):
        return "troubled", _said("None of its last attempts was served", results.doubts.what)
    attempts = f"of {served + failed:,} attempts in the last {LATELY_MINUTES} minutes"
    if failed and failed >= _TROUBLED_SHARE * (served + failed):
        return "troubled", _said(f"It failed {failed:,} {attempts}", failures.what)
    if served:
        return "working", _said(f"It served {served:,} {attempts}")
    there = "It takes connections, but only a request can show that it works" if knocked else ""
    return "idle", _said(f"It has served no request in the last {LATELY_MINUTES} minutes", there)


def _said(*sentences: str) -> str:
    return " ".join(f"{each.rstrip('.')}." for each in sentences if each)
