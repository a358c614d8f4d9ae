"""`client.messages`. Each method takes the API's own fields, and the `CallOptions`."""

from functools import cached_property
from typing import Any, Literal, TypeVar, overload

from thinwire.client.call.core import fetch, send_message
from thinwire.client.resources.base import Resource, blocking
from thinwire.client.resources.batches import AsyncBatches, Batches
from thinwire.client.resources.parsing import ParsedMessage, parse
from thinwire.client.streaming.reader import reader_for
from thinwire.client.streaming.streams import AsyncMessageStream, MessageStream
from thinwire.client.tools.loop import AsyncToolLoop, ToolLoop
from thinwire.http.blocking import run_blocking
from thinwire.protocol.messages import Message
from thinwire.protocol.resources import TokenCount

T = TypeVar("T")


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
        return await send_message(self._core, request)

    def stream(self, **request: Any) -> AsyncMessageStream:
        """A streamed reply, for `async with`. The request is checked now, and sent on entry."""
        return AsyncMessageStream(reader_for(self._core, request))

    async def count_tokens(self, /, **request: Any) -> TokenCount:
        """The request's input tokens. It is free, and takes no `max_tokens`."""
        exchange = self._core.post("/v1/messages/count_tokens", request, "count_tokens")
        return await fetch(exchange, TokenCount)

    async def parse(self, *, output_format: type[T], **request: Any) -> ParsedMessage[T]:
        """Ask for a dataclass, a msgspec struct or a Pydantic model: see `parsed_output`."""
        return await parse(self._core, output_format, request)

    def tool_loop(self, **options: Any) -> AsyncToolLoop:
        """A conversation in which tools are called until the model is done. `run` starts it."""
        return AsyncToolLoop(self._core, **options)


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
        return run_blocking(send_message(self._core, request))

    def stream(self, **request: Any) -> MessageStream:
        """A streamed reply, for `with`. The request is checked now, and sent on entry."""
        return MessageStream(reader_for(self._core, request))

    count_tokens = blocking(AsyncMessages.count_tokens)

    def parse(self, *, output_format: type[T], **request: Any) -> ParsedMessage[T]:
        """Ask for a dataclass, a msgspec struct or a Pydantic model: see `parsed_output`."""
        return run_blocking(parse(self._core, output_format, request))

    def tool_loop(self, **options: Any) -> ToolLoop:
        """A conversation in which tools are called until the model is done. `run` starts it."""
        return ToolLoop(self._core, **options)
