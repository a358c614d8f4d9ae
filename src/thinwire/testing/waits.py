"""A wait between attempts is skipped, and the clocks that it was for are moved on instead."""

import time
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from contextvars import ContextVar
from functools import partial
from itertools import count
from typing import Any
from unittest.mock import patch

from thinwire.client.call import pacing
from thinwire.http.blocking import AsyncClock, Clock
from thinwire.http.deadlines import Deadlines
from thinwire.testing.patching import wrap
from thinwire.testing.stand_in import StandIn

are_real: ContextVar[bool] = ContextVar("are_real", default=False)
"""Set while a thread or a task calls a server of the test's own, whose clock we can't move."""

_blocks = count()


class _TimeWithSkips:
    """The `time` module, as the client's pacing sees it. Else it would ask again and again."""

    skipped_s = 0.0

    def monotonic(self) -> float:
        return time.monotonic() + self.skipped_s

    def __getattr__(self, name: str) -> Any:
        return getattr(time, name)


_time = _TimeWithSkips()


def skip(stand_in: StandIn, stack: ExitStack) -> None:
    stack.enter_context(patch.object(pacing, "time", _time))
    block = next(_blocks)
    for method in ("wait_s", "throttled", "succeeded"):
        wrap(stack, pacing.Pacer, method, partial(_in_own_lane, block))
    for clock in (Clock, AsyncClock):
        wrap(stack, clock, "sleep", partial(_sleep, stand_in))
    wrap(stack, Deadlines, "allow", _charge)


def _in_own_lane(block: int, method: Callable[..., Any], pacer: Any, lane: str, *more: Any) -> Any:
    """A client may outlive the block, and must not be slowed by a 429 that it got here."""
    return method(pacer, f"{block} {lane}", *more)


def _charge(allow: Callable[..., bool], deadlines: Deadlines, wait_s: float) -> bool:
    """A wait that is allowed is about to be skipped, and still counts toward the total."""
    if (is_allowed := allow(deadlines, wait_s)) and not are_real.get():
        deadlines._end -= wait_s  # noqa: SLF001
    return is_allowed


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
