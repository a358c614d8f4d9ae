"""A job from its first row to its last: `add` each row, `resume`, and then `finish`."""

import copy
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Self

import filelock

from thinwire.bulk.batches import BatchSender
from thinwire.bulk.books import Books, OnProgress, ProgressFailed
from thinwire.bulk.live import LiveSender
from thinwire.bulk.reading.entries import Entry
from thinwire.bulk.reading.text import STDIN, InputError
from thinwire.bulk.rows import RowChecker
from thinwire.bulk.status import BulkError, BulkStatus
from thinwire.bulk.store import JobStore
from thinwire.client.call.core import Core
from thinwire.client.call.exchange import Link
from thinwire.client.call.pacing import Pacer
from thinwire.client.call.settings import Settings
from thinwire.client.clients import BaseClient
from thinwire.contract import Finding
from thinwire.contract.vetting import Vetting
from thinwire.http.blocking import AsyncClock


def output_path(source: str | None, output: str | os.PathLike[str] | None) -> Path:
    """Where the results go. `source` is the name of the input, if that is a file."""
    if source in (None, STDIN) and output is None:
        raise BulkError("the requests are not in a file, so name an output for the results")
    path = Path(output or f"{os.path.splitext(str(source))[0]}.results.jsonl")
    if str(path) == STDIN or (path.exists() and not path.is_file()):
        raise BulkError(f"{path}: the output must be a plain file, which a later run can read")
    if not path.parent.is_dir():
        raise BulkError(f"{path}: there is no folder {path.parent}; make it first")
    if source and path.exists() and os.path.exists(source) and path.samefile(source):
        raise BulkError(f"{path} is the input; choose another output")
    return path


class _NoPacer(Pacer):
    """A job's lanes do its pacing."""

    def wait_s(self, name: str) -> float:
        return 0


class BulkJob:
    def __init__(
        self, output: Path, client: BaseClient, *, batch: bool, max_usd: float | None
    ) -> None:
        if max_usd is not None and not max_usd >= 0:
            raise BulkError(f"the cap is a number of dollars from 0, not {max_usd}")
        self._output, self._batch = output, batch
        self._settings: Settings = client._core.settings  # noqa: SLF001
        self._checker = RowChecker(self._settings, batch=batch)
        self._exits = ExitStack()
        self._lock = filelock.FileLock(self._beside(".{}.lock"), timeout=0, thread_local=False)
        self._exits.callback(self._lock.release)
        self._store = self._exits.enter_context(closing(JobStore()))
        self._books = Books(self._store, output, self._settings.platform, max_usd)
        self._input_name = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    @property
    def status(self) -> BulkStatus:
        return self._books.status

    def add(self, entry: Entry) -> Sequence[Finding]:
        """Check a row, and give its warnings. Raises `ContractError` or `InputError`."""
        self._input_name = entry.name
        row, findings = self._checker.check(entry)
        try:
            line = self._store.add_row(row)
        except sqlite3.OperationalError as error:
            problem = f"the rows can't be copied to a temporary file ({error})"
            raise BulkError(f"{problem}; set TMPDIR to a folder that has room") from None
        if line is not None:
            problem = f"line {line} already has the custom_id {row.id}; give each row its own"
            raise InputError(entry.name, problem, entry.line)
        return findings

    def resume(self, *, dry_run: bool = False) -> None:
        """Take over from any earlier run. A dry run of a new job makes no file."""
        if not dry_run:
            self._settings.platform.require_credential(self._settings.headers)
        state = self._beside("{}.state")
        is_kept = not dry_run or (state.exists() and self._output.exists())
        with self._using_files():
            if is_kept:
                self._lock.acquire()
            if self._output.exists():
                self._books.read_results(are_ours=state.exists())
            self._store.open_state(state if is_kept else None)
            if not self._output.exists():
                self._store.forget_all_but_batches()
            if self._store.has_foreign_result():
                raise BulkError(f"{self._output} has another job's results; choose another output")
            if edited := self._store.first_edited():
                row_id, line, has_result = edited
                remedy = f"remove its line from {self._output} to have it run again"
                raise BulkError(
                    f"{self._input_name}:{line}: {row_id} has changed since it was sent; undo that"
                    + (f", {remedy}, " if has_result else " until its batch has ended, ")
                    + "or choose another output"
                )
            self._books.take_stock()

    async def finish(self, concurrency: int, on_progress: OnProgress | None) -> None:
        """Send what is left. Batches that an earlier run opened are collected in either mode."""
        from thinwire.http.aiohttp_transport import AiohttpTransport

        settings = copy.copy(self._settings)
        settings.vetting, settings.max_retries = Vetting("off", None, False), 0
        link = Link(AiohttpTransport(settings.platform.destination), _NoPacer(), AsyncClock())
        core, books = Core(settings, link), self._books
        live = LiveSender(core, books, concurrency)
        with self._using_files(), closing(books.open(on_progress)):
            try:
                books.report()
                if self._batch:
                    await BatchSender(core, books).follow(submits=True)
                    return
                await live.send_all()
                if self._store.batches():
                    await BatchSender(core, books).follow(submits=False)
                    await live.send_all()  # one may have held the cap, or never have been made
            finally:
                await link.transport.close()

    def _beside(self, pattern: str) -> Path:
        real = self._output.resolve()
        return real.with_name(pattern.format(real.name))

    @contextmanager
    def _using_files(self) -> Iterator[None]:
        try:
            yield
        except ProgressFailed as carrier:
            raise carrier.args[0] from carrier.args[0].__cause__
        except filelock.Timeout:
            raise BulkError(f"another run is writing {self._output}; let it end first") from None
        except (OSError, sqlite3.DatabaseError) as error:
            reason = getattr(error, "strerror", None) or error
            raise BulkError(
                f"can't keep the results in {self._output} ({reason}); fix that, and run again"
            ) from error
