"""Holds, spend and rate limits: one interface, on SQLite or Redis.

A request reserves its worst case as a *hold*, and later *settles* at what it really cost. Holds are
kept apart from spend. Each has a lease, which its gateway renews; if the gateway dies the hold
*lapses*, at its estimated input, and a settlement that comes late replaces that estimate. A settled
id is remembered until the gateway confirms that it has heard so, so a retry never counts twice.
"""

from pathlib import Path

from thinwire.ledger.base import Clock, Ledger
from thinwire.ledger.records import LedgerError, LedgerUnavailable

__all__ = ["Ledger", "LedgerError", "LedgerUnavailable", "open_ledger"]

SQLITE = "sqlite:///"
REDIS = (
    "redis://",
    "rediss://",
    "valkey://",
    "valkeys://",
    "redis+cluster://",
    "rediss+cluster://",
)


def open_ledger(
    url: str,
    *,
    folder: Path = Path(),
    lease_s: float = 30,
    clock: Clock | None = None,
    create: bool = True,
) -> Ledger:
    """A relative SQLite path is taken from `folder`. Without `clock`, the store's own is used.

    Unless `create`, a file that is missing reads as empty, and is left for the gateway to make.
    """
    if url.startswith(SQLITE):
        from thinwire.ledger.sqlite import SQLiteLedger

        path = folder / url.removeprefix(SQLITE)
        is_absent = path.name == ":memory:" or not (create or path.exists())
        return SQLiteLedger(":memory:" if is_absent else str(path), lease_s, clock)
    from thinwire.ledger.redis import RedisLedger

    return RedisLedger(url, lease_s, clock)
