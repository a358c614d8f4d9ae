"""Which upstream to try next: circuit breakers, the retry budget, and conversations' homes."""

import time
from collections import OrderedDict, defaultdict
from collections.abc import Iterable
from typing import Final

from thinwire.gateway.config.active import log
from thinwire.gateway.config.schema import Failover, Upstream

_LONGEST_RETRY_AFTER_S: Final = 3600
_HOME_S: Final = 3600
"""As long as a cache entry can live."""
_MAX_HOMES: Final = 100_000
_REFUND: Final = 0.2
_REFILL_PER_S: Final = 1.0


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


class Upstreams:
    def __init__(self) -> None:
        self.breakers: defaultdict[str, Breaker] = defaultdict(Breaker)
        self._homes: OrderedDict[bytes, tuple[str, float]] = OrderedDict()
        self._answers: dict[tuple[str, str], str] = {}
        self._quiet_until_s = 0.0
        self._wasted = 0.0
        self._wasted_at_s = 0.0

    def in_order(self, upstreams: Iterable[Upstream], conversation: bytes | None) -> list[Upstream]:
        """As configured, but with the one that holds this conversation's cache first."""
        home, used_s = self._homes.get(conversation or b"", ("", 0))
        if time.monotonic() - used_s > _HOME_S:
            home = ""
        return sorted(upstreams, key=lambda upstream: upstream.name != home)

    def available(self, upstreams: list[Upstream]) -> list[Upstream]:
        return [upstream for upstream in upstreams if self.breakers[upstream.name].admits()]

    def soonest(self, upstreams: list[Upstream]) -> Upstream:
        """With every breaker open, one real attempt beats an error that we made up."""
        return min(upstreams, key=lambda upstream: self.breakers[upstream.name].probe_at_s)

    def settle_in(self, conversation: bytes, name: str, *, is_first: bool) -> None:
        self._homes.pop(conversation, None)
        if not is_first:
            self._homes[conversation] = name, time.monotonic()
            if len(self._homes) > _MAX_HOMES:
                self._homes.popitem(last=False)

    def may_retry(self, settings: Failover) -> bool:
        """Only second attempts that fail use up the budget: those that succeed are no storm."""
        now_s = time.monotonic()
        self._wasted = max(self._wasted - (now_s - self._wasted_at_s) * _REFILL_PER_S, 0)
        self._wasted_at_s = now_s
        return self._wasted + 1 <= settings.retry_budget

    def retry_failed(self, settings: Failover) -> None:
        self._wasted = min(self._wasted + 1, settings.retry_budget)

    def refund(self) -> None:
        self._wasted = max(self._wasted - _REFUND, 0)

    def model_changed(self, upstream: str, asked: str, answered: str) -> bool:
        before = self._answers.get((upstream, asked), answered)
        self._answers[upstream, asked] = answered
        if before != answered and time.monotonic() >= self._quiet_until_s:
            self._quiet_until_s = time.monotonic() + 1  # it may change with every request
            log.warning(
                "%s on %s is now answered by %s, not %s.", asked, upstream, answered, before
            )
        return before != answered
