"""Submits rows in batches, each once, and collects them.

The API has no way to make a create safe to repeat. So a batch is saved before it is sent, and its
create is never repeated. If no id comes back, because the answer was lost or the process died, the
batch is *in doubt*. It is then looked for among the account's recent batches, by its size and by a
tag in its results. Only when it is not there do its rows go back to waiting.
"""

import asyncio
import secrets
import time
from datetime import datetime
from typing import Final

from thinwire.bulk import faults
from thinwire.bulk.books import Books
from thinwire.bulk.rows import BulkRow
from thinwire.bulk.status import BulkError
from thinwire.bulk.store import Submission
from thinwire.client.call.core import Core, fetch
from thinwire.client.call.exchange import is_retryable
from thinwire.client.resources.batches import AsyncBatches
from thinwire.protocol.encoding import to_json
from thinwire.protocol.errors import (
    APIConnectionError,
    APIError,
    APIStatusError,
    ContentTooLargeError,
    NotFoundError,
    RateLimitError,
)
from thinwire.protocol.resources import MessageBatch

# Far below the API's limits, so that little is in memory and results come back in parts.
_MOST_ROWS: Final = 10_000
_MOST_BYTES: Final = 16 * 1024 * 1024
_MOST_OPEN: Final = 50
_SHORTEST_POLL_S: Final = 0.05
_LONGEST_POLL_S: Final = 60
_APPEARS_WITHIN_S: Final = 20
"""How long a batch may take to be listed, after its create was last heard of."""
_CLOCK_SKEW_S: Final = 86_400
_JSON: Final = {"extra_headers": {"content-type": "application/json"}}


class BatchSender:
    def __init__(self, core: Core, books: Books) -> None:
        self._core, self._api, self._books = core, AsyncBatches(core), books
        self._most_bytes = _MOST_BYTES
        self._last_row = 0
        """No row up to this one is waiting."""
        self._doubted_s = time.monotonic()
        self._settled: set[str] = set()
        """Batches that are known not to be one that is in doubt."""

    async def follow(self, *, submits: bool) -> None:
        """Until no batch is open and, if it `submits`, no waiting row fits under the cap."""
        store, began_s, failures = self._books.store, time.monotonic(), 0
        while True:
            wait_s = min(max((time.monotonic() - began_s) / 5, _SHORTEST_POLL_S), _LONGEST_POLL_S)
            try:
                await self._look_at_all()
                while submits and len(store.batches()) < _MOST_OPEN and (rows := self._next_rows()):
                    await self._submit(rows)
            except APIError as error:
                is_queue_full = isinstance(error, RateLimitError) and store.batches()
                failures += not is_queue_full
                if failures >= faults.TRIES or not is_retryable(error):
                    raise
                self._books.count_retry()
                wait_s = max(wait_s, faults.pause_s(error, failures))
            else:
                if not (batches := store.batches()):
                    return
                if all(batch.id for batch in batches):
                    failures = 0
                self._books.report()
            await asyncio.sleep(wait_s)

    def _next_rows(self) -> list[BulkRow]:
        rows, size_bytes, most_nanousd = list[BulkRow](), 0, 0
        for row in self._books.store.waiting(after=self._last_row):
            size_bytes += len(row.body) + len(row.id)
            most_nanousd += row.most_nanousd
            is_full = len(rows) == _MOST_ROWS or (rows and size_bytes > self._most_bytes)
            if is_full or not self._books.fits(most_nanousd):
                break
            rows.append(row)
        return rows

    async def _submit(self, rows: list[BulkRow]) -> None:
        tag = f"{rows[0].id[:47]}-{secrets.token_hex(8)}"
        most_nanousd = sum(row.most_nanousd for row in rows)
        batch = Submission(tag, rows[0].id, len(rows), most_nanousd, time.time())
        content = b'{"requests":[%b]}' % b",".join(
            b'{"custom_id":%b,"params":%b}' % (to_json(row.id if index else tag), row.body)
            for index, row in enumerate(rows)
        )
        exchange = self._core.call("POST", "/v1/messages/batches", _JSON, content)
        self._books.open_batch(batch, rows)
        try:
            made = await fetch(exchange, MessageBatch)
        except APIError as error:
            self._doubted_s = time.monotonic()
            if _made_nothing(error):
                self._books.close_batch(batch)
            if not isinstance(error, ContentTooLargeError):
                raise
            if len(rows) == 1:
                self._books.record(rows[0].id, faults.errored(error))
            else:  # a gateway or a proxy takes less than the API does
                self._most_bytes = len(content) // 2
        else:
            self._books.store.save_batch(batch._replace(id=made.get("id")), [])
            self._last_row = rows[-1].number
            self._books.report()

    async def _look_at_all(self) -> None:
        batches, unknown = self._books.store.batches(), []
        self._settled.update(batch.id for batch in batches if batch.id)
        for batch in batches:
            if not (batch_id := batch.id or await self._search_for(batch)):
                continue
            try:
                if (await self._api.retrieve(batch_id))["processing_status"] == "ended":
                    await self._collect(batch, batch_id)
            except NotFoundError:
                unknown.append(batch_id)
        if unknown and len(unknown) == len(batches):
            raise BulkError(
                f"the API does not know this job's batch {unknown[0]}; use the key and the address "
                "that made it or, to send its rows again, delete the .state file beside the results"
            )

    async def _search_for(self, batch: Submission) -> str | None:
        """Another job's batch may have the same size and ids. Tags show only once it has ended."""
        may_yet_show = time.monotonic() < self._doubted_s + _APPEARS_WITHIN_S
        async for other in self._api.list(limit=1000):
            created_s = datetime.fromisoformat(other["created_at"]).timestamp()
            if created_s < batch.created_s - _CLOCK_SKEW_S:
                break
            if other.id in self._settled or sum(other["request_counts"].values()) != batch.size:
                continue
            if other["processing_status"] != "ended":
                may_yet_show = True
            elif (tag := await self._tag_in(other.id)) == batch.tag:
                self._books.store.save_batch(batch._replace(id=other.id), [])
                return other.id
            elif tag is None:
                self._settled.add(other.id)
        if not may_yet_show:
            self._books.close_batch(batch)
            self._last_row = 0
        return None

    async def _tag_in(self, batch_id: str) -> str | None:
        """That of any batch of this job."""
        tags = {batch.tag for batch in self._books.store.batches()}
        try:
            lines = await self._api.results(batch_id)
        except NotFoundError:  # another job's, whose results are gone
            return None
        return next(iter([line.custom_id async for line in lines if line.custom_id in tags]), None)

    async def _collect(self, batch: Submission, batch_id: str) -> None:
        count = 0
        async for line in await self._api.results(batch_id):
            row_id = batch.tagged_id if line.custom_id == batch.tag else line.custom_id
            count += self._books.store.was_sent(row_id)
            if self._books.store.awaits(batch, row_id):  # an earlier try may have got this far
                if line.result.message and line.result.message.usage:  # its price depends on this
                    line.result.message.usage.setdefault("service_tier", "batch")
                self._books.record(row_id, line["result"])
        if count < batch.size:
            raise APIConnectionError(f"{batch_id} gave {count:,} of its {batch.size:,} results.")
        self._books.close_batch(batch)


def _made_nothing(error: APIError) -> bool:
    """Any other status may be a proxy's, which gave up on an API that went on."""
    if isinstance(error, APIStatusError):
        return error.status_code in (400, 401, 402, 403, 404, 413, 422, 429, 529)
    return faults.never_left(error)
