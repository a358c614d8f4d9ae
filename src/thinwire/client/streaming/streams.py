"""What `messages.stream` returns: the sync and async faces of an `EventReader`."""

from collections.abc import AsyncIterator, Iterator
from typing import Self

from thinwire.client.streaming.reader import EventReader
from thinwire.http.blocking import run_blocking
from thinwire.protocol.events import Event
from thinwire.protocol.headers import ResponseInfo
from thinwire.protocol.messages import Message


class _Stream:
    def __init__(self, reader: EventReader) -> None:
        self._reader = reader

    @property
    def response(self) -> ResponseInfo:
        """The status and headers. A retry before the first content replaces them."""
        return self._reader.info

    @property
    def request_id(self) -> str | None:
        return self.response.request_id

    @property
    def current_message_snapshot(self) -> Message:
        """The message as far as it has been read."""
        return self._reader.current()


class MessageStream(_Stream):
    """A streamed reply. Iterating it gives the wire's events, pings included."""

    def __enter__(self) -> Self:
        run_blocking(self._reader.open())
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event:
        if not run_blocking(self._reader.fill()):
            raise StopIteration
        return self._reader.take_event()

    @property
    def text_stream(self) -> Iterator[str]:
        while run_blocking(self._reader.fill()):
            yield from self._reader.take_text()

    def get_final_message(self) -> Message:
        """Read to the end. Raises unless `message_stop` came."""
        return run_blocking(self._reader.finish())

    def get_final_text(self) -> str:
        return self.get_final_message().text

    def until_done(self) -> None:
        self.get_final_message()

    def close(self) -> None:
        self._reader.close()


class AsyncMessageStream(_Stream):
    """A streamed reply. Iterating it gives the wire's events, pings included."""

    async def __aenter__(self) -> Self:
        await self._reader.open()
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.close()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        if not await self._reader.fill():
            raise StopAsyncIteration
        return self._reader.take_event()

    @property
    async def text_stream(self) -> AsyncIterator[str]:
        while await self._reader.fill():
            for text in self._reader.take_text():
                yield text

    async def get_final_message(self) -> Message:
        """Read to the end. Raises unless `message_stop` came."""
        return await self._reader.finish()

    async def get_final_text(self) -> str:
        return (await self.get_final_message()).text

    async def until_done(self) -> None:
        await self.get_final_message()

    async def close(self) -> None:
        self._reader.close()
