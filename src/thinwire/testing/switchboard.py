"""A server that outlives its stand-ins, so that a client kept from one test reaches the next's."""

import asyncio
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Final

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from thinwire.http.serving import serve_for_good
from thinwire.simulator.endpoints import Rejection, new_id

_NOBODY: Final = Rejection(
    400, "This client was made in a test that has ended. Give this test thinwire's fixture too."
)


class _Switchboard:
    def __init__(self) -> None:
        self.app: ASGIApp | None = None
        self.calls: set[asyncio.Future[None]] = set()
        self.url = serve_for_good(self)
        self.pid = os.getpid()  # a fork does not have its thread

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_begun = False

        async def send_closing(message: Message) -> None:
            nonlocal has_begun
            has_begun = True
            # A pooled connection would be tied to the event loop of the test that opened it.
            if "headers" in message:
                message["headers"] = [*message["headers"], (b"connection", b"close")]
            await send(message)

        if self.app:
            self.calls.add(call := asyncio.ensure_future(self.app(scope, receive, send_closing)))
            call.add_done_callback(self.calls.discard)
            with suppress(asyncio.CancelledError):
                return await call
        if not has_begun:  # a refusal, since a retry would fall into the next test
            await _NOBODY.response(new_id("req"))(scope, receive, send_closing)
        return None


_boards: list[_Switchboard] = []
"""There is a second only if one block is in another."""


@contextmanager
def connected(app: ASGIApp) -> Iterator[str]:
    """Serve `app` until the block ends, and give its base URL."""
    board = next((each for each in _boards if not each.app and each.pid == os.getpid()), None)
    if board is None:
        _boards.append(board := _Switchboard())
    board.app = app
    try:
        yield board.url
    finally:
        board.app = None
        for call in board.calls.copy():
            call.get_loop().call_soon_threadsafe(call.cancel)


def urls() -> list[str]:
    return [board.url for board in _boards]


def urls_within(url: str) -> list[str]:
    """Those of the blocks that are inside the block at `url`."""
    return [board.url for board in _boards[urls().index(url) + 1 :] if board.app]
