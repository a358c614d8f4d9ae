"""How one worker's attempts at each upstream have gone in the last hour."""

import time
from collections import defaultdict
from typing import Final

import msgspec

from thinwire.gateway.observe.errors import UpstreamError
from thinwire.gateway.observe.outcome import Outcome

MINUTES_KEPT: Final = 60
_FAILURES_KEPT: Final = 10


class UpstreamResults(msgspec.Struct):
    minutes: dict[int, list[int]] = {}
    """For each minute since the epoch, how many attempts were served and how many failed."""
    served_s: float = 0
    failed_s: list[float] = []
    """When the last success was, and the last few failures."""
    fault: str = ""
    fault_id: str = ""
    """What the last failure was, and in which request."""

    def count(self, now_s: float, *, failed: bool) -> None:
        if (minute := int(now_s // 60)) not in self.minutes:
            self.minutes = {m: n for m, n in self.minutes.items() if m > minute - MINUTES_KEPT}
        self.minutes.setdefault(minute, [0, 0])[failed] += 1
        if failed:
            self.failed_s = [*self.failed_s[1 - _FAILURES_KEPT :], now_s]
        else:
            self.served_s = now_s


class Scoreboard:
    def __init__(self) -> None:
        self.by_upstream = defaultdict[str, UpstreamResults](UpstreamResults)

    def add(self, outcome: Outcome, errors: list[UpstreamError]) -> None:
        """An error that is about the request shows that the upstream works."""
        now_s, upstream = time.time(), outcome.attempts.upstream
        for error in errors:
            results = self.by_upstream[error.upstream]
            results.count(now_s, failed=error.is_upstream_fault)
            if error.is_upstream_fault:
                results.fault, results.fault_id = error.message, outcome.arrival.id
        if upstream and outcome.ending == "complete":
            self.by_upstream[upstream].count(now_s, failed=False)
