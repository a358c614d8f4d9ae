"""What comes from the caller after the headers: the body, and then perhaps a disconnect."""

import asyncio
from collections.abc import Callable
from typing import Any

from starlette.types import Receive


class CallerLeft(Exception):
    """The connection closed before the whole request had arrived."""


class Receiver:
    _watching: "tuple[asyncio.Future[Any], Callable[[object], None]] | None" = None

    def __init__(self, receive: Receive) -> None:
        self._receive = receive

    async def read(self) -> tuple[bytes, bool]:
        """The next part of the body, and whether there is more."""
        message = await self._receive()
        if message["type"] == "http.disconnect":
            raise CallerLeft
        return message["body"], message["more_body"]

    def on_disconnect(self, callback: Callable[[object], None]) -> None:
        """Call this once the body is read: the only message still to come is the disconnect."""
        disconnect = asyncio.ensure_future(self._receive())
        disconnect.add_done_callback(callback)
        self._watching = disconnect, callback

    def close(self) -> None:
        if self._watching:
            (disconnect, callback), self._watching = self._watching, None
            disconnect.remove_done_callback(callback)
            disconnect.cancel()
