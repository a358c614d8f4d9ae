"""The one object that writes a request's response."""

import asyncio
from collections.abc import Mapping

import msgspec
from starlette.types import Send

from thinwire.http.headers import RawHeaders
from thinwire.http.watchdog import Watchdog
from thinwire.protocol.errors import error_body
from thinwire.protocol.sse import PING, encode_event


class Sent(msgspec.Struct, frozen=True):
    """What the caller was told."""

    status: int | None
    """`None` if no response was begun."""
    request_id: str
    is_stream: bool


class Responder:
    """Either `answer`, or `begin`, `write` and `end`. `fail` does what is still possible."""

    status: int | None = None
    """Set once the response has begun."""
    is_abandoned = False
    """The caller left, or stopped reading."""
    _is_stream = False
    _is_closed = False
    _ping_s: float | None = None
    _pinging: "asyncio.Future[None] | None" = None

    def __init__(self, send: Send, our_id: str) -> None:
        """Make it in the task that handles the request, which `abandon` cancels."""
        self._send, self._our_id, self._task = send, our_id, asyncio.current_task()
        self.request_id = our_id
        """The id that the caller should quote: the upstream's, once one has answered."""
        self.extra_headers: RawHeaders = []
        """Added to whichever response is sent."""
        self._watchdog = Watchdog()

    async def answer(self, status: int, headers: RawHeaders, body: bytes) -> None:
        await self._start(status, [*headers, (b"content-length", b"%d" % len(body))])
        await self.end(body)

    async def begin(self, headers: RawHeaders, idle_s: float, ping_s: float | None = None) -> None:
        """Begin a 200 whose body comes in parts.

        A caller that takes `idle_s` to accept one part is abandoned. With `ping_s` the body is an
        event stream, and gets a ping whenever nothing has been written for that long.
        """
        self._idle_s, self._ping_s, self._is_stream = idle_s, ping_s, ping_s is not None
        await self._start(200, headers)
        if ping_s:
            self._watchdog.set(ping_s, self._ping)

    async def write(self, part: bytes) -> None:
        """Waits while the caller is behind, which in turn slows the reading of the upstream."""
        self._watchdog.set(self._idle_s, self.abandon)
        await self._send({"type": "http.response.body", "body": part, "more_body": True})
        if self._ping_s:
            self._watchdog.set(self._ping_s, self._ping)
        else:
            self._watchdog.clear()

    def stop_pings(self) -> None:
        self._ping_s = None
        self._watchdog.clear()

    async def end(self, last_part: bytes = b"") -> None:
        self.close()
        await self._send({"type": "http.response.body", "body": last_part})

    async def fail(self, status: int, message: str, headers: Mapping[str, str]) -> None:
        """Send our own error: as the whole response or, if a stream has begun, as its last event.

        A download that has begun can't carry an error. It is left unfinished, and the server then
        drops the connection, which is how the caller can tell.
        """
        self._task = None  # the request is over, so `abandon` has nothing left to cancel
        text = message.encode(errors="backslashreplace").decode()
        error = error_body(status, text, request_id=self.request_id)
        if self.status is None:
            ours = {"content-type": "application/json", "request-id": self._our_id, **headers}
            raw = [(name.encode(), value.encode()) for name, value in ours.items()]
            await self.answer(status, raw, msgspec.json.encode(error))
        elif self._is_stream and not self._is_closed:
            await self.end(encode_event(error))

    def abandon(self) -> None:
        """Nobody is listening, so cancel the request's task, and with it the upstream's work."""
        if self._task and not self._is_closed:
            self.is_abandoned = True
            self.close()
            self._task.cancel()

    @property
    def sent(self) -> Sent:
        return Sent(self.status, self.request_id, self._is_stream)

    def close(self) -> None:
        """Stop the pings, and make `abandon` do nothing."""
        self._is_closed = True
        self._watchdog.close()
        if self._pinging:
            self._pinging.cancel()

    async def _start(self, status: int, headers: RawHeaders) -> None:
        self.status, headers = status, headers + self.extra_headers
        await self._send({"type": "http.response.start", "status": status, "headers": headers})

    def _ping(self) -> None:
        if self._pinging is None or self._pinging.done():
            ping = {"type": "http.response.body", "body": PING, "more_body": True}
            self._pinging = asyncio.ensure_future(self._send(ping))
        if self._ping_s:
            self._watchdog.set(self._ping_s, self._ping)
