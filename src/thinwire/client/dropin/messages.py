"""The `messages` of `Anthropic`, where they differ from those of `Client`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, Unpack, overload

from typing_extensions import TypeVar

from thinwire.client.dropin.leaving import LeavesOut
from thinwire.client.dropin.output import parse
from thinwire.client.dropin.reader import HelperReader, RawReader
from thinwire.client.dropin.streaming import AsyncStream, Stream
from thinwire.client.outputs import take_format
from thinwire.client.resources.messages import AsyncMessages, Messages
from thinwire.client.resources.signatures import arguments, named
from thinwire.client.streaming.streams import AsyncMessageStream, MessageStream
from thinwire.http.blocking import run_blocking
from thinwire.protocol.events import RawMessageStreamEvent
from thinwire.protocol.helper_events import MessageStreamEvent
from thinwire.protocol.messages import ParsedMessage
from thinwire.protocol.sentinels import Omit
from thinwire.protocol.usage import MessageTokensCount

if TYPE_CHECKING:
    from thinwire.client.dropin.runner import BetaAsyncToolRunner, BetaToolRunner

T = TypeVar("T", default=None)


class SdkMessages(LeavesOut, Messages[Stream[RawMessageStreamEvent]]):
    def _raw_stream(self, request: Mapping[str, Any]) -> MessageStream:
        return Stream(RawReader(self._core, request))

    @named
    def stream(  # type: ignore[override]
        self,
        *,
        output_format: type[T] | Omit | None = None,
        **request: Unpack[arguments.MessageArguments],
    ) -> MessageStream[T, MessageStreamEvent]:
        """A streamed reply, for `with`. Each delta is followed by an event such as `text`."""
        return MessageStream(HelperReader(self._core, {**request, "output_format": output_format}))

    @named
    def parse(
        self,
        *,
        output_format: type[T] | Omit | None = None,
        **request: Unpack[arguments.MessageArguments],
    ) -> ParsedMessage[T]:
        """Ask for a Pydantic model, a dataclass or a msgspec struct: see `parsed_output`."""
        return run_blocking(parse(self._core, {**request, "output_format": output_format}))

    @named
    def count_tokens(
        self,
        /,
        *,
        output_format: type | Omit | None = None,
        **request: Unpack[arguments.CountArguments],
    ) -> MessageTokensCount:
        """The request's input tokens. It is free, and takes no `max_tokens`."""
        return super().count_tokens(**take_format({**request, "output_format": output_format})[0])

    @overload
    def tool_runner(
        self,
        *,
        stream: Literal[False] | Omit = ...,
        output_format: type[T] | None = None,
        **request: Unpack[arguments.RunnerArguments],
    ) -> BetaToolRunner[T]: ...
    @overload
    def tool_runner(
        self,
        *,
        stream: Literal[True],
        output_format: type[T] | None = None,
        **request: Unpack[arguments.RunnerArguments],
    ) -> BetaToolRunner[T, MessageStream[T, MessageStreamEvent]]: ...
    @overload
    def tool_runner(
        self,
        *,
        stream: bool,
        output_format: type[T] | None = None,
        **request: Unpack[arguments.RunnerArguments],
    ) -> BetaToolRunner[T, Any]: ...
    @named
    def tool_runner(
        self,
        *,
        stream: bool | Omit = False,
        output_format: Any = None,
        **request: Unpack[arguments.RunnerArguments],
    ) -> BetaToolRunner[Any, Any]:
        """Calls the model and its tools in turn. Iterate its replies, or call `until_done`."""
        from thinwire.client.dropin.runner import BetaToolRunner

        return BetaToolRunner(
            self._core, {**request, "stream": stream, "output_format": output_format}
        )


class AsyncSdkMessages(LeavesOut, AsyncMessages[AsyncStream[RawMessageStreamEvent]]):
    def _raw_stream(self, request: Mapping[str, Any]) -> AsyncMessageStream:
        return AsyncStream(RawReader(self._core, request))

    @named
    def stream(  # type: ignore[override]
        self,
        *,
        output_format: type[T] | Omit | None = None,
        **request: Unpack[arguments.MessageArguments],
    ) -> AsyncMessageStream[T, MessageStreamEvent]:
        """A streamed reply, for `async with`. Each delta is followed by an event such as `text`."""
        return AsyncMessageStream(
            HelperReader(self._core, {**request, "output_format": output_format})
        )

    @named
    async def parse(
        self,
        *,
        output_format: type[T] | Omit | None = None,
        **request: Unpack[arguments.MessageArguments],
    ) -> ParsedMessage[T]:
        """Ask for a Pydantic model, a dataclass or a msgspec struct: see `parsed_output`."""
        return await parse(self._core, {**request, "output_format": output_format})

    @named
    async def count_tokens(
        self,
        /,
        *,
        output_format: type | Omit | None = None,
        **request: Unpack[arguments.CountArguments],
    ) -> MessageTokensCount:
        """The request's input tokens. It is free, and takes no `max_tokens`."""
        return await super().count_tokens(
            **take_format({**request, "output_format": output_format})[0]
        )

    @overload
    def tool_runner(
        self,
        *,
        stream: Literal[False] | Omit = ...,
        output_format: type[T] | None = None,
        **request: Unpack[arguments.RunnerArguments],
    ) -> BetaAsyncToolRunner[T]: ...
    @overload
    def tool_runner(
        self,
        *,
        stream: Literal[True],
        output_format: type[T] | None = None,
        **request: Unpack[arguments.RunnerArguments],
    ) -> BetaAsyncToolRunner[T, AsyncMessageStream[T, MessageStreamEvent]]: ...
    @overload
    def tool_runner(
        self,
        *,
        stream: bool,
        output_format: type[T] | None = None,
        **request: Unpack[arguments.RunnerArguments],
    ) -> BetaAsyncToolRunner[T, Any]: ...
    @named
    def tool_runner(
        self,
        *,
        stream: bool | Omit = False,
        output_format: Any = None,
        **request: Unpack[arguments.RunnerArguments],
    ) -> BetaAsyncToolRunner[Any, Any]:
        """Calls the model and its tools in turn. Iterate its replies, or call `until_done`."""
        from thinwire.client.dropin.runner import BetaAsyncToolRunner

        return BetaAsyncToolRunner(
            self._core, {**request, "stream": stream, "output_format": output_format}
        )
