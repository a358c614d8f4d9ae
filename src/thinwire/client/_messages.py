"""`client.messages`. Each method takes the API's own fields, and the `CallOptions`."""

from functools import cached_property
from typing import Any, Final, Literal, overload

from thinwire.client._batches import AsyncBatches, Batches
from thinwire.client._core import Core, fetch
from thinwire.client._reader import EventReader
from thinwire.client._resource import Resource, blocking
from thinwire.client._streams import AsyncMessageStream, MessageStream
from thinwire.client._transport import run_blocking
from thinwire.protocol.api import JSONObject
from thinwire.protocol.messages import Message
from thinwire.protocol.resources import TokenCount

_PATH: Final = "/v1/messages"


def _reader(core: Core, request: JSONObject) -> EventReader:
    return EventReader(core.post(_PATH, request | {"stream": True}, "messages"))


class AsyncMessages(Resource):
    @cached_property
    def batches(self) -> AsyncBatches:
        return AsyncBatches(self._core)

    @overload
    async def create(self, *, stream: Literal[False] = False, **request: Any) -> Message: ...
    @overload
    async def create(self, *, stream: Literal[True], **request: Any) -> AsyncMessageStream: ...
    @overload
    async def create(self, *, stream: bool, **request: Any) -> Message | AsyncMessageStream: ...
    async def create(self, **request: Any) -> Message | AsyncMessageStream:
        """Send a request. With `stream=True`, give its stream, already open."""
        if request.get("stream"):
            return await self.stream(**request).__aenter__()
        return await fetch(self._core.post(_PATH, request, "messages"), Message)

    def stream(self, **request: Any) -> AsyncMessageStream:
        """A streamed reply, for `async with`. The request is checked now, and sent on entry."""
        return AsyncMessageStream(_reader(self._core, request))

    async def count_tokens(self, /, **request: Any) -> TokenCount:
        """The request's input tokens. It is free, and takes no `max_tokens`."""
        exchange = self._core.post(f"{_PATH}/count_tokens", request, "count_tokens")
        return await fetch(exchange, TokenCount)


class Messages(Resource):
    @cached_property
    def batches(self) -> Batches:
        return Batches(self._core)

    @overload
    def create(self, *, stream: Literal[False] = False, **request: Any) -> Message: ...
    @overload
    def create(self, *, stream: Literal[True], **request: Any) -> MessageStream: ...
    @overload
    def create(self, *, stream: bool, **request: Any) -> Message | MessageStream: ...
    def create(self, **request: Any) -> Message | MessageStream:
        """Send a request. With `stream=True`, give its stream, already open."""
        if request.get("stream"):
            return self.stream(**request).__enter__()
        return run_blocking(fetch(self._core.post(_PATH, request, "messages"), Message))

    def stream(self, **request: Any) -> MessageStream:
        """A streamed reply, for `with`. The request is checked now, and sent on entry."""
        return MessageStream(_reader(self._core, request))

    count_tokens = blocking(AsyncMessages.count_tokens)
