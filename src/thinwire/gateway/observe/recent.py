"""Takes the records of requests to the ledger in batches, and reads them back.

No request waits for its record. Those that had trouble have a list of their own, so that the many
that go well can't push them out.
"""

import json
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Final

import msgspec

from thinwire.gateway.billing.bookkeeper import Bookkeeper
from thinwire.gateway.config.schema import Recent
from thinwire.gateway.observe.record import RequestRecord
from thinwire.gateway.server.arrival import first_id_at
from thinwire.gateway.server.refusal import Refused
from thinwire.gateway.server.throttle import Throttle
from thinwire.ledger import Ledger, LedgerUnavailable
from thinwire.ledger.records import StoredRecord
from thinwire.protocol.api import JSONObject

NEWEST: Final = "~"
"""It comes after every id."""
_MOST_WAITING: Final = 10_000
_BATCH: Final = 200
_TRIM_GAP_S: Final = 2
_LONGEST_ID: Final = 200
_decode: Final = msgspec.json.Decoder(RequestRecord).decode


class RecentRequests:
    def __init__(self, bookkeeper: Bookkeeper) -> None:
        self._bookkeeper, self._trim_due_s = bookkeeper, 0.0
        self._waiting = deque[JSONObject](maxlen=_MOST_WAITING)
        self._batch: list[StoredRecord] = []
        self._strangers = Throttle(500, per_s=0.1)
        """Anyone can be refused, and must not thereby push out the records of real keys."""

    def add(self, fields: JSONObject) -> None:
        """They are those of a `RequestRecord`."""
        with suppress(Refused):
            if not fields["key"] or (fields["refusal"] and fields["status"] == 401):
                self._strangers.take(fields["key"] or "")
            self._waiting.append(fields)

    async def tick(self, settings: Recent) -> None:
        if self._bookkeeper.is_down:
            return
        if not settings.requests:
            self._waiting.clear()
        ledger, waiting = self._bookkeeper.ledger, self._waiting
        with suppress(LedgerUnavailable):
            for _ in range(bool(self._batch) + -(-len(waiting) // _BATCH)):
                count = 0 if self._batch else min(len(waiting), _BATCH)
                self._batch += [_stored(waiting.popleft()) for _ in range(count)]
                await ledger.add_records(self._batch, settings.days * 86_400)
                self._batch = []
            if time.monotonic() >= self._trim_due_s:
                self._trim_due_s = time.monotonic() + _TRIM_GAP_S
                while await ledger.trim_records(settings.requests, _oldest_id(settings)):
                    pass


def _stored(fields: JSONObject) -> StoredRecord:
    own, other = fields["id"], fields["request_id"]
    return StoredRecord(
        id=own,
        failed=fields["ending"] != "complete" or bool(fields["errors"]),
        key=_storable(fields["key"] or ""),
        other_id="" if other == own else _storable(other),
        value=_encoded({name: value for name, value in fields.items() if value}),
    )


def _encoded(fields: JSONObject) -> bytes:
    """An upstream's header may not be UTF-8, and what is stored must be."""
    try:
        return msgspec.json.encode(fields)
    except UnicodeEncodeError:
        return json.dumps(msgspec.to_builtins(fields), ensure_ascii=False).encode(errors="replace")


def _storable(text: str) -> str:
    return text[:_LONGEST_ID].encode(errors="replace").decode().replace("\n", " ")


def _oldest_id(settings: Recent) -> str:
    return first_id_at(time.time() - settings.days * 86_400)


async def find_request(ledger: Ledger, settings: Recent, id: str) -> RequestRecord | None:
    """By our id or the upstream's. What may have been copied with it is taken off."""
    if not (id := _storable(id).strip(" \t\r\"'`,.;()")):
        return None
    record = _decode(stored) if (stored := await ledger.find_record(id)) else None
    return record if record and record.id > _oldest_id(settings) else None


def why_no_record(settings: Recent) -> str:
    if not settings.requests:
        return "No records are kept, since `requests` under `[recent]` is 0."
    return (
        "No record has that id. A request has one a moment after it ends, and keeps it for "
        f"{settings.days:g} days, or until {settings.requests:,} newer ones have come. "
        "The audit log goes further back."
    )


async def recent_requests(
    ledger: Ledger, key: str | None, before: str, *, only_trouble: bool, at_once: int
) -> AsyncIterator[RequestRecord]:
    """From the newest whose id is lower than `before`, for as long as it is asked."""
    key, before = key and _storable(key), _storable(before)
    while True:
        found = [
            _decode(stored)
            for failed in ([True] if only_trouble else [True, False])
            for stored in await ledger.records(failed, key, before, at_once)
        ]
        for record in sorted(found, key=lambda each: each.id, reverse=True)[:at_once]:
            yield record
            before = record.id
        if len(found) < at_once:
            return
