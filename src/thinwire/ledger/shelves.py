"""Entries that are kept until they are deleted, such as stored keys. A *shelf* has one kind.

Every change also writes a note, the shelf's *edition*. So a worker can keep a copy of a whole shelf
at the cost of reading that one note.
"""

import asyncio
import secrets
import time
from collections.abc import Callable
from typing import Generic, TypeVar

import msgspec

from thinwire.ledger.base import Ledger
from thinwire.ledger.errors import LedgerError
from thinwire.ledger.records import FOR_GOOD_S, LedgerNote

T = TypeVar("T")


class Shelf(Generic[T]):
    """Each entry is a `kind`, as JSON. Every method can raise `LedgerUnavailable`."""

    is_loaded = False
    _edition: str | None = None
    _asked_s = float("-inf")

    def __init__(self, ledger: Ledger, name: str, kind: type[T]) -> None:
        self._ledger, self._name, self._decode = ledger, name, msgspec.json.Decoder(kind).decode
        self._note, self._refreshing = f"edition {name}", asyncio.Lock()
        self._texts: dict[str, str] = {}
        self.seen: dict[str, T] = {}
        """As of the last `refresh`. A change replaces it with another dict."""
        self.unreadable: list[str] = []
        """What is left out of `seen`, most likely because a later release wrote it."""

    async def refresh(self, max_age_s: float = 0) -> bool:
        """True if `seen` has changed. Of those who call at once, most share an answer."""
        due_s = time.monotonic() - max_age_s
        async with self._refreshing:
            if self._asked_s > due_s:
                return False
            asked_s = time.monotonic()
            edition = (await self._ledger.recall([self._note])).get(self._note)
            if has_changed := edition != self._edition or not self.is_loaded:
                self._take(await self._ledger.entries(self._name))
            self._edition, self._asked_s, self.is_loaded = edition, asked_s, True
            return has_changed

    async def get(self, name: str) -> T | None:
        """From the ledger itself."""
        stored = (await self._ledger.entries(self._name, name)).get(name)
        return self._readable(name, stored)

    async def change(self, name: str, edit: Callable[[T | None], T | None]) -> T | None:
        """`edit` is called again if another change comes between. `None` stands for no entry."""
        while True:
            old = (await self._ledger.entries(self._name, name)).get(name)
            entry = edit(self._readable(name, old))
            new = None if entry is None else msgspec.json.encode(entry).decode()
            note = LedgerNote(self._note, secrets.token_hex(8), FOR_GOOD_S)
            if await self._ledger.swap(self._name, name, old, new, note):
                return entry

    def _readable(self, name: str, stored: str | None) -> T | None:
        try:
            return self._decode(stored) if stored else None
        except msgspec.DecodeError:
            raise LedgerError(f"A later thinwire wrote {name!r}. Upgrade this one.") from None

    def _take(self, stored: dict[str, str]) -> None:
        """Decoding is most of the cost, and most entries are as they were."""
        before, self.seen, self.unreadable = self.seen, {}, []
        for name, text in stored.items():
            try:
                is_same = name in before and self._texts[name] == text
                self.seen[name] = before[name] if is_same else self._decode(text)
            except msgspec.DecodeError:
                self.unreadable.append(name)
        self._texts = stored
