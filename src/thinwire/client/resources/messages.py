"""`client.messages`. Each method takes the API's own fields, and the `CallOptions`."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Literal, Unpack, cast, overload

from typing_extensions import TypeVar

from thinwire.client.call.core import Core, fetch, send_message
from thinwire.client.outputs import read_output, with_format
from thinwire.client.resources.base import Resource
from thinwire.client.resources.signatures import arguments, named
from thinwire.client.resources.twins import blocking
from thinwire.client.streaming.reader import EventReader
from thinwire.client.streaming.streams import AsyncMessageStream, MessageStream
from thinwire.http.blocking import run_blocking
from thinwire.protocol.events import WireEvent
from thinwire.protocol.messages import Message, ParsedMessage
from thinwire.protocol.sentinels import Omit
from thinwire.protocol.usage import MessageTokensCount

if TYPE_CHECKING:
    from collections.abc import Awaitable
    from contextlib import AbstractAsyncContextManager as AsyncContext
    from contextlib import AbstractContextManager as Context

    from thinwire.client.resources.batches import AsyncBatches, Batches
    from thinwire.client.resources.raw import APIResponse, AsyncAPIResponse
    from thinwire.client.tools.loop import AsyncToolLoop, ToolLoop

T = TypeVar("T", default=None)
S = TypeVar("S", default=Any)
"""What `create(stream=True)` gives."""


async def _parse(core: Core, kind: Any, request: Mapping[str, Any]) -> ParsedMessage[Any]:
    exchange = core.post("/v1/messages", with_format(request, kind), "messages")
    message: ParsedMessage[Any] = await fetch(exchange, ParsedMessage)
    message.parsed_output = read_output(message, kind)
    return message


class AsyncMessages(Resource, Generic[S]):
    if TYPE_CHECKING:
        with_raw_response: arguments.RawMessages[
            Awaitable[AsyncAPIResponse[Message]], Awaitable[AsyncAPIResponse[S]]
        ]
        with_streaming_response: arguments.RawMessages[
            AsyncContext[AsyncAPIResponse[Message]], AsyncContext[AsyncAPIResponse[S]]
        ]

    def _raw_stream(self, request: Mapping[str, Any]) -> AsyncMessageStream:
        return AsyncMessageStream(EventReader(self._core, request))

    @cached_property
    def batches(self) -> AsyncBatches:
        from thinwire.client.resources.batches import AsyncBatches

        return AsyncBatches(self._core)

    @overload
    async def create(
        self,
        *,
        stream: Literal[False] | Omit = ...,
        **request: Unpack[arguments.MessageArguments],
    ) -> Message: ...
    @overload
    async def create(
        self, *, stream: Literal[True], **request: Unpack[arguments.MessageArguments]
    ) -> S: ...
    @overload
    async def create(
        self, *, stream: bool, **request: Unpack[arguments.MessageArguments]
    ) -> Message | S: ...
    @named
    async def create(self, **request: Unpack[arguments.CreateArguments]) -> Message | S:
        """Send a request. With `stream=True`, give its stream, already open."""
        if request.get("stream"):
            return cast(S, await self._raw_stream(request).__aenter__())
        return await send_message(self._core, request)

    @named
    def stream(
        self,
        *,
        output_format: type[T] | Omit | None = None,
        **request: Unpack[arguments.MessageArguments],
    ) -> AsyncMessageStream[T, WireEvent]:
        """A streamed reply, for `async with`. The request is checked now, and sent on entry."""
        return AsyncMessageStream(
            EventReader(self._core, {**request, "output_format": output_format})
        )

    @named
    async def count_tokens(
        self, /, **request: Unpack[arguments.CountArguments]
    ) -> MessageTokensCount:
        """The request's input tokens. It is free, and takes no `max_tokens`."""
        exchange = self._core.post("/v1/messages/count_tokens", request, "count_tokens")
        return await fetch(exchange, MessageTokensCount)

    @named
    async def parse(
        self, *, output_format: type[T], **request: Unpack[arguments.MessageArguments]
    ) -> ParsedMessage[T]:
        """Ask for a dataclass, a msgspec struct or a Pydantic model: see `parsed_output`."""
        return await _parse(self._core, output_format, request)

    @named
    def tool_loop(self, **options: Unpack[arguments.LoopArguments]) -> AsyncToolLoop:
        """A conversation in which tools are called until the model is done. `run` starts it."""
        from thinwire.client.tools.loop import AsyncToolLoop

        return AsyncToolLoop(self._core, **options)


class Messages(Resource, Generic[S]):
    if TYPE_CHECKING:
        with_raw_response: arguments.RawMessages[APIResponse[Message], APIResponse[S]]
        with_streaming_response: arguments.RawMessages[
            Context[APIResponse[Message]], Context[APIResponse[S]]
        ]

    def _raw_stream(self, request: Mapping[str, Any]) -> MessageStream:
        return MessageStream(EventReader(self._core, request))

    @cached_property
    def batches(self) -> Batches:
        from thinwire.client.resources.batches import Batches

        return Batches(self._core)

    @overload
    def create(
        self,
        *,
        stream: Literal[False] | Omit = ...,
        **request: Unpack[arguments.MessageArguments],
    ) -> Message: ...
    @overload
    def create(
        self, *, stream: Literal[True], **request: Unpack[arguments.MessageArguments]
    ) -> S: ...
    @overload
    def create(
        self, *, stream: bool, **request: Unpack[arguments.MessageArguments]
    ) -> Message | S: ...
    @named
    def create(self, **request: Unpack[arguments.CreateArguments]) -> Message | S:
        """Send a request. With `stream=True`, give its stream, already open."""
        if request.get("stream"):
            return cast(S, self._raw_stream(request).__enter__())
        return run_blocking(send_message(self._core, request))

    @named
    def stream(
        self,
        *,
        output_format: type[T] | Omit | None = None,
        **request: Unpack[arguments.MessageArguments],
    ) -> MessageStream[T, WireEvent]:
        """A streamed reply, for `with`. The request is checked now, and sent on entry."""
        return MessageStream(EventReader(self._core, {**request, "output_format": output_format}))

    count_tokens = blocking(AsyncMessages.count_tokens)

    @named
    def parse(
        self, *, output_format: type[T], **request: Unpack[arguments.MessageArguments]
    ) -> ParsedMessage[T]:
        """Ask for a dataclass, a msgspec struct or a Pydantic model: see `parsed_output`."""
        return run_blocking(_parse(self._core, output_format, request))

    @named
    def tool_loop(self, **options: Unpack[arguments.LoopArguments]) -> ToolLoop:
        """A conversation in which tools are called until the model is done. `run` starts it."""
        from thinwire.client.tools.loop import ToolLoop

        return ToolLoop(self._core, **options)
