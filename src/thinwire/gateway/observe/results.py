"""How one worker's attempts at each upstream have gone in the last hour."""

import time
from collections import defaultdict
from typing import Final

import msgspec

from thinwire.gateway.observe.errors import UpstreamError
from thinwire.gateway.observe.outcome import Outcome

MINUTES_KEPT: Final = 60
_SETBACKS_KEPT: Final = 10
_SHOW_THAT_IT_WORKS: Final = (200, 400, 413, 422)
"""With these statuses, an error that is about the request."""


class Setbacks(msgspec.Struct, frozen=True):
    """When the last few of one kind were, what the last was, and in which request."""

    times_s: list[float] = []
    what: str = ""
    request_id: str = ""

    def joined(self, other: "Setbacks") -> "Setbacks":
        latest = max(other, self, key=lambda each: each.times_s[-1:])
        times_s = sorted(self.times_s + other.times_s)[-_SETBACKS_KEPT:]
        return Setbacks(times_s, latest.what, latest.request_id)

    def since(self, time_s: float) -> list[float]:
        return [each for each in self.times_s if each > time_s]


class UpstreamResults(msgspec.Struct):
    minutes: dict[int, list[int]] = {}
    """For each minute since the epoch, how many attempts were served and how many failed."""
    served_s: float = 0
    failures: Setbacks = Setbacks()
    doubts: Setbacks = Setbacks()
    """Attempts that were not served, for which the caller may be to blame."""

    def count(self, now_s: float, *, failed: bool) -> None:
        if (minute := int(now_s // 60)) not in self.minutes:
            self.minutes = {m: n for m, n in self.minutes.items() if m > minute - MINUTES_KEPT}
        self.minutes.setdefault(minute, [0, 0])[failed] += 1
        if not failed:
            self.served_s = now_s


class Scoreboard:
    def __init__(self) -> None:
        self.by_upstream = defaultdict[str, UpstreamResults](UpstreamResults)

    def add(self, outcome: Outcome, errors: list[UpstreamError]) -> None:
        now_s, arrival = time.time(), outcome.arrival
        is_metered = bool(arrival.route and arrival.route.is_metered)
        for error in errors:
            results, setback = (
                self.by_upstream[error.upstream],
                Setbacks([now_s], error.message, arrival.id),
            )
            if error.is_upstream_fault:
                results.count(now_s, failed=True)
                results.failures = results.failures.joined(setback)
            elif error.status in _SHOW_THAT_IT_WORKS:
                results.count(now_s, failed=False)
            elif is_metered:
                results.doubts = results.doubts.joined(setback)
        if not (upstream := outcome.attempts.upstream):
            return
        results, meter = self.by_upstream[upstream], outcome.attempts.meter
        waited_s = time.monotonic() - arrival.started_s
        if outcome.ending == "complete":
            results.count(now_s, failed=False)
        elif outcome.ending == "abandoned" and meter.first_content_s is None and waited_s >= 1:
            what = f"The caller gave up after {waited_s:.0f} s without content"
            results.doubts = results.doubts.joined(Setbacks([now_s], what, arrival.id))
