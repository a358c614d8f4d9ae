"""The `Ledger` on SQLite. Each function that takes a `Connection` runs as one transaction."""

import math
import time
from collections.abc import Sequence
from functools import cache
from sqlite3 import Connection
from typing import Final

import msgspec

from thinwire.ledger import format_1
from thinwire.ledger.base import LAPSE_BATCH, Ledger, Now, Readings
from thinwire.ledger.limits import Claim
from thinwire.ledger.periods import periods_of
from thinwire.ledger.records import (
    REMEMBER_S,
    TOTAL,
    Balance,
    Hold,
    Row,
    Settlement,
    Spend,
    lapse_of,
)
from thinwire.ledger.sqlite.database import Database

_encode: Final = msgspec.json.Encoder().encode
_decode_current_hold: Final = msgspec.json.Decoder(Hold).decode

_BALANCE_COLUMNS: Final = ", ".join(Balance._fields)
_SPEND_COLUMNS: Final = ", ".join(Spend._fields)
_READ_BALANCE: Final = f"SELECT {_BALANCE_COLUMNS} FROM meters WHERE period = ? AND scope = ?"
_READ_USAGE: Final = f"SELECT key, model, {_SPEND_COLUMNS} FROM usage WHERE period = ?"
# A bucket's level at the time ?1, after what has drained since it was written.
_LEVEL: Final = "max(level - max(?1 - updated_s, 0) * per_minute / 60, 0)"
_READ_BUCKET: Final = f"SELECT {_LEVEL} FROM buckets WHERE scope = ?2 AND unit = ?3"
_WRITE_BUCKET: Final = """REPLACE INTO buckets (scope, unit, level, updated_s, per_minute)
    VALUES (?, ?, ?, ?, ?)"""
_ADD_TO_BUCKET: Final = f"""UPDATE buckets SET level = max({_LEVEL} + ?4, 0), updated_s = ?1
    WHERE scope = ?2 AND unit = ?3"""
_INTO_HOLDS: Final = "INTO holds (id, due_s, state, hold) VALUES (?, ?, ?, ?)"
_CLOSE_OPEN_HOLD: Final = """UPDATE holds SET state = 'settled', due_s = ?, hold = NULL
    WHERE id = ? AND state = 'open' AND hold = ?"""
_IN_LIST: Final = "IN (SELECT value FROM json_each(?))"


def _adding(table: str, keys: tuple[str, ...], amounts: tuple[str, ...], row_count: int) -> str:
    """One statement that adds the same amounts to several rows, which is faster than one a row.

    Its parameters are the amounts, and then the keys of each row.
    """
    row = [f"?{number}" for number in range(1, len(amounts) + 1)] + ["?"] * len(keys)
    rows = ", ".join([f"({', '.join(row)})"] * row_count)
    sums = ", ".join(f"{name} = {name} + excluded.{name}" for name in amounts)
    columns = ", ".join(amounts + keys)
    return f"INSERT INTO {table} ({columns}) VALUES {rows} ON CONFLICT DO UPDATE SET {sums}"


@cache
def _adding_to_balances(scope_count: int) -> str:
    """For the day and the month of each scope."""
    return _adding("meters", ("period", "scope"), Balance._fields, 2 * scope_count)


_ADD_TO_USAGE: Final = _adding("usage", ("period", "key", "model"), Spend._fields, 2)


class SQLiteLedger(Ledger):
    def __init__(self, path: str, lease_s: float, clock: Now | None, *, upgrades: bool) -> None:
        self._database = Database(path, upgrades=upgrades)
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

    async def balances(self, scopes: Sequence[str], period: str) -> dict[str, Balance]:
        return await self._database.run(lambda db: {s: _balance(db, period, s) for s in scopes})

    async def close(self) -> None:
        await self._database.close()


def _decode_hold(stored: bytes) -> Hold:
    try:
        return _decode_current_hold(stored)
    except msgspec.ValidationError:
        return format_1.decode_hold(stored)


def _balance(db: Connection, period: str, scope: str) -> Balance:
    return Balance(*db.execute(_READ_BALANCE, (period, scope)).fetchone() or ())


def _rows(db: Connection, period: str) -> list[Row]:
    found = db.execute(_READ_USAGE, (period,))
    return [Row(period, key, model, Spend(*spend)) for key, model, *spend in found]


