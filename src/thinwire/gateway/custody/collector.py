"""Follows each batch to its end, and settles its hold from its results.

A batch that is made goes on a shelf in the ledger, with its hold, whose lease is then longer than
any batch. From there on no worker is special: each looks at the batches that are due, and a note
keeps the others from looking at the same time. That note only saves work. What makes a settlement
happen exactly once is the ledger, which remembers the hold's id.
"""

import asyncio
import time
from contextlib import suppress
from functools import partial, reduce
from typing import Final, Literal
from urllib.parse import quote

import msgspec

from thinwire.gateway.admit.permissions import Admitted
from thinwire.gateway.billing.bookkeeper import Bookkeeper
from thinwire.gateway.billing.memory import Memory
from thinwire.gateway.billing.meter import Meter
from thinwire.gateway.billing.settle import NO_CHARGE, Charge, cost_of
from thinwire.gateway.config.watcher import ConfigWatcher
from thinwire.gateway.custody.results import Results
from thinwire.gateway.log import log
from thinwire.gateway.observe.outcome import Happening
from thinwire.gateway.observe.recorder import Recorder
from thinwire.gateway.server.refusal import Refused, ledger_is_down
from thinwire.gateway.upstream.attempt import Answer, Unreachable
from thinwire.gateway.upstream.outgoing import lasting_headers
from thinwire.gateway.upstream.send import Sender
from thinwire.http.failures import TransportError
from thinwire.ledger import LedgerUnavailable
from thinwire.ledger.records import REMEMBER_S, Hold, LedgerNote, Settlement, Share, Spend, lapse_of
from thinwire.ledger.shelves import Shelf
from thinwire.protocol.errors import APIResponseValidationError

_RESULTS_LAST_S: Final = 29 * 86_400
_LEASE_S: Final = _RESULTS_LAST_S + 86_400
_NEW_S: Final = 10
"""A batch this young may be unknown upstream only because it has not spread yet."""
_SHORTEST_GAP_S: Final = 1
_LONGEST_GAP_S: Final = 120
_DOWNLOAD_LEASE_S: Final = 30
_PATIENCE_S: Final = 2
_MOST_AT_ONCE: Final = 4


class OpenBatch(msgspec.Struct, frozen=True):
    """One whose hold is not settled yet."""

    hold: Hold
    owner: str
    upstream: str
    headers: dict[str, str]
    version: Literal[1] = 1

    @property
    def age_s(self) -> float:
        return time.time() - self.hold.started_s


class _Status(msgspec.Struct):
    processing_status: str
    request_counts: dict[str, int] = {}


class _Unread(Exception):
    """Its results can't be had now. The text says why, for operators."""


def id_made_by(answer: Answer | None) -> str | None:
    with suppress(ValueError, RecursionError):
        if answer and answer.status == 200:
            made = msgspec.json.decode(answer.body or b"", type=dict).get("id")
            return made if isinstance(made, str) else None
    return None


