"""A circuit breaker: it keeps requests away from an upstream that is failing."""

import time
from typing import Final

from thinwire.gateway.config.schema import Failover

_LONGEST_RETRY_AFTER_S: Final = 3600


class Breaker:
    """Opens after some failures in a row, or for as long as `retry-after` says.

    When that time is up it is half open: one request goes through as a probe, and closes it by
    succeeding. Taking a probe sets the time again, so a probe that never reports blocks nothing.
    """

    def __init__(self) -> None:
        self.is_open = False
        self.probe_at_s = 0.0
        self._opened_s = 0.0
        self._failures = 0

    def admits(self) -> bool:
        return not self.is_open or time.monotonic() >= self.probe_at_s

    def take(self, settings: Failover) -> None:
        if self.is_open and self.admits():
            self.probe_at_s = time.monotonic() + settings.cooldown_s

    def succeeded(self, began_s: float) -> None:
        if began_s >= self._opened_s:  # an older request says nothing about now
            self.is_open, self._failures = False, 0

    def failed(self, settings: Failover, retry_after_s: float | None) -> None:
        self._failures += 1
        if retry_after_s or self.is_open or self._failures >= settings.failures:
            now_s = time.monotonic()
            due_s = now_s + min(retry_after_s or settings.cooldown_s, _LONGEST_RETRY_AFTER_S)
            self.probe_at_s = due_s if retry_after_s else max(due_s, self.probe_at_s)
            self.is_open, self._opened_s = True, now_s