def _reserve(
    db: Connection, hold: Hold, claims: list[Claim], now: Now, lease_s: float
) -> tuple[float, Readings | None]:
    now_s = now()
    periods = periods_of(now_s)
    readings, buckets, fits = [], [], True
    for claim in claims:
        if claim.period == "minute":
            (level,) = db.execute(_READ_BUCKET, (now_s, claim.scope, claim.counter)).fetchone() or (
                0,
            )
            used, held = math.ceil(level), 0
            buckets.append((claim.scope, claim.counter, level + claim.take, now_s, claim.limit))
        else:
            balance = _balance(db, getattr(periods, claim.period), claim.scope)
            used, held = balance.used_and_held(claim.counter)
        readings.append((used, held))
        fits = fits and used + held + claim.need <= claim.limit
    if not fits:
        return now_s, readings
    hold = msgspec.structs.replace(hold, started_s=now_s)
    row = (hold.id, now_s + lease_s, "open", _encode(hold))
    if db.execute(f"INSERT OR IGNORE {_INTO_HOLDS}", row).rowcount:  # or it is known already
        _add_to_balances(db, hold, Balance(held_tokens=hold.tokens, held_nanousd=hold.nanousd))
        if buckets:
            db.executemany(_WRITE_BUCKET, buckets)
    return now_s, None


def _settle(db: Connection, settlement: Settlement, now: Now) -> None:
    now_s = now()
    if (closed := _close_hold(db, settlement, now_s)) is None:
        return
    hold, state = closed
    if state == "lapsed":  # take back the estimate that it was charged
        _book(db, hold, hold.model, Spend(*(-count for count in lapse_of(hold))), frees=False)
    _book(db, hold, settlement.model, settlement.spend, frees=state == "open")
    for rate in settlement.rates if state else ():
        db.execute(_ADD_TO_BUCKET, (now_s, rate.scope, rate.counter, rate.amount))


def _close_hold(
    db: Connection, settlement: Settlement, now_s: float
) -> tuple[Hold, str | None] | None:
    """Gives the hold as it was stored and the state that it was in, unless nothing is to be booked.

    The state is `None` for a hold that was never taken.
    """
    hold, forget_s = settlement.hold, now_s + REMEMBER_S
    if (
        not settlement.is_lapse
        and db.execute(_CLOSE_OPEN_HOLD, (forget_s, hold.id, _encode(hold))).rowcount
    ):
        return hold, "open"  # as nearly always, so this takes one statement
    found = db.execute("SELECT state, due_s, hold FROM holds WHERE id = ?", (hold.id,)).fetchone()
    state, due_s, stored = found or (None, 0, None)
    if state == "settled" or (settlement.is_lapse and (state != "open" or due_s > now_s)):
        return None
    after = ("lapsed", stored) if settlement.is_lapse else ("settled", None)
    db.execute(f"REPLACE {_INTO_HOLDS}", (hold.id, forget_s, *after))
    return _decode_hold(stored) if stored else hold, state


def _book(db: Connection, hold: Hold, model: str, spend: Spend, *, frees: bool) -> None:
    held = (-hold.tokens, -hold.nanousd) if frees else (0, 0)
    _add_to_balances(db, hold, Balance(spend.tokens, spend.nanousd, *held))
    if spend.requests:
        periods = periods_of(hold.started_s)
        db.execute(
            _ADD_TO_USAGE, (*spend, periods.day, hold.key, model, periods.hour, TOTAL, TOTAL)
        )


def _add_to_balances(db: Connection, hold: Hold, change: Balance) -> None:
    periods = periods_of(hold.started_s)
    values: list[int | str] = [*change]
    for scope in hold.scopes:
        values += periods.day, scope, periods.month, scope
    db.execute(_adding_to_balances(len(hold.scopes)), values)


def _maintain(
    db: Connection, open_ids: Sequence[str], confirmed: Sequence[str], now: Now, lease_s: float
) -> list[Hold]:
    now_s = now()
    renewal = (now_s + lease_s, _encode(open_ids).decode())
    db.execute(f"UPDATE holds SET due_s = ? WHERE state = 'open' AND id {_IN_LIST}", renewal)
    forgotten = (_encode(confirmed).decode(),)
    db.execute(f"DELETE FROM holds WHERE state = 'settled' AND id {_IN_LIST}", forgotten)
    db.execute("DELETE FROM holds WHERE state != 'open' AND due_s <= ?", (now_s,))
    query = "SELECT hold FROM holds WHERE state = 'open' AND due_s <= ? LIMIT ?"
    return [_decode_hold(stored) for (stored,) in db.execute(query, (now_s, LAPSE_BATCH))]
