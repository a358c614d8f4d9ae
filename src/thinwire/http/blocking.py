"""How sync and async code share their logic.

The logic is written once, as coroutines. The async transport and clock suspend them as usual. The
sync transport and clock block instead, so under them a coroutine never suspends, and
`run_blocking` takes it to its end in a single step, with no event loop.
"""

import time
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


def run_blocking(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as finished:
        result: T = finished.value
        return result
    raise RuntimeError("A coroutine of the sync client suspended.")


class Clock:
    """Time as the sync client passes it."""

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251

    async def offload(self, work: Callable[[], T]) -> T:
        """Do slow work, such as reading a file, without holding up other calls."""
        return work()


class AsyncClock(Clock):
    async def sleep(self, seconds: float) -> None:
        import asyncio

        await asyncio.sleep(seconds)

    async def offload(self, work: Callable[[], T]) -> T:
        import asyncio

        return await asyncio.to_thread(work)
