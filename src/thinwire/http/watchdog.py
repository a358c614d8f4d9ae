"""A deadline that is cheap enough to set for every chunk of a stream."""

import asyncio
from collections.abc import Callable
from math import inf


class Watchdog:
    """Calls a function if a deadline passes before it is moved or cleared.

    Starting and cancelling a timer costs more than reading a chunk. So a later deadline is only
    noted, and the timer stays as it is. When it fires too early, it is set again for what is left.
    """

    __slots__ = ("_due_s", "_loop", "_on_overdue", "_timer", "_timer_due_s")

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._on_overdue: Callable[[], object] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._due_s = self._timer_due_s = inf

    def set(self, seconds: float, on_overdue: Callable[[], object]) -> None:
        """Replace the deadline with one that is `seconds` from now."""
        self._due_s = due_s = self._loop.time() + seconds
        self._on_overdue = on_overdue
        if due_s < self._timer_due_s:
            self._start_timer()

    def clear(self) -> None:
        """Have no deadline for now. The timer runs on, ready for the next one."""
        self._on_overdue = None

    def close(self) -> None:
        """Have no deadline, and free the timer."""
        if self._timer is not None:
            self._timer.cancel()
        self._on_overdue, self._timer, self._timer_due_s = None, None, inf

    def _start_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._timer, self._timer_due_s = self._loop.call_at(self._due_s, self._look), self._due_s

    def _look(self) -> None:
        on_overdue = self._on_overdue
        if on_overdue is not None and self._due_s > self._timer_due_s:
            self._start_timer()
            return
        self.close()
        if on_overdue is not None:
            on_overdue()
