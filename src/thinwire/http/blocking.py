"""How sync and async code share their logic.

The logic is written once, as coroutines. The async transport and clock suspend them as usual. The
sync transport and clock block instead, so under them a coroutine never suspends, and
`run_blocking` takes it to its end in a single step, with no event loop.
"""

import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future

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

    async def wait(self, future: "Future[Any]", seconds: float) -> None:
        """Until another thread has finished it, or the time is up."""
        with suppress(TimeoutError):
            future.exception(seconds)


class AsyncClock(Clock):
    async def sleep(self, seconds: float) -> None:
        import asyncio

        await asyncio.sleep(seconds)

    async def offload(self, work: Callable[[], T]) -> T:
        import asyncio

        return await asyncio.to_thread(work)

    async def wait(self, future: "Future[Any]", seconds: float) -> None:
        import asyncio

        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.wrap_future(future), seconds)
