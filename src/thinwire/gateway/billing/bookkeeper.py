"""This process's dealings with the ledger: it renews our leases, and sees each settlement through.

The ledger remembers each settled id, so that a repeated call can't count twice, until we *confirm*
that it may forget. We confirm an id only if every call about it had a clear answer. A call that
timed out could still arrive later, and must then find the id remembered.
"""

import asyncio
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Final

from thinwire.gateway.log import log
from thinwire.ledger import Ledger, LedgerUnavailable
from thinwire.ledger.limits import Cap, Shortfall, settlement_of
from thinwire.ledger.records import Hold, Settlement, Spend

MAX_UNSETTLED: Final = 200_000
_LONGEST_UPKEEP_GAP_S: Final = 1.0
_RETRY_BATCH: Final = 64


class Bookkeeper:
    def __init__(self, ledger: Ledger, lease_s: float) -> None:
        self.ledger = ledger
        self.is_down = False
        self.unsettled: deque[Settlement] = deque(maxlen=MAX_UNSETTLED)
        self._upkeep_gap_s = min(lease_s / 4, _LONGEST_UPKEEP_GAP_S)
        self._upkeep_due_s = 0.0
        self._open: dict[str, bool] = {}
        """Our open holds: true if the ledger granted it, and false if it went unheld."""
        self._confirmed: list[str] = []

    async def reserve(self, hold: Hold, caps: Sequence[Cap]) -> Hold | Shortfall:
        try:
            result = await self.ledger.reserve(hold, caps)
        except LedgerUnavailable as error:
            self._lost(error)
            raise
        if isinstance(result, Hold):
            self._open[hold.id] = True
        return result

    def go_unheld(self, hold: Hold) -> None:
        """Let a request through although the ledger is down. It is still settled, later."""
        self._open[hold.id] = False

    def give_up(self, hold: Hold, caps: Sequence[Cap]) -> None:
        """Free a hold that the ledger may or may not have taken."""
        self._retry_later(settlement_of(hold, caps, hold.model, Spend()))

    async def settle(self, settlement: Settlement) -> None:
        was_granted = self._open.pop(settlement.hold.id)
        if self.is_down:
            self._retry_later(settlement)
            return
        try:
            await self.ledger.settle(settlement)
        except LedgerUnavailable as error:
            self._lost(error)
            self._retry_later(settlement)
        except asyncio.CancelledError:
            self._retry_later(settlement)
            raise
        else:
            if was_granted:
                self._confirmed.append(settlement.hold.id)

    async def upkeep(self) -> None:
        """Call this often: it does nothing until something is due."""
        if not (self.unsettled or self.is_down or time.monotonic() >= self._upkeep_due_s):
            return
        try:
            # Settle first, or a hold that waited out an outage would lapse for no reason.
            await self._retry()
            confirmed, self._confirmed = self._confirmed, []
            lapsed = await self.ledger.maintain(list(self._open), confirmed)
        except LedgerUnavailable as error:
            self._lost(error)
            return
        self._upkeep_due_s = time.monotonic() + self._upkeep_gap_s
        if lapsed:
            log.warning("%d holds lapsed, and were charged their estimated input.", lapsed)
        if self.is_down:
            self.is_down = False
            log.warning("The ledger is back.")

    async def close(self) -> None:
        self._upkeep_due_s = 0
        await self.upkeep()
        if self.unsettled:
            log.error("%d settlements are lost. Their holds will lapse.", len(self.unsettled))
        with suppress(LedgerUnavailable):
            await self.ledger.close()

    async def _retry(self) -> None:
        deadline_s = time.monotonic() + self._upkeep_gap_s  # the leases need renewing too
        while self.unsettled and time.monotonic() < deadline_s:
            batch = [self.unsettled[n] for n in range(min(len(self.unsettled), _RETRY_BATCH))]
            outcomes = await asyncio.gather(*map(self.ledger.settle, batch), return_exceptions=True)
            if failure := next(filter(None, outcomes), None):
                raise failure
            for settlement in batch:
                if self.unsettled and self.unsettled[0] is settlement:
                    self.unsettled.popleft()

    def _retry_later(self, settlement: Settlement) -> None:
        if len(self.unsettled) == MAX_UNSETTLED:
            log.error("Too many settlements await the ledger, so the oldest is lost.")
        self.unsettled.append(settlement)

    def _lost(self, error: LedgerUnavailable) -> None:
        if not self.is_down:
            self.is_down = True
            log.error("%s Settlements will be retried.", error)
