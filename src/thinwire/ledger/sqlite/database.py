"""A SQLite connection that an event loop can use without ever waiting on it.

Statements take microseconds, so they run inline: a thread would cost more in hand-overs of the
interpreter lock. The two slow things are kept off the loop. A lock that another process has is
waited for by sleeping, and checkpoints, which sync the disk, run in a thread. Work that arrives
together shares one transaction, and nobody is answered before it has committed.
"""

import asyncio
import random
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Final, TypeVar

from thinwire.ledger.errors import LedgerError, LedgerUnavailable
from thinwire.ledger.records import FORMAT_VERSION

T = TypeVar("T")

_APPLICATION_ID: Final = int.from_bytes(b"thnw")
_LOCK_PATIENCE_S: Final = 2.0
_COMMITS_PER_CHECKPOINT: Final = 1000


def _connect(path: str, upgrades: bool) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=10, isolation_level=None, check_same_thread=False)
    if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        _create(db)
    version = db.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise sqlite3.DatabaseError("a newer thinwire wrote it; upgrade this one")
    if version == 1 and upgrades:
        # Format 2 has the same tables, but its holds name their scopes. The old holds are converted
        # as they are read, since a gateway that already has the file open may go on writing them.
        db.execute("PRAGMA user_version=2")
    db.execute("PRAGMA journal_mode=WAL")
    # A commit survives the death of the process. A power cut can lose the last few.
    db.executescript(
        "PRAGMA synchronous=NORMAL; PRAGMA wal_autocheckpoint=0; PRAGMA busy_timeout=0"
    )
    return db


def _create(db: sqlite3.Connection) -> None:
    db.execute("BEGIN IMMEDIATE")
    if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:  # or another just has
        if db.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise sqlite3.DatabaseError("it is another program's database")
        for statement in Path(__file__).with_name("schema.sql").read_text("utf-8").split(";"):
            db.execute(statement)
        db.execute(f"PRAGMA application_id={_APPLICATION_ID}")
        db.execute(f"PRAGMA user_version={FORMAT_VERSION}")
    db.execute("COMMIT")


class Database:
    def __init__(self, path: str, *, upgrades: bool) -> None:
        try:
            self._db = _connect(path, upgrades)
        except sqlite3.Error as error:
            raise LedgerError(
                f"Can't open the ledger {path}: {error}. Check `ledger` in the config."
            ) from None
        self._queue: list[tuple[Callable[..., Any], tuple[Any, ...], asyncio.Future[Any]]] = []
        self._worker: asyncio.Task[None] | None = None
        self._commits = 0

    def run(self, work: Callable[..., T], *arguments: Any) -> "asyncio.Future[T]":
        """Have `work(connection, *arguments)` called inside a transaction."""
        loop = asyncio.get_running_loop()
        future: asyncio.Future[T] = loop.create_future()
        self._queue.append((work, arguments, future))
        if self._worker is None:
            self._worker = loop.create_task(self._work())
        return future

    async def close(self) -> None:
        if self._worker:
            await self._worker
        self._db.close()

    async def _work(self) -> None:
        while self._queue:
            try:
                await self._lock()
                self._commit_queue()
                if self._commits % _COMMITS_PER_CHECKPOINT == 0:
                    await asyncio.to_thread(
                        self._db.executescript, "PRAGMA wal_checkpoint(RESTART)"
                    )
            except Exception as error:
                queue, self._queue = self._queue, []
                for _, _, future in queue:
                    if not future.done():
                        future.set_exception(LedgerUnavailable(f"The ledger failed: {error}"))
        self._worker = None

    async def _lock(self) -> None:
        give_up = time.monotonic() + _LOCK_PATIENCE_S
        while True:
            try:
                self._db.execute("BEGIN IMMEDIATE")
                return
            except sqlite3.OperationalError as error:
                is_busy = error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
                if not is_busy or time.monotonic() > give_up:
                    raise
            await asyncio.sleep(random.uniform(0.001, 0.003))

    def _commit_queue(self) -> None:
        with self._db as db:  # commits, or rolls back
            done = [(f, work(db, *args)) for work, args, f in self._queue if not f.cancelled()]
        self._queue = []
        self._commits += 1
        for future, result in done:
            future.set_result(result)
