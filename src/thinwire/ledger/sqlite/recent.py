"""Boards and recent requests' records. Each function runs as one transaction."""

from collections.abc import Mapping, Sequence
from sqlite3 import Connection
from typing import Final

from thinwire.ledger.records import TRIMMED_AT_ONCE, StoredRecord

_ADD_RECORD: Final = "INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?, ?)"
_LAST_TOO_MANY: Final = "SELECT id FROM records WHERE failed = ? ORDER BY id DESC LIMIT 1 OFFSET ?"
_FORGET_RECORDS: Final = """DELETE FROM records WHERE rowid IN
    (SELECT rowid FROM records WHERE failed = ? AND id <= ? ORDER BY id LIMIT ?)"""
_FIND_RECORD: Final = """SELECT value FROM records
    WHERE (failed IN (0, 1) AND id = ?1) OR other_id = ?1 ORDER BY id DESC LIMIT 1"""


def post(db: Connection, board: str, entries: Mapping[str, bytes], due_s: float) -> None:
    db.execute("REPLACE INTO boards VALUES (?, ?)", (board, due_s))
    for name, value in entries.items():
        if value:
            db.execute("REPLACE INTO posts VALUES (?, ?, ?)", (board, name, value))
        else:
            db.execute("DELETE FROM posts WHERE board = ? AND name = ?", (board, name))


def posts(db: Connection, board: str, names: Sequence[str], now_s: float) -> dict[str, bytes]:
    query = "SELECT name, value FROM posts JOIN boards USING (board) WHERE board = ? AND due_s > ?"
    query += f" AND name IN ({', '.join('?' * len(names))})" * bool(names)
    return dict(db.execute(query, (board, now_s, *names)))


def forget_boards(db: Connection, now_s: float) -> None:
    for row in db.execute("SELECT board FROM boards WHERE due_s <= ?", (now_s,)).fetchall():
        db.execute("DELETE FROM posts WHERE board = ?", row)
        db.execute("DELETE FROM boards WHERE board = ?", row)


def add_records(db: Connection, records: Sequence[StoredRecord]) -> None:
    db.executemany(_ADD_RECORD, records)


def trim_records(db: Connection, most: int, oldest_id: str) -> int:
    removed = 0
    for failed in (False, True):
        last = max((oldest_id, *(db.execute(_LAST_TOO_MANY, (failed, most)).fetchone() or ())))
        removed += db.execute(_FORGET_RECORDS, (failed, last, TRIMMED_AT_ONCE)).rowcount
    return removed


def records(db: Connection, failed: bool, key: str | None, before: str, limit: int) -> list[bytes]:
    of_key = "" if key is None else "AND key = ?4"
    query = f"""SELECT value FROM records WHERE failed = ?1 AND id < ?2 {of_key}
        ORDER BY id DESC LIMIT ?3"""
    values = (failed, before, limit, *([] if key is None else [key]))
    return [value for (value,) in db.execute(query, values)]


def find_record(db: Connection, id: str) -> bytes | None:
    return next((value for (value,) in db.execute(_FIND_RECORD, (id,))), None)
