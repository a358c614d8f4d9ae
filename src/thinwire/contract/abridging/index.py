"""Finds the longest known prefix of some bytes. It keeps hashes of them, and never the bytes.

A prefix is filed under the hash of its first 2ⁿ bytes, for the largest n that fits. So a look-up
asks once for each n, and then hashes on to each length that is filed there. A conversation that
grows replaces its own entry, but leaves one behind at each power of two. After an edit to its
history, at least half of what comes before the edit is then still known.

Looking up takes no lock, since a rung is replaced and never changed.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter, itemgetter
from typing import Final, Generic, TypeVar

from xxhash import xxh3_128, xxh3_128_digest

T = TypeVar("T")

SHORTEST_BYTES: Final = 1024
MOST_BYTES: Final = 8 * 1024 * 1024
_IDLE_S: Final = 900
_MOST_ON_A_RUNG: Final = 256
_ENTRY_BYTES: Final = 1200
"""What an entry takes beside its value's own data."""


@dataclass(slots=True, eq=False)
class Filing(Generic[T]):
    rung: bytes
    size_bytes: int
    digest: bytes
    value: T
    cost_bytes: int
    used_s: float


class PrefixIndex(Generic[T]):
    """Each owner has entries of its own, and loses none to another until it has its fair share."""

    def __init__(self, most_bytes: int = MOST_BYTES) -> None:
        self._rungs: dict[str, dict[bytes, tuple[Filing[T], ...]]] = {}
        self._most_bytes, self.held_bytes = most_bytes, 0
        self._changing = threading.Lock()

    def find(self, owner: str, text: memoryview, seed: int) -> Filing[T] | None:
        rungs = self._rungs.get(owner)
        size = 1 << len(text).bit_length()
        while rungs and (size := size // 2) >= SHORTEST_BYTES:
            hasher, hashed, found = xxh3_128(text[:size], seed), size, None
            for entry in rungs.get(hasher.digest(), ()):
                if entry.size_bytes <= len(text):
                    hasher.update(text[hashed : entry.size_bytes])
                    hashed = entry.size_bytes
                    found = entry if hasher.digest() == entry.digest else found
            if found:
                found.used_s = time.monotonic()
                return found
        return None

    def keep(
        self,
        owner: str,
        prefix: memoryview,
        seed: int,
        value: T,
        cost_bytes: int,
        grown_from: Filing[T] | None = None,
    ) -> None:
        cost_bytes += _ENTRY_BYTES
        if len(prefix) < SHORTEST_BYTES or cost_bytes > self._most_bytes // 8:
            return
        rung = xxh3_128_digest(prefix[: 1 << len(prefix).bit_length() - 1], seed)
        digest = xxh3_128_digest(prefix, seed)
        new = Filing(rung, len(prefix), digest, value, cost_bytes, time.monotonic())
        # It is never waited for, since a fork could leave it locked. One entry more is no loss.
        if self._changing.acquire(blocking=False):
            try:
                there = self._rungs.setdefault(owner, {}).get(rung, ())
                others = [e for e in there if e is not grown_from and e.digest != digest]
                if len(others) >= _MOST_ON_A_RUNG:
                    others.remove(min(others, key=attrgetter("used_s")))
                self._file(owner, rung, [*others, new])
                if self.held_bytes > self._most_bytes:
                    self._make_room()
            finally:
                self._changing.release()

    def forget(self, owner: str, entry: Filing[T]) -> None:
        if self._changing.acquire(blocking=False):
            try:
                self._remove(owner, entry.rung, {entry})
            finally:
                self._changing.release()

    def _remove(self, owner: str, rung: bytes, entries: set[Filing[T]]) -> None:
        if there := self._rungs.get(owner, {}).get(rung):
            self._file(owner, rung, [other for other in there if other not in entries])

    def _file(self, owner: str, rung: bytes, entries: list[Filing[T]]) -> None:
        rungs = self._rungs[owner]
        self.held_bytes += sum(map(_cost, entries)) - sum(map(_cost, rungs.get(rung, ())))
        if entries:
            rungs[rung] = tuple(sorted(entries, key=attrgetter("size_bytes")))
        else:
            del rungs[rung]
            if not rungs:
                del self._rungs[owner]

    def _make_room(self) -> None:
        """What is idle goes, and then the oldest entries of the owners who hold the most."""
        idle_s, room = time.monotonic() - _IDLE_S, self._most_bytes * 7 // 8
        dropped = defaultdict[tuple[str, bytes], set[Filing[T]]](set)
        for _, owner, entry in sorted(self._ranked(), key=itemgetter(0)):
            if entry.used_s < idle_s or (room := room - entry.cost_bytes) < 0:
                dropped[owner, entry.rung].add(entry)
        for (owner, rung), entries in dropped.items():
            self._remove(owner, rung, entries)

    def _ranked(self) -> Iterator[tuple[int, str, Filing[T]]]:
        """Each entry with what its owner holds in it and in those used since."""
        for owner, rungs in self._rungs.items():
            held, entries = 0, [entry for rung in rungs.values() for entry in rung]
            for entry in sorted(entries, key=attrgetter("used_s"), reverse=True):
                yield (held := held + entry.cost_bytes), owner, entry


_cost: Final = attrgetter("cost_bytes")