class Collector:
    def __init__(
        self,
        watcher: ConfigWatcher,
        bookkeeper: Bookkeeper,
        memory: Memory,
        sender: Sender,
        recorder: Recorder,
    ) -> None:
        self._watcher, self._bookkeeper, self._ledger = watcher, bookkeeper, bookkeeper.ledger
        self._memory, self._sender, self._recorder = memory, sender, recorder
        self._shelf = Shelf(self._ledger, "batches", OpenBatch)
        self._due_s: dict[str, float] = {}
        self._faults: dict[str, str] = {}
        self._running: dict[str, asyncio.Task[bool]] = {}

    async def take_over(
        self, hold: Hold, admitted: Admitted, meter: Meter, answer: Answer | None
    ) -> Charge:
        """At the end of the request that was to make a batch, however it ended."""
        upstream = meter.leg.upstream
        if id := id_made_by(answer):
            batch = OpenBatch(hold, admitted.key.owner, upstream, lasting_headers(admitted))
            await self._bookkeeper.see_through(partial(self._shelve, id, batch))
            return NO_CHARGE
        # It may have been made all the same, but with no id we will never see its results.
        spend = lapse_of(hold) if meter.is_billable else Spend()
        await self._bookkeeper.settle(Settlement(hold, hold.model, spend, upstream=upstream))
        return Charge(cost_of(spend))

    async def tick(self) -> None:
        if self._bookkeeper.is_down:
            return
        with suppress(LedgerUnavailable):
            if await self._shelf.refresh(_SHORTEST_GAP_S):
                self._due_s = {id: self._due_s.get(id, 0) for id in self._shelf.seen}
                self._faults = {id: f for id, f in self._faults.items() if id in self._due_s}
            for id in sorted(self._due_s, key=self._due_s.__getitem__):
                if self._due_s[id] > time.monotonic() or len(self._running) >= _MOST_AT_ONCE:
                    break
                batch = self._shelf.seen[id]
                gap_s = min(max(batch.age_s / 4, _SHORTEST_GAP_S), _LONGEST_GAP_S)
                self._due_s[id] = time.monotonic() + gap_s
                is_worth_it = batch.age_s >= _SHORTEST_GAP_S
                if is_worth_it and await self._ledger.remember_first(_turn(id, gap_s * 0.9)):
                    self._start(id, batch)

    async def hurry(self, id: str) -> None:
        """Its results are being fetched, so its cost should be in the ledger by then."""
        with suppress(LedgerUnavailable):
            if batch := await self._bookkeeper.ask(self._shelf.get, id):
                await asyncio.wait([self._start(id, batch)], timeout=_PATIENCE_S)

    async def require_settled(self, id: str) -> None:
        """Before it is deleted, since its results go with it. Raises `Refused`."""
        try:
            batch = await self._bookkeeper.ask(self._shelf.get, id, insist=True)
        except LedgerUnavailable:
            raise ledger_is_down("whether this batch has been charged") from None
        if running := self._running.get(id):  # it may have asked before the batch ended
            await asyncio.wait([running])
        if batch is None or await asyncio.shield(self._start(id, batch)):
            return
        if id not in self._faults:
            message = f"Message Batch {id} is still processing. Cancel it, and let it end, first."
            raise Refused(400, "request", message)
        message = "The gateway must read this batch's results before it is deleted, and can't now."
        raise Refused(503, "upstream", message, retry=True, cause=self._faults[id])

    async def close(self) -> None:
        for task in (tasks := list(self._running.values())):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _shelve(self, id: str, batch: OpenBatch) -> None:
        await self._shelf.change(id, lambda _: batch)
        await self._ledger.prolong(batch.hold.id, _LEASE_S)
        self._bookkeeper.let_go(batch.hold)

    def _start(self, id: str, batch: OpenBatch) -> "asyncio.Task[bool]":
        if id not in self._running:
            self._running[id] = asyncio.create_task(self._collect(id, batch))
        return self._running[id]

    async def _collect(self, id: str, batch: OpenBatch) -> bool:
        """True once it is settled."""
        try:
            is_too_late = batch.age_s > _RESULTS_LAST_S
            if spent := _estimate(id, batch) if is_too_late else await self._read(id, batch):
                await self._settle(id, batch, spent)
            self._faults.pop(id, None)
            return bool(spent)
        except (_Unread, Unreachable, APIResponseValidationError, LedgerUnavailable) as error:
            if self._faults.get(id) != str(error):
                log.warning("Can't settle the batch %s yet: %s", id, error)
            self._faults[id] = str(error)
            return False
        finally:
            del self._running[id]

    async def _read(self, id: str, batch: OpenBatch) -> dict[str, Spend] | None:
        """What each model spent, or `None` if it has not ended."""
        config, path = self._watcher.current, f"/v1/messages/batches/{quote(id, safe='')}"
        if not (upstream := config.upstreams_by_name.get(batch.upstream)):
            raise _Unread(f"its upstream, {batch.upstream}, is no longer in the config")
        fetch = partial(self._sender.fetch, upstream, batch.headers, config)
        answer = await fetch(path)
        if answer.status == 404 and batch.age_s > _NEW_S:
            return _estimate(id, batch)
        try:
            status = msgspec.json.decode(answer.body or b"", type=_Status)
        except (ValueError, RecursionError):
            raise _Unread(f"the upstream answered {answer.status}, with no batch") from None
        if status.processing_status != "ended":
            return None
        results = Results(
            upstream, batch.hold.model, config.prices, config.settings.capacity.event_bytes
        )
        await self._download(id, await fetch(f"{path}/results", may_download=True), results)
        if results.succeeded < (billed := status.request_counts.get("succeeded", 0)):
            raise _Unread(f"only {results.succeeded:,} of its {billed:,} results could be read")
        await self._memory.learn_owner(results.stored_ids, upstream.name, batch.owner)
        return results.by_model or {batch.hold.model: Spend()}

    async def _download(self, id: str, answer: Answer, results: Results) -> None:
        if answer.status != 200:
            raise _Unread(f"the upstream answered {answer.status} for its results")
        answer.deadlines.end_first_byte_wait()
        answer.deadlines.limit_silence()
        renew_s = time.monotonic() + _SHORTEST_GAP_S / 2
        try:
            while chunk := await answer.response.read():
                results.feed(chunk)
                await asyncio.sleep(0)
                if time.monotonic() >= renew_s:
                    renew_s = time.monotonic() + _DOWNLOAD_LEASE_S / 3
                    await self._ledger.remember([_turn(id, _DOWNLOAD_LEASE_S)])
        except TransportError as error:
            raise _Unread(f"the download of its results broke ({error.kind})") from None
        finally:
            answer.response.close()
        results.feed(b"")

    async def _settle(self, id: str, batch: OpenBatch, spent: dict[str, Spend]) -> None:
        hold, upstream = batch.hold, batch.upstream
        first, *others = (Share(model, upstream, spend) for model, spend in spent.items())
        whole = reduce(Spend.plus, spent.values())
        await self._ledger.settle(
            Settlement(hold, first.model, whole, (), False, (), upstream, others)
        )
        self._bookkeeper.charged_scopes.update(hold.scopes)
        if await self._ledger.remember_first(LedgerNote(f"told {hold.id}", "", REMEMBER_S)):
            for model, spend in spent.items():
                happening = Happening(
                    event="batch-settled",
                    endpoint="batches",
                    key=hold.key,
                    team=hold.team or None,
                    request_id=hold.id,
                    model=model,
                    upstream=upstream,
                    cost=cost_of(spend),
                    details={"batch": id, "requests": spend.requests},
                )
                self._recorder.note(happening, self._watcher.current)
        await self._shelf.change(id, lambda _: None)


def _turn(id: str, keep_s: float) -> LedgerNote:
    return LedgerNote(f"collecting {id}", "", keep_s)


def _estimate(id: str, batch: OpenBatch) -> dict[str, Spend]:
    log.warning("The results of the batch %s are gone, so it is charged an estimate.", id)
    return {batch.hold.model: lapse_of(batch.hold)}
