"""`client.messages`. Each method takes the API's own fields, and the `CallOptions`."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal, TypeVar, Unpack, overload

from thinwire.client.call.core import fetch, send_message
from thinwire.client.resources.base import Resource
from thinwire.client.resources.batches import AsyncBatches, Batches
from thinwire.client.resources.parsing import ParsedMessage, parse
from thinwire.client.resources.signatures import arguments, named
from thinwire.client.resources.twins import blocking
from thinwire.client.streaming.reader import EventReader, reader_for
from thinwire.client.streaming.streams import AsyncMessageStream, MessageStream
from thinwire.client.tools.loop import AsyncToolLoop, ToolLoop
from thinwire.http.blocking import run_blocking
from thinwire.protocol.events import WireEvent
from thinwire.protocol.messages import Message
from thinwire.protocol.resources import MessageTokensCount
from thinwire.protocol.sentinels import Omit

T = TypeVar("T")


class _Messages(Resource):
    def _reader(self, request: Mapping[str, Any]) -> EventReader:
        return reader_for(self._core, request)


class AsyncMessages(_Messages):
    @cached_property
    def batches(self) -> AsyncBatches:
        return AsyncBatches(self._core)

    @overload
    async def create(
        self,
        *,
        stream: Literal[False] | Omit = ...,
        **request: "Unpack[arguments.MessageArguments]",
    ) -> Message: ...
    @overload
    async def create(
        self, *, stream: Literal[True], **request: "Unpack[arguments.MessageArguments]"
    ) -> AsyncMessageStream[None, WireEvent]: ...
    @overload
    async def create(
        self, *, stream: bool, **request: "Unpack[arguments.MessageArguments]"
    ) -> Message | AsyncMessageStream[None, WireEvent]: ...
    @named
    async def create(
        self, **request: "Unpack[arguments.CreateArguments]"
    ) -> Message | AsyncMessageStream[None, WireEvent]:
        """Send a request. With `stream=True`, give its stream, already open."""
        if request.get("stream"):
            return await AsyncMessageStream[None, WireEvent](self._reader(request)).__aenter__()
        return await send_message(self._core, request)

    @named
    def stream(
        self, **request: "Unpack[arguments.MessageArguments]"
    ) -> AsyncMessageStream[None, WireEvent]:
        """A streamed reply, for `async with`. The request is checked now, and sent on entry."""
        return AsyncMessageStream(self._reader(request))

    @named
    async def count_tokens(
        self, /, **request: "Unpack[arguments.CountArguments]"
    ) -> MessageTokensCount:
        """The request's input tokens. It is free, and takes no `max_tokens`."""
        exchange = self._core.post("/v1/messages/count_tokens", request, "count_tokens")
        return await fetch(exchange, MessageTokensCount)

    @named
    async def parse(
        self, *, output_format: type[T], **request: "Unpack[arguments.MessageArguments]"
    ) -> ParsedMessage[T]:
        """Ask for a dataclass, a msgspec struct or a Pydantic model: see `parsed_output`."""
        return await parse(self._core, output_format, dict(request))

    def tool_loop(self, **options: Any) -> AsyncToolLoop:
        """A conversation in which tools are called until the model is done. `run` starts it."""
        return AsyncToolLoop(self._core, **options)


class Messages(_Messages):
    @cached_property
    def batches(self) -> Batches:
        return Batches(self._core)

    @overload
    def create(
        self,
        *,
        stream: Literal[False] | Omit = ...,
        **request: "Unpack[arguments.MessageArguments]",
    ) -> Message: ...
    @overload
    def create(
        self, *, stream: Literal[True], **request: "Unpack[arguments.MessageArguments]"
    ) -> MessageStream[None, WireEvent]: ...
    @overload
    def create(
        self, *, stream: bool, **request: "Unpack[arguments.MessageArguments]"
    ) -> Message | MessageStream[None, WireEvent]: ...
    @named
    def create(
        self, **request: "Unpack[arguments.CreateArguments]"
    ) -> Message | MessageStream[None, WireEvent]:
        """Send a request. With `stream=True`, give its stream, already open."""
        if request.get("stream"):
            return MessageStream[None, WireEvent](self._reader(request)).__enter__()
        return run_blocking(send_message(self._core, request))

    @named
    def stream(
        self, **request: "Unpack[arguments.MessageArguments]"
    ) -> MessageStream[None, WireEvent]:
        """A streamed reply, for `with`. The request is checked now, and sent on entry."""
        return MessageStream(self._reader(request))

    count_tokens = blocking(AsyncMessages.count_tokens)

    @named
    def parse(
        self, *, output_format: type[T], **request: "Unpack[arguments.MessageArguments]"
    ) -> ParsedMessage[T]:
        """Ask for a dataclass, a msgspec struct or a Pydantic model: see `parsed_output`."""
        return run_blocking(parse(self._core, output_format, dict(request)))

    def tool_loop(self, **options: Any) -> ToolLoop:
        """A conversation in which tools are called until the model is done. `run` starts it."""
        return ToolLoop(self._core, **options)
