"""`client.messages.batches`."""

from collections import deque
from typing import Any, Final, Self, Unpack

from thinwire.client.call.core import Core, fetch, json_object, segment
from thinwire.client.call.options import CallOptions
from thinwire.client.resources.base import Resource, blocking
from thinwire.client.resources.paging import AsyncPage, Page
from thinwire.http.blocking import run_blocking
from thinwire.protocol.errors import APIResponseValidationError
from thinwire.protocol.resources import BatchResult, Deleted, MessageBatch
from thinwire.protocol.sse import MAX_EVENT_BYTES

_PATH: Final = "/v1/messages/batches"


class _Results:
    """A batch's results, read as they arrive: the whole can be larger than memory."""

    def __init__(self, core: Core, batch_id: str, options: CallOptions) -> None:
        # Not the batch's `results_url`: the key goes nowhere but to `base_url`.
        self._exchange = core.call("GET", f"{_PATH}/{segment(batch_id)}/results", options)
        self._lines: deque[bytearray] = deque()
        self._rest = bytearray()
        self._ended = False

    async def open(self) -> Self:
        self.response = await self._exchange.open()
        return self

    async def _next(self) -> BatchResult | None:
        try:
            while not self._lines and not self._ended:
                self._take_in(await self._exchange.read())
            if self._lines:
                return BatchResult(json_object(self._lines.popleft()))
        except BaseException as error:
            self._exchange.end(None, error)
            raise
        self._exchange.end(None, None)
        return None

    def _take_in(self, chunk: bytes) -> None:
        self._ended = not chunk
        self._rest += chunk or b"\n"
        if self._ended or b"\n" in chunk:
            *lines, self._rest = self._rest.split(b"\n")
            self._lines.extend(line for line in lines if line.strip())
        elif len(self._rest) > MAX_EVENT_BYTES:
            raise APIResponseValidationError(f"A result is over {MAX_EVENT_BYTES} bytes.")


class BatchResults(_Results):
    def __iter__(self) -> Self:
        return self

    def __next__(self) -> BatchResult:
        if (result := run_blocking(self._next())) is None:
            raise StopIteration
        return result


class AsyncBatchResults(_Results):
    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> BatchResult:
        if (result := await self._next()) is None:
            raise StopAsyncIteration
        return result


class AsyncBatches(Resource):
    async def create(self, /, **request: Any) -> MessageBatch:
        """Takes `requests`, a list of `{"custom_id": ..., "params": ...}`."""
        return await fetch(self._core.post(_PATH, request, "batch"), MessageBatch)

    async def retrieve(self, message_batch_id: str, **options: Unpack[CallOptions]) -> MessageBatch:
        path = f"{_PATH}/{segment(message_batch_id)}"
        return await fetch(self._core.call("GET", path, options), MessageBatch)

    async def cancel(self, message_batch_id: str, **options: Unpack[CallOptions]) -> MessageBatch:
        path = f"{_PATH}/{segment(message_batch_id)}/cancel"
        return await fetch(self._core.call("POST", path, options), MessageBatch)

    async def delete(self, message_batch_id: str, **options: Unpack[CallOptions]) -> Deleted:
        path = f"{_PATH}/{segment(message_batch_id)}"
        return await fetch(self._core.call("DELETE", path, options), Deleted)

    async def results(
        self, message_batch_id: str, **options: Unpack[CallOptions]
    ) -> AsyncBatchResults:
        """The results of a batch that has ended, in no order: match them by `custom_id`."""
        return await AsyncBatchResults(self._core, message_batch_id, options).open()

    def list(self, **query: Any) -> AsyncPage[MessageBatch]:
        """Takes `limit`, `after_id` and `before_id`."""
        return AsyncPage(self._core, _PATH, MessageBatch, query)


class Batches(Resource):
    create = blocking(AsyncBatches.create)
    retrieve = blocking(AsyncBatches.retrieve)
    cancel = blocking(AsyncBatches.cancel)
    delete = blocking(AsyncBatches.delete)

    def results(self, message_batch_id: str, **options: Unpack[CallOptions]) -> BatchResults:
        """The results of a batch that has ended, in no order: match them by `custom_id`."""
        return run_blocking(BatchResults(self._core, message_batch_id, options).open())

    def list(self, **query: Any) -> Page[MessageBatch]:
        """Takes `limit`, `after_id` and `before_id`."""
        return run_blocking(Page(self._core, _PATH, MessageBatch, query).load())
