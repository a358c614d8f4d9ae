"""A job's tables, which are on disk so that memory does not grow with the file.

`rows` and `results` are made anew by each run, in a temporary database that no crash leaves behind.
The state file has only what the results file can't tell, and no prompt.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Final, NamedTuple

from thinwire.bulk.rows import BulkRow
from thinwire.bulk.status import BulkError

_FORMAT: Final = 1
_TEMPORARY: Final = """
    PRAGMA journal_mode = MEMORY;
    CREATE TABLE rows (
        number INTEGER PRIMARY KEY, id TEXT UNIQUE, line, model, digest,
        fresh_tokens, likely_nanousd, most_nanousd, body
    );
    CREATE INDEX by_model ON rows (model);
    CREATE TABLE results (id TEXT PRIMARY KEY, succeeded, is_final) WITHOUT ROWID;
    BEGIN;
"""
# In exclusive mode a write-ahead log needs no shared memory, which a network drive lacks.
_STATE: Final = f"""
    PRAGMA state.journal_mode = WAL;
    PRAGMA state.synchronous = NORMAL;
    BEGIN;
    -- What was last sent under each id, and what to charge if its reply never arrives.
    CREATE TABLE IF NOT EXISTS state.sent (
        id TEXT PRIMARY KEY, digest, if_lost_nanousd, batch
    ) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS state.by_batch ON sent (batch) WHERE batch NOTNULL;
    CREATE TABLE IF NOT EXISTS state.batches (
        tag PRIMARY KEY, tagged_id, size, most_nanousd, created_s, id
    );
    CREATE TABLE IF NOT EXISTS state.lost AS SELECT 0 AS nanousd;
    PRAGMA state.user_version = {_FORMAT};
    COMMIT;
"""
_UNANSWERED: Final = "id NOT IN (SELECT id FROM results)"


class Submission(NamedTuple):
    """A batch that has not been collected. Its `id` is `None` if it may not even exist."""

    tag: str
    """A `custom_id` that no other batch has. It stands in for the first row's `tagged_id`."""
    tagged_id: str
    size: int
    most_nanousd: int
    created_s: float
    id: str | None = None


