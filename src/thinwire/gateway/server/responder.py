"""The one object that writes a request's response."""

import asyncio
from collections.abc import Mapping
from typing import Final

import msgspec
from starlette.types import Send

from thinwire.gateway.server.connection import Connection
from thinwire.http.headers import RawHeaders
from thinwire.http.watchdog import Watchdog
from thinwire.protocol.errors import error_body
from thinwire.protocol.sse import PING, encode_event

_FITS_AT_ONCE_BYTES: Final = 16 * 1024
"""A caller's system takes this much, whether or not the caller reads."""
_LONGEST_POLL_S: Final = 0.1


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
    is_delivered = False
    """All of the reply has left this machine."""
    idle_s: float = 300
    """A caller that accepts nothing for this long is abandoned."""
    ping = PING
    withheld = b""
    """How the names of the upstream's headers begin that `extra_headers` take the place of."""
    _written_bytes = 0
    _unsent_bytes: int | None = None
    _is_all_written = False
    _is_stream = False
    _is_closed = False
    _ping_s: float | None = None
    _pinging: "asyncio.Future[None] | None" = None

    def __init__(self, send: Send, our_id: str, connection: Connection | None = None) -> None:
        """Make it in the task that handles the request, which `abandon` cancels."""
        self._send, self._our_id, self._task = send, our_id, asyncio.current_task()
        self._connection = connection
        self.request_id = our_id
        """The id that the caller should quote: the upstream's, once one has answered."""
        self.extra_headers: RawHeaders = []
        self.verdict_headers: RawHeaders = []
        """Both are added to whichever response is sent."""
        self._watchdog = Watchdog()

    async def answer(self, status: int, headers: RawHeaders, body: bytes) -> None:
        await self._start(status, [*headers, (b"content-length", b"%d" % len(body))])
        await self.end(body)

    async def begin(self, headers: RawHeaders, ping_s: float | None = None) -> None:
        """Begin a 200 whose body comes in parts.

        With `ping_s` the body is an event stream, and gets a ping whenever nothing has been written
        for that long.
        """
        self._ping_s, self._is_stream = ping_s, ping_s is not None
        await self._start(200, headers)
        if ping_s:
            self._watchdog.set(ping_s, self._ping)

    async def write(self, part: bytes) -> None:
        """Waits while the caller is behind, which in turn slows the reading of the upstream."""
        self._written_bytes, self._unsent_bytes = self._written_bytes + len(part), None
        self._watchdog.set(self.idle_s / 2, self._look_for_progress)
        await self._send({"type": "http.response.body", "body": part, "more_body": True})
        if self._ping_s:
            self._watchdog.set(self._ping_s, self._ping)
        else:
            self._watchdog.clear()

    async def deliver(self, last_part: bytes) -> None:
        """Write the last of the reply itself, and wait until the caller has had room for it all."""
        self._ping_s = None
        await self.write(last_part)
        self._is_all_written, pause_s = True, 0.002
        if self._written_bytes > _FITS_AT_ONCE_BYTES:
            self._watchdog.set(self.idle_s / 2, self._look_for_progress)
            while self._count_unsent():  # noqa: ASYNC110 (the kernel has no event for this)
                await asyncio.sleep(pause_s := min(2 * pause_s, _LONGEST_POLL_S))
            self._watchdog.clear()
        self.is_delivered = True

    async def end(self, last_part: bytes = b"") -> None:
        may_wait = self._task and not self.is_delivered
        if may_wait and self._written_bytes + len(last_part) > _FITS_AT_ONCE_BYTES:
            await self.deliver(last_part)
            last_part = b""
        self.close()
        if self._connection and not may_wait:
            self._connection.stop_waiting()
        await self._send({"type": "http.response.body", "body": last_part})
        self.is_delivered |= bool(may_wait)

    async def fail(
        self, status: int, message: str, headers: Mapping[str, str], error_type: str | None = None
    ) -> None:
        """Send our own error: as the whole response or, if a stream has begun, as its last event.

        A download that has begun can't carry an error. Its connection is reset, which is how the
        caller can tell. None of this waits for a caller that is behind.
        """
        self._task = None  # the request is over, so `abandon` has nothing left to cancel
        if self._connection:
            self._connection.stop_waiting()
        text = message.encode(errors="backslashreplace").decode()
        error = error_body(status, text, request_id=self.request_id)
        error["error"]["type"] = error_type or error["error"]["type"]
        if self.status is None:
            ours = {"content-type": "application/json", "request-id": self._our_id, **headers}
            raw = [(name.encode(), value.encode()) for name, value in ours.items()]
            await self.answer(status, raw, msgspec.json.encode(error))
        elif self._is_closed:
            return
        elif self._is_all_written or self._is_stream:
            await self.end(b"" if self._is_all_written else encode_event(error))
        elif self._connection:
            self._connection.reset()

    def abandon(self) -> None:
        """Nobody is listening, so cancel the request's task, and with it the upstream's work."""
        if self._task and not self._is_closed:
            self.is_abandoned = True
            # One that leaves as soon as it has the last byte may be quicker than `deliver`.
            self.is_delivered |= self._is_all_written and not self._count_unsent()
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
        if self.withheld:
            headers = [pair for pair in headers if not pair[0].lower().startswith(self.withheld)]
        self.status, headers = status, headers + self.verdict_headers + self.extra_headers
        await self._send({"type": "http.response.start", "status": status, "headers": headers})

    def _count_unsent(self) -> int:
        return self._connection.unsent_bytes() if self._connection else 0

    def _look_for_progress(self) -> None:
        before, self._unsent_bytes = self._unsent_bytes, self._count_unsent()
        if before is None or self._unsent_bytes < before:
            self._watchdog.set(self.idle_s / 2, self._look_for_progress)
        else:
            self.abandon()
            if self._connection:
                self._connection.reset()

    def _ping(self) -> None:
        if self._pinging is None or self._pinging.done():
            ping = {"type": "http.response.body", "body": self.ping, "more_body": True}
            self._pinging = asyncio.ensure_future(self._send(ping))
        if self._ping_s:
            self._watchdog.set(self._ping_s, self._ping)
