"""The ledger in a SQLite file, which the worker processes of one machine can share."""

import math
import time
from collections.abc import Sequence
from sqlite3 import Connection
from typing import Final

import msgspec

from thinwire.ledger.base import LAPSE_BATCH, Clock, Ledger, Readings
from thinwire.ledger.database import Database
from thinwire.ledger.records import (
    REMEMBER_S,
    TOTAL,
    Claim,
    Hold,
    Meter,
    Row,
    Settlement,
    Spend,
    lapse_of,
    periods_of,
)

_encode: Final = msgspec.json.Encoder().encode
_decode_hold: Final = msgspec.json.Decoder(Hold).decode


def _adding(columns: Sequence[str]) -> str:
    return "ON CONFLICT DO UPDATE SET " + ", ".join(f"{c} = {c} + excluded.{c}" for c in columns)


_ADD_TO_METERS: Final = f"""INSERT INTO meters VALUES
    (?1, ?3, ?4, ?5, ?6, ?7), (?2, ?3, ?4, ?5, ?6, ?7),
    (?1, '{TOTAL}', ?4, ?5, ?6, ?7), (?2, '{TOTAL}', ?4, ?5, ?6, ?7) {_adding(Meter._fields)}"""
_ADD_TO_USAGE: Final = f"""INSERT INTO usage VALUES
    (?1, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11),
    (?2, '{TOTAL}', '{TOTAL}', ?5, ?6, ?7, ?8, ?9, ?10, ?11) {_adding(Spend._fields)}"""
_LEVEL: Final = "max(level - max(?1 - updated_s, 0) * per_minute / 60, 0)"
_READ_BUCKET: Final = f"SELECT {_LEVEL} FROM buckets WHERE scope = ?2 AND unit = ?3"
_ADD_TO_BUCKET: Final = f"""UPDATE buckets SET level = max({_LEVEL} + ?4, 0), updated_s = ?1
    WHERE scope = ?2 AND unit = ?3"""
_READ_METER: Final = f"SELECT {', '.join(Meter._fields)} FROM meters WHERE period = ? AND scope = ?"
_IN_LIST: Final = "IN (SELECT value FROM json_each(?))"


class SQLiteLedger(Ledger):
    def __init__(self, path: str, lease_s: float, clock: Clock | None) -> None:
        self._database = Database(path)
        self._lease_s, self._now = lease_s, clock or time.time

    async def _reserve(self, hold: Hold, claims: list[Claim]) -> tuple[float, Readings | None]:
        return await self._database.run(_reserve, hold, claims, self._now, self._lease_s)

    async def settle(self, settlement: Settlement) -> None:
        await self._database.run(_settle, settlement, self._now)

    async def _maintain(self, open_ids: Sequence[str], confirmed: Sequence[str]) -> list[Hold]:
        return await self._database.run(_maintain, open_ids, confirmed, self._now, self._lease_s)

    async def rows(self, periods: Sequence[str]) -> list[Row]:
        rows = []
        for period in periods:  # one at a time, so that a long history never holds up requests
            rows += await self._database.run(_rows, period)
        return rows

    async def meters(self, scopes: Sequence[str], period: str) -> dict[str, Meter]:
        return await self._database.run(lambda db: {s: _meter(db, period, s) for s in scopes})

    async def close(self) -> None:
        await self._database.close()


def _meter(db: Connection, period: str, scope: str) -> Meter:
    return Meter(*db.execute(_READ_METER, (period, scope)).fetchone() or ())


def _rows(db: Connection, period: str) -> list[Row]:
    found = db.execute("SELECT * FROM usage WHERE period = ?", (period,))
    return [Row(period, key, model, Spend(*spend)) for _, key, model, *spend in found]


def _reserve(
    db: Connection, hold: Hold, claims: list[Claim], now: Clock, lease_s: float
) -> tuple[float, Readings | None]:
    now_s = now()
    _, day, month = periods_of(now_s)
    readings, buckets, fits = [], [], True
    for scope, unit, period, limit, need, take in claims:
        if period == "minute":
            (level,) = db.execute(_READ_BUCKET, (now_s, scope, unit)).fetchone() or (0,)
            used, held = math.ceil(level), 0
            buckets.append((scope, unit, level + take, now_s, limit))
        else:
            meter = _meter(db, day if period == "day" else month, scope)
            used, held = meter.used_and_held(unit)
        readings.append((used, held))
        fits = fits and used + held + need <= limit
    if not fits:
        return now_s, readings
    hold.started_s = now_s
    row = (hold.id, now_s + lease_s, _encode(hold))
    if db.execute("INSERT OR IGNORE INTO holds VALUES (?, 'open', ?, ?)", row).rowcount:
        db.execute(_ADD_TO_METERS, (day, month, hold.key, 0, 0, hold.tokens, hold.nanousd))
        if buckets:
            db.executemany("REPLACE INTO buckets VALUES (?, ?, ?, ?, ?)", buckets)
    return now_s, None


def _settle(db: Connection, settlement: Settlement, now: Clock) -> None:
    now_s, hold = now(), settlement.hold
    found = db.execute("SELECT state, due_s, hold FROM holds WHERE id = ?", (hold.id,)).fetchone()
    state, due_s, stored = found or (None, 0, None)
    if state == "settled" or (settlement.is_lapse and (state != "open" or due_s > now_s)):
        return
    if stored:
        hold = _decode_hold(stored)
    if state == "lapsed":
        _book(db, hold, hold.model, Spend(*(-count for count in lapse_of(hold))), frees=False)
    _book(db, hold, settlement.model, settlement.spend, frees=state == "open")
    for rate in settlement.rates if state else ():
        db.execute(_ADD_TO_BUCKET, (now_s, *rate))
    ending = ("lapsed", stored) if settlement.is_lapse else ("settled", None)
    db.execute("REPLACE INTO holds VALUES (?1, ?3, ?2, ?4)", (hold.id, now_s + REMEMBER_S, *ending))


def _book(db: Connection, hold: Hold, model: str, spend: Spend, *, frees: bool) -> None:
    hour, day, month = periods_of(hold.started_s)
    held = (-hold.tokens, -hold.nanousd) if frees else (0, 0)
    db.execute(_ADD_TO_METERS, (day, month, hold.key, spend.tokens, spend.nanousd, *held))
    if spend.requests:
        db.execute(_ADD_TO_USAGE, (day, hour, hold.key, model, *spend))


def _maintain(
    db: Connection, open_ids: Sequence[str], confirmed: Sequence[str], now: Clock, lease_s: float
) -> list[Hold]:
    now_s = now()
    renewal = (now_s + lease_s, _encode(open_ids).decode())
    db.execute(f"UPDATE holds SET due_s = ? WHERE state = 'open' AND id {_IN_LIST}", renewal)
    forgotten = (_encode(confirmed).decode(),)
    db.execute(f"DELETE FROM holds WHERE state = 'settled' AND id {_IN_LIST}", forgotten)
    db.execute("DELETE FROM holds WHERE state != 'open' AND due_s <= ?", (now_s,))
    query = "SELECT hold FROM holds WHERE state = 'open' AND due_s <= ? LIMIT ?"
    return [_decode_hold(stored) for (stored,) in db.execute(query, (now_s, LAPSE_BATCH))]