class JobStore:
    def __init__(self) -> None:
        self._db = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        self._db.executescript(_TEMPORARY)

    def close(self) -> None:
        self._db.close()

    def _value(self, query: str, *parameters: object) -> Any:
        return (self._db.execute(query, parameters).fetchone() or (None,))[0]

    @contextmanager
    def _together(self) -> Iterator[None]:
        self._db.execute("BEGIN")
        with self._db:
            yield

    # Setting up

    def add_row(self, row: BulkRow) -> int | None:
        """If its id is taken, gives the line that has it."""
        added = self._db.execute("INSERT OR IGNORE INTO rows VALUES (?,?,?,?,?,?,?,?,?)", row)
        return None if added.rowcount else self._value("SELECT line FROM rows WHERE id = ?", row.id)

    def open_state(self, path: Path | None) -> None:
        try:
            self._db.commit()
            self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
            self._db.execute("ATTACH ? AS state", (bytes(path or Path(":memory:")),))
            version = self._value("PRAGMA state.user_version")
        except sqlite3.DatabaseError as error:
            raise BulkError(
                f"{path}: can't be read as a job's state: {error}. If you delete it, the results "
                "still count, but any open batch is forgotten and its rows are sent again"
            ) from None
        if version > _FORMAT:
            raise BulkError(f"{path}: a later thinwire wrote this; upgrade to go on")
        self._db.executescript(_STATE)
        if not version:  # results that have lost their state are taken to be for these rows
            self._db.execute(
                "INSERT INTO sent SELECT id, digest, 0, NULL FROM rows JOIN results USING (id)"
            )

    def has_foreign_result(self) -> bool:
        return bool(self._value("SELECT 1 FROM results WHERE id NOT IN (SELECT id FROM sent)"))

    def first_edited(self) -> tuple[str, int, bool] | None:
        """The id and line of a row that has changed since it succeeded, or went into a batch."""
        found: tuple[str, int, bool] | None = self._db.execute(
            "SELECT id, line, succeeded FROM rows JOIN sent USING (id) "
            "LEFT JOIN results USING (id) "
            "WHERE rows.digest != sent.digest AND (succeeded OR batch NOTNULL) ORDER BY number"
        ).fetchone()
        return found

    def forget_all_but_batches(self) -> None:
        self._db.executescript("DELETE FROM sent WHERE batch ISNULL; UPDATE lost SET nanousd = 0")

    def charge_unanswered(self) -> None:
        """For the requests that were in flight when an earlier run died."""
        unanswered = f"WHERE if_lost_nanousd AND {_UNANSWERED}"
        with self._together():
            self._db.execute(
                "UPDATE lost SET nanousd = nanousd + "
                f"(SELECT total(if_lost_nanousd) FROM sent {unanswered})"
            )
            self._db.execute(f"UPDATE sent SET if_lost_nanousd = 0 {unanswered}")

    def reopen_failures(self) -> int:
        """Those that may pass, and those whose row has been edited. Gives their number."""
        return self._db.execute(
            "DELETE FROM results WHERE NOT succeeded AND id IN (SELECT id FROM rows) AND "
            "(NOT is_final OR id IN "
            "(SELECT id FROM rows JOIN sent USING (id) WHERE rows.digest != sent.digest))"
        ).rowcount

    def totals(self) -> tuple[int, ...]:
        """Rows, those that succeeded, those that failed, what the rest may cost, and the lost."""
        sums = self._db.execute(
            "SELECT count(*), total(succeeded), total(NOT succeeded), "
            "total(likely_nanousd * (succeeded ISNULL)), total(most_nanousd * (succeeded ISNULL)), "
            "(SELECT nanousd FROM lost) FROM rows LEFT JOIN results USING (id)"
        )
        return tuple(map(int, sums.fetchone()))

    # Rows and results

    def models(self) -> list[str]:
        return [model for (model,) in self._db.execute("SELECT DISTINCT model FROM rows")]

    def model_of(self, row_id: str) -> str | None:
        """`None` if the input has no such row."""
        model: str | None = self._value("SELECT model FROM rows WHERE id = ?", row_id)
        return model

    def most_nanousd_of(self, row_id: str) -> int:
        return int(self._value("SELECT most_nanousd FROM rows WHERE id = ?", row_id) or 0)

    def waiting(self, model: str | None = None, after: int = 0) -> Iterator[BulkRow]:
        """The rows that have no result and are in no batch."""
        query = (
            f"SELECT rows.* FROM rows LEFT JOIN sent USING (id) WHERE number > :after AND "
            f"{'model = :model AND' * (model is not None)} batch ISNULL AND {_UNANSWERED} "
            "ORDER BY number LIMIT 1"
        )
        while found := self._db.execute(query, {"after": after, "model": model}).fetchone():
            yield (row := BulkRow(*found))
            after = row.number

    def add_result(self, row_id: str, succeeded: bool, is_final: bool) -> None:
        self._db.execute("INSERT INTO results VALUES (?,?,?)", (row_id, succeeded, is_final))

    def has_result(self, row_id: str) -> bool:
        return bool(self._value("SELECT 1 FROM results WHERE id = ?", row_id))

    def was_sent(self, row_id: str) -> bool:
        return bool(self._value("SELECT 1 FROM sent WHERE id = ?", row_id))

    def note_sent(self, row: BulkRow, if_lost_nanousd: int, batch: str | None = None) -> None:
        values = (row.id, row.digest, if_lost_nanousd, batch)
        self._db.execute("REPLACE INTO sent VALUES (?,?,?,?)", values)

    def note_cost(self, row_id: str, nanousd: int) -> None:
        """So that it still counts if its line is removed from the results."""
        self._db.execute("UPDATE sent SET if_lost_nanousd = ? WHERE id = ?", (nanousd, row_id))

    def note_failed(self, row: BulkRow, lost_nanousd: int) -> None:
        with self._together():
            self.note_sent(row, 0)
            self._db.execute("UPDATE lost SET nanousd = nanousd + ?", (lost_nanousd,))

    # Batches

    def batches(self) -> list[Submission]:
        return [Submission(*found) for found in self._db.execute("SELECT * FROM batches")]

    def save_batch(self, batch: Submission, rows: list[BulkRow]) -> None:
        """It is on the disk when this returns."""
        with self._together():
            self._db.execute("REPLACE INTO batches VALUES (?,?,?,?,?,?)", batch)
            for row in rows:
                self.note_sent(row, 0, batch.tag)
        self._db.execute("PRAGMA state.wal_checkpoint")

    def awaits(self, batch: Submission, row_id: str) -> bool:
        query = f"SELECT 1 FROM sent WHERE id = ? AND batch = ? AND {_UNANSWERED}"
        return bool(self._value(query, row_id, batch.tag))

    def drop_batch(self, batch: Submission) -> None:
        with self._together():
            self._db.execute("DELETE FROM batches WHERE tag = ?", (batch.tag,))
            self._db.execute("UPDATE sent SET batch = NULL WHERE batch = ?", (batch.tag,))
