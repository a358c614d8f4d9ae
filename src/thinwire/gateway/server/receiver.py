"""What comes from the caller after the headers: the body, and then perhaps a disconnect."""

from collections.abc import Callable

from starlette.types import Receive

from thinwire.gateway.server.connection import Connection


class CallerLeft(Exception):
    """The connection closed before the whole request had arrived."""


class Receiver:
    _on_disconnect: Callable[[], None] | None = None

    def __init__(self, receive: Receive, connection: Connection) -> None:
        self._receive, self._connection = receive, connection

    async def read(self) -> tuple[bytes, bool]:
        """The next part of the body, and whether there is more."""
        message = await self._receive()
        if message["type"] == "http.disconnect":
            raise CallerLeft
        return message["body"], message["more_body"]

    def on_disconnect(self, callback: Callable[[], None]) -> None:
        """For once the body has been read. Until then it is `read` that reports a disconnect."""
        if self._connection.transport.is_closing():
            raise CallerLeft
        self._on_disconnect = callback
        self._connection.listen(callback)

    def close(self) -> None:
        if self._on_disconnect:
            self._connection.unlisten(self._on_disconnect)
            self._on_disconnect = None
