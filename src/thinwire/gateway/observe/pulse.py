"""Each worker posts how it is doing on a board, so that any of them can speak for them all."""

import os
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Final

import msgspec

from thinwire.gateway.billing.bookkeeper import Bookkeeper
from thinwire.gateway.observe.results import MINUTES_KEPT, UpstreamResults
from thinwire.ledger import Ledger, LedgerUnavailable

_BOARD: Final = "workers 1"
"""The number is the version of its format."""
_KEEP_S: Final = MINUTES_KEPT * 60
_SHORTEST_GAP_S, _LONGEST_GAP_S = 0.5, 5
_SILENT_S: Final = 4 * _LONGEST_GAP_S


class Vitals(msgspec.Struct, frozen=True, kw_only=True):
    open_requests: int = 0
    unsettled: int = 0
    config_problems: list[str] = []
    issuer_faults: dict[str, str] = {}
    credential_faults: dict[str, str] = {}
    open_breakers: list[str] = []
    results: dict[str, UpstreamResults] = {}


class Pulse(msgspec.Struct, frozen=True):
    worker: str
    started_s: float
    at_s: float
    has_stopped: bool
    vitals: Vitals

    @property
    def is_running(self) -> bool:
        return not self.has_stopped and time.time() - self.at_s < _SILENT_S


_decode: Final = msgspec.json.Decoder(Pulse).decode


class Pulses:
    def __init__(self, bookkeeper: Bookkeeper, vitals: Callable[[], Vitals]) -> None:
        self._bookkeeper, self._vitals, self._started_s = bookkeeper, vitals, time.time()
        self._worker = f"{socket.gethostname()}, process {os.getpid()}"
        self._entry = f"{self._worker} {self._started_s}"
        self._posted, self._posted_s, self._swept_s = b"", 0.0, time.monotonic()

    def own(self, *, has_stopped: bool = False) -> Pulse:
        """A copy, which another thread may read."""
        pulse = Pulse(self._worker, self._started_s, time.time(), has_stopped, self._vitals())
        return _decode(msgspec.json.encode(pulse))

    async def others(self, ledger: Ledger) -> list[Pulse]:
        """With those that have stopped in the last hour. It takes older ones off the board."""
        posted, oldest_s = await ledger.posts(_BOARD), time.time() - _KEEP_S
        pulses = {name: _decode(each) for name, each in posted.items() if name != self._entry}
        if old := [name for name, pulse in pulses.items() if pulse.at_s < oldest_s]:
            await ledger.post(_BOARD, dict.fromkeys(old, b""), _KEEP_S)
        return [pulse for pulse in pulses.values() if pulse.at_s >= oldest_s]

    async def tick(self) -> None:
        if (gap_s := time.monotonic() - self._posted_s) < _SHORTEST_GAP_S:
            return
        vitals = msgspec.json.encode(self._vitals())
        if vitals != self._posted or gap_s >= _LONGEST_GAP_S:
            self._posted, self._posted_s = vitals, time.monotonic()
            await self.post()

    async def post(self, *, has_stopped: bool = False) -> None:
        if self._bookkeeper.is_down:
            return
        pulse = msgspec.json.encode(self.own(has_stopped=has_stopped))
        with suppress(LedgerUnavailable):
            await self._bookkeeper.ledger.post(_BOARD, {self._entry: pulse}, _KEEP_S)
            if time.monotonic() - self._swept_s > _KEEP_S:  # in case nobody opens the console
                self._swept_s = time.monotonic()
                await self.others(self._bookkeeper.ledger)
