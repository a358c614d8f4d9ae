"""A wait between attempts is skipped, and the clocks that it was for are moved on instead."""

import time
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from contextvars import ContextVar
from functools import partial
from importlib import import_module
from typing import Any

from thinwire.http.blocking import AsyncClock, Clock
from thinwire.testing.patching import wrap
from thinwire.testing.stand_in import StandIn

are_real: ContextVar[bool] = ContextVar("are_real", default=False)
"""Set while a thread or a task calls a server of the test's own, whose clock we can't move."""


class _TimeWithSkips:
    """The `time` module, as the client's pacing sees it. Else it would ask again and again."""

    skipped_s = 0.0

    def monotonic(self) -> float:
        return time.monotonic() + self.skipped_s

    def __getattr__(self, name: str) -> Any:
        return getattr(time, name)


_time = _TimeWithSkips()


def skip(stand_in: StandIn, stack: ExitStack) -> None:
    # This stays after the block: a client may outlive it, and its time must not run backward.
    vars(import_module("thinwire.client.call.pacing"))["time"] = _time
    for clock in (Clock, AsyncClock):
        wrap(stack, clock, "sleep", partial(_sleep, stand_in))


def pass_over(stand_in: StandIn, seconds: float) -> None:
    _time.skipped_s += seconds
    stand_in.skip(seconds)


async def _sleep(
    stand_in: StandIn, sleep: Callable[..., Awaitable[None]], clock: Clock, seconds: float
) -> None:
    if not are_real.get():
        pass_over(stand_in, seconds)
        seconds = 0
    await sleep(clock, seconds)
