"""Counts that replicas share. They are added up here, and go to the ledger in batches.

No request waits for them, and a failure to store them refuses none: it is for the bookkeeper's own
calls to find that the ledger is down.
"""

import secrets
import time
from collections import defaultdict
from collections.abc import Hashable, Iterable
from contextlib import suppress
from itertools import islice
from typing import Final, NamedTuple

import msgspec

from thinwire.gateway.billing.bookkeeper import Bookkeeper
from thinwire.gateway.log import log
from thinwire.ledger import Ledger, LedgerUnavailable
from thinwire.ledger.pacing import in_turns
from thinwire.ledger.periods import periods_of
from thinwire.ledger.records import DailyCount

Labels = tuple[str, ...]
"""What is counted. In the ledger it is a JSON array, as a count's name."""

_MOST_PENDING: Final = 100_000
"""Distinct counts, however large each is. Only a long outage could gather so many."""
_BATCH: Final = 500
_decode_labels: Final = msgspec.json.Decoder(Labels).decode


class Tally(NamedTuple):
    amount: int = 0
    last_s: int = 0

    def plus(self, amount: int, at_s: int) -> "Tally":
        return Tally(self.amount + amount, max(self.last_s, at_s))


_ZERO: Final = Tally()


class Tallies:
    def __init__(self, bookkeeper: Bookkeeper) -> None:
        self._bookkeeper, self._writer, self._number = bookkeeper, secrets.token_hex(8), 0
        self._pending: dict[tuple[str, str, Labels], Tally] = {}
        self._batch: list[DailyCount] = []
        """It is sent again as it is, under the same number, until the ledger has answered."""
        self._is_full = False

    def add(self, topic: str, labels: Labels, amount: int = 1, day: str = "") -> None:
        """Without a `day`, it is today's."""
        now_s = int(time.time())
        place = topic, day or periods_of(now_s).day, labels
        if len(self._pending) < _MOST_PENDING or place in self._pending:
            self._pending[place] = self._pending.get(place, _ZERO).plus(amount, now_s)
        elif not self._is_full:
            self._is_full = True
            log.error("Dropping new counts: %d are waiting for the ledger.", _MOST_PENDING)

    async def tick(self) -> None:
        if not self._bookkeeper.is_down:
            await self._flush()

    async def close(self) -> None:
        await self._flush()
        if lost := len(self._batch) + len(self._pending):
            log.error("The ledger lacks %d counts for its reports.", lost)

    async def _flush(self) -> None:
        """What is added meanwhile waits for the next time, so that it too goes in bulk."""
        batches = bool(self._batch) + -(-len(self._pending) // _BATCH)
        with suppress(LedgerUnavailable):
            for _ in range(batches):
                if not self._batch:
                    self._batch, self._number = self._take_batch(), self._number + 1
                await self._bookkeeper.ledger.add_counts(self._writer, self._number, self._batch)
                self._batch, self._is_full = [], False

    def _take_batch(self) -> list[DailyCount]:
        return [
            DailyCount(
                *place[:2], msgspec.json.encode(place[2]).decode(), *self._pending.pop(place)
            )
            for place in list(islice(self._pending, _BATCH))
        ]


def recent_days(count: int) -> list[str]:
    """In UTC, from today back."""
    return [periods_of(time.time() - ago * 86_400).day for ago in range(count)]


async def read_tallies(ledger: Ledger, topic: str, days: Iterable[str]) -> dict[Labels, Tally]:
    """The sums over these days. It reads a little at a time, so that no request is held up."""
    sums = dict[Labels, Tally]()
    for day in days:
        async for counts in in_turns(await ledger.counts(topic, day)):
            for count in counts:
                labels = _decode_labels(count.name)
                sums[labels] = sums.get(labels, _ZERO).plus(count.amount, count.last_s)
    return sums


class Variety:
    """Bounds labels that callers can vary: each group has room for its first few values."""

    def __init__(self, most: int, *, each_day: bool = False) -> None:
        self._most, self._seen = most, defaultdict[Hashable, set[Hashable]](set)
        self._each_day, self._day = each_day, ""

    def admits(self, group: Hashable, value: Hashable) -> bool:
        if self._each_day and (today := periods_of(time.time()).day) != self._day:
            self._day = today
            self._seen.clear()
        if len(seen := self._seen[group]) < self._most:
            seen.add(value)
        return value in seen
