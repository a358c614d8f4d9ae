"""Sends a reply over time: pacing, and the faults that come after the request was accepted.

A reply is first laid out as beats, with no I/O: bytes to send and seconds to wait. `Playback`
then plays them, and stops as soon as the caller leaves.
"""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import Enum
from http import HTTPStatus
from typing import Final

import msgspec
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from thinwire.protocol.api import JSONObject
from thinwire.protocol.sse import PING, encode_event
from thinwire.simulator.endpoints import Received, Rejection
from thinwire.simulator.script import Cut, Error, Stall

_MAX_PADDING: Final = 16
_MAX_WRITE_BYTES: Final = 64 * 1024
_LONGEST_WAIT_S: Final = 86_400
_USUAL_MESSAGES: Final = {
    401: "invalid x-api-key",
    429: "This request would exceed your organization's rate limit.",
    500: "Internal server error",
    529: "Overloaded",
}


class _Signal(Enum):
    HEADERS = "send the headers"
    END = "end the body"


Beat = bytes | float | _Signal
_Mishap = Error | Cut | Stall | None


def refusal_of(error: Error, headers: Mapping[str, str]) -> Rejection:
    phrases = {status.value: status.phrase for status in HTTPStatus} | _USUAL_MESSAGES
    message = error.message or phrases.get(error.status, "Simulated error")
    wait = {} if error.retry_after_s is None else {"retry-after": str(error.retry_after_s)}
    return Rejection(error.status, message, {**wait, **headers}, error.error_code)


def whole_reply(
    call: Received, message: JSONObject, headers: Mapping[str, str], fault: _Mishap
) -> Response:
    body = msgspec.json.encode(message)
    beats: list[Beat] = [_Signal.HEADERS, body, _Signal.END]
    if isinstance(fault, Stall):
        beats.insert(0, fault.seconds)
    elif isinstance(fault, Cut):
        beats = [_Signal.HEADERS, body[: len(body) // 2]]
    framing = {"content-type": "application/json", "content-length": str(len(body))}
    return Playback(call, beats, {**framing, **headers})


def streamed_reply(
    call: Received,
    events: Iterable[JSONObject],
    headers: Mapping[str, str],
    fault: _Mishap,
    pace_s: float,
) -> Response:
    framing = {"content-type": "text/event-stream; charset=utf-8", "cache-control": "no-cache"}
    return Playback(call, _stream_beats(call, events, fault, pace_s), {**framing, **headers})


def _stream_beats(
    call: Received, events: Iterable[JSONObject], fault: _Mishap, pace_s: float
) -> Iterator[Beat]:
    if isinstance(fault, Stall) and fault.after_deltas is None:
        yield fault.seconds
        fault = None
    yield _Signal.HEADERS
    deltas = 0
    for count, event in enumerate(events):
        kind = event["type"]
        if fault and count and (deltas == fault.after_deltas or kind == "message_delta"):
            yield from _fault_beats(call, fault)
            if not isinstance(fault, Stall):
                return
            fault = None
        if kind == "content_block_delta":
            deltas += 1
            if pace_s:
                yield pace_s
        yield PING if kind == "ping" else encode_event(event, (count * 7 + 3) % _MAX_PADDING)
    yield _Signal.END


def _fault_beats(call: Received, fault: Error | Cut | Stall) -> Iterator[Beat]:
    match fault:
        case Error():
            yield encode_event({"type": "error"} | refusal_of(fault, {}).body(call.request_id))
            yield _Signal.END
        case Cut(abrupt=False):
            yield _Signal.END
        case Stall(seconds=left_s, ping_every_s=every_s):
            while every_s and 0 < every_s < left_s:
                yield from (every_s, PING)
                left_s -= every_s
            yield left_s


class Playback(Response):
    """If the beats stop short of `END`, the server drops the connection."""

    def __init__(self, call: Received, beats: Iterable[Beat], headers: Mapping[str, str]) -> None:
        self.status_code = 200
        self.init_headers(headers)
        self._call = call
        self._beats = beats

    def recode(self, content_type: str, convert: Callable[[bytes], bytes]) -> None:
        """Send each frame in another form."""
        self.headers["content-type"] = content_type
        self._beats = (convert(beat) if isinstance(beat, bytes) else beat for beat in self._beats)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The body has been read, so the only message still to come is the disconnect.
        caller_left = asyncio.ensure_future(receive())
        unsent = bytearray()

        async def flush(*, more: bool = True) -> None:
            if unsent or not more:
                await send({"type": "http.response.body", "body": bytes(unsent), "more_body": more})
                unsent.clear()

        try:
            for beat in self._beats:
                if beat is _Signal.HEADERS:
                    start = {"status": self.status_code, "headers": self.raw_headers}
                    await send({"type": "http.response.start", **start})
                elif beat is _Signal.END:
                    await flush(more=False)
                elif isinstance(beat, bytes):
                    unsent += beat
                    if len(unsent) >= _MAX_WRITE_BYTES:
                        await flush()
                else:
                    await flush()
                    await asyncio.wait([caller_left], timeout=min(beat, _LONGEST_WAIT_S))
                    if caller_left.done():
                        self._call.disconnected = True
                        return
            await flush()
        finally:
            caller_left.cancel()
