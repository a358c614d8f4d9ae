"""Keeps a copy of any report that is too large to make while someone waits.

A small report is made anew for each page. A large one is posted in the ledger, where every replica
finds it. A page then shows that copy, says how old it is, and has a new one made behind it.
A report of the past has a *mark*, which changes if its figures do. Its copy is good until then.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Final, Generic, TypeVar

import msgspec

from thinwire.gateway.log import log
from thinwire.ledger import Ledger, LedgerUnavailable

T = TypeVar("T")

_LARGE_BYTES: Final = 64 * 1024
_PATIENCE_S: Final = 2
_HEAD_START_S: Final = 0.3
"""For the page that asked for a new copy to be sent first."""


class NotReady(Exception):
    """A large report is being made for the first time."""


@dataclass(frozen=True, slots=True)
class LedgerReport(Generic[T]):
    name: str
    kind: type[T]
    make: Callable[[], Awaitable[T]]
    mark: str = ""
    keep_s: float = 3600

    @property
    def board(self) -> str:
        return f"snapshot 1 {self.name}"  # the number is the version of every `kind`


class KeptCopy(msgspec.Struct, frozen=True):
    made_s: float
    took_s: float
    mark: str
    value: bytes

    def is_current(self, report: LedgerReport[Any]) -> bool:
        return bool(self.mark) and self.mark == report.mark

    def is_due(self, least_s: float, rest: int) -> bool:
        """`rest` is how many times as long as it took to make must pass before it is made again."""
        return time.time() - self.made_s > max(least_s, rest * self.took_s)


class Snapshots:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._making = ledger, dict[str, asyncio.Task[Any]]()

    async def for_a_page(self, report: LedgerReport[T]) -> tuple[T, float | None]:
        """With the time of its figures, unless they are current. Raises `NotReady`."""
        kept = await self._kept(report)
        if kept and kept.is_current(report):
            return _opened(kept, report), None
        if kept and len(kept.value) >= _LARGE_BYTES:
            if kept.is_due(least_s=2, rest=10):
                self._start(report, kept, _HEAD_START_S)
            return _opened(kept, report), kept.made_s
        done, _ = await asyncio.wait([self._start(report, kept)], timeout=_PATIENCE_S)
        if not done:
            raise NotReady
        return done.pop().result(), None

    async def current(self, report: LedgerReport[T]) -> T:
        """However long that takes."""
        kept = await self._kept(report)
        if kept and kept.is_current(report):
            return _opened(kept, report)
        return await asyncio.shield(self._start(report, kept))

    async def keep_up(self, report: LedgerReport[Any]) -> None:
        """So that whoever opens a page next finds a recent copy."""
        kept = await self._kept(report)
        if not kept or (not kept.is_current(report) and kept.is_due(least_s=30, rest=100)):
            await asyncio.shield(self._start(report, kept))

    async def close(self) -> None:
        for task in (tasks := list(self._making.values())):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _kept(self, report: LedgerReport[Any]) -> KeptCopy | None:
        posted = await self._ledger.posts(report.board, "copy")
        return msgspec.msgpack.decode(posted["copy"], type=KeptCopy) if posted else None

    def _start(
        self, report: LedgerReport[T], kept: KeptCopy | None, wait_s: float = 0
    ) -> asyncio.Task[T]:
        def ended(task: asyncio.Task[T]) -> None:
            del self._making[report.name]
            error = None if task.cancelled() else task.exception()
            if error and not isinstance(error, LedgerUnavailable):
                log.error("Can't add up %s for the console.", report.name, exc_info=error)

        if report.name not in self._making:
            self._making[report.name] = asyncio.create_task(self._make(report, bool(kept), wait_s))
            self._making[report.name].add_done_callback(ended)
        return self._making[report.name]

    async def _make(self, report: LedgerReport[T], replaces: bool, wait_s: float) -> T:
        await asyncio.sleep(wait_s)
        began_s = time.time()
        packed = msgspec.msgpack.encode(value := await report.make())
        is_worth_keeping = bool(report.mark) or len(packed) >= _LARGE_BYTES
        if is_worth_keeping or replaces:
            snapshot = KeptCopy(began_s, time.time() - began_s, report.mark, packed)
            copy = msgspec.msgpack.encode(snapshot) if is_worth_keeping else b""
            with suppress(LedgerUnavailable):
                await self._ledger.post(report.board, {"copy": copy}, report.keep_s)
        return value


def _opened(snapshot: KeptCopy, report: LedgerReport[T]) -> T:
    return msgspec.msgpack.decode(snapshot.value, type=report.kind)
