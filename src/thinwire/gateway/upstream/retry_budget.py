"""Stops failover from multiplying the load on upstreams that are all failing."""

import time
from typing import Final

_REFUND_PER_SUCCESS: Final = 0.2
_REFILL_PER_S: Final = 1.0


class RetryBudget:
    """Only second attempts that fail use it up. Those that succeed did no harm."""

    _wasted = 0.0
    _refilled_at_s = 0.0

    def has_room(self, size: int) -> bool:
        now_s = time.monotonic()
        self._wasted = max(self._wasted - (now_s - self._refilled_at_s) * _REFILL_PER_S, 0)
        self._refilled_at_s = now_s
        return self._wasted + 1 <= size

    def retry_failed(self, size: int) -> None:
        self._wasted = min(self._wasted + 1, size)

    def request_succeeded(self) -> None:
        self._wasted = max(self._wasted - _REFUND_PER_SUCCESS, 0)
