"""What `messages.stream` returns: the sync and async faces of an `EventReader`."""

from collections.abc import AsyncIterator, Iterator
from typing import Any, Generic, Self, cast

from typing_extensions import TypeVar

from thinwire.client.streaming.reader import EventReader
from thinwire.http.blocking import run_blocking
from thinwire.protocol.headers import ResponseInfo
from thinwire.protocol.messages import ParsedMessage

T = TypeVar("T", default=Any)
"""The `output_format`."""
E_co = TypeVar("E_co", covariant=True, default=Any)
"""What iterating gives."""


class _Stream(Generic[T, E_co]):
    def __init__(self, reader: EventReader) -> None:
        self._reader, self._exchange = reader, reader.exchange

    @property
    def response(self) -> ResponseInfo:
        """The status and headers. A retry before the first content replaces them."""
        return self._reader.info

    @property
    def request_id(self) -> str | None:
        return self.response.request_id

    @property
    def workspace_id(self) -> str | None:
        return self.response.workspace_id

    @property
    def current_message_snapshot(self) -> ParsedMessage[T]:
        """The message as far as it has been read."""
        return cast(ParsedMessage[T], self._reader.current())


class MessageStream(_Stream[T, E_co]):
    """A streamed reply. From `Client`, iterating it gives the wire's events, pings included."""

    def __enter__(self) -> Self:
        run_blocking(self._reader.open())
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> E_co:
        if not run_blocking(self._reader.fill()):
            raise StopIteration
        return cast(E_co, self._reader.take_event())

    @property
    def text_stream(self) -> Iterator[str]:
        while run_blocking(self._reader.fill()):
            yield from self._reader.take_text()

    def get_final_message(self) -> ParsedMessage[T]:
        """Read to the end. Raises unless `message_stop` came."""
        return run_blocking(self._reader.finish())

    def get_final_text(self) -> str:
        return self.get_final_message().text

    def until_done(self) -> None:
        self.get_final_message()

    def close(self) -> None:
        self._reader.close()


class AsyncMessageStream(_Stream[T, E_co]):
    """A streamed reply. From `Client`, iterating it gives the wire's events, pings included."""

    async def __aenter__(self) -> Self:
        await self._reader.open()
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.close()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> E_co:
        if not await self._reader.fill():
            raise StopAsyncIteration
        return cast(E_co, self._reader.take_event())

    @property
    async def text_stream(self) -> AsyncIterator[str]:
        while await self._reader.fill():
            for text in self._reader.take_text():
                yield text

    async def get_final_message(self) -> ParsedMessage[T]:
        """Read to the end. Raises unless `message_stop` came."""
        return await self._reader.finish()

    async def get_final_text(self) -> str:
        return (await self.get_final_message()).text

    async def until_done(self) -> None:
        await self.get_final_message()

    async def close(self) -> None:
        self._reader.close()
