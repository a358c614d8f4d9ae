"""Calls that are made in one turn of the event loop share one round trip."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Final, Generic, TypeVar

from thinwire.ledger.errors import LedgerUnavailable

Q = TypeVar("Q")
A = TypeVar("A")

_MOST_AT_ONCE: Final = 64
"""Redis does nothing else while it runs a script."""


class Batcher(Generic[Q, A]):
    """No call waits for company, or for an earlier batch. If a batch fails, all of its calls do."""

    def __init__(self, ask_all: Callable[[list[Q]], Awaitable[Sequence[A]]]) -> None:
        self._ask_all = ask_all
        self._next: list[tuple[Q, asyncio.Future[A]]] = []
        self._tasks: set[asyncio.Task[None]] = set()

    def ask(self, question: Q) -> "asyncio.Future[A]":
        loop = asyncio.get_running_loop()
        if not 0 < len(self._next) < _MOST_AT_ONCE:
            self._next = []
            self._tasks.add(task := loop.create_task(self._send(self._next)))
            task.add_done_callback(self._tasks.discard)
        self._next.append((question, future := loop.create_future()))
        return future

    async def close(self) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks)

    async def _send(self, batch: "list[tuple[Q, asyncio.Future[A]]]") -> None:
        if batch is self._next:
            self._next = []
        batch = [call for call in batch if not call[1].cancelled()]
        failure: Exception = LedgerUnavailable("The call to Redis was cancelled.")
        try:
            answers = await self._ask_all([question for question, _ in batch]) if batch else ()
            for (_, future), answer in zip(batch, answers, strict=True):
                if not future.done():
                    future.set_result(answer)
        except Exception as error:
            failure = error
        finally:
            for _, future in batch:
                if not future.done():
                    future.set_exception(failure)
