"""Relay: pass the answer on as it comes, in whole frames, with not a byte changed.

Waiting on `send` before each read is the back-pressure. A reply is settled just before its last
bytes go out, so whatever a caller has received whole is already in the ledger.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Final

from thinwire.gateway.server.responder import Call
from thinwire.gateway.upstream import model_list
from thinwire.gateway.upstream.outgoing import relayed_headers
from thinwire.gateway.upstream.send import Answer, Unreachable
from thinwire.http.aiohttp_transport import FAILURES, read_chunk
from thinwire.protocol.errors import APIResponseValidationError
from thinwire.protocol.sse import PING, Framer
from thinwire.telemetry.metrics import Metrics

Settle = Callable[[Call], Awaitable[None]]

MAX_CAPTURED_CHUNKS: Final = 100_000
_LINGER_S: Final = 1.0
"""How long the body may take to end, once the stream has."""


async def relay(call: Call, answer: Answer, metrics: Metrics, settle: Settle) -> None:
    response = answer.response
    call.meter, call.upstream = answer.meter, answer.upstream
    call.request_id = response.headers.get("request-id")
    if call.hold:
        metrics.responded(call.model_label, response.headers)
    if call.key and call.key.config.capture:
        call.meter.captured = []
    try:
        if answer.body is not None:
            await _relay_whole(call, answer, answer.body, settle)
        elif answer.framer is not None:
            await _relay_stream(call, answer, answer.framer, metrics, settle)
        else:
            await _relay_download(call, answer)
    finally:
        response.close()  # which cancels the upstream's work, unless its body had ended


async def _relay_whole(call: Call, answer: Answer, body: bytes, settle: Settle) -> None:
    status = answer.response.status
    if status == 200 and call.key and model_list.is_filtered(call):
        try:
            body = model_list.filtered(call, call.key, body)
        except ValueError:
            raise Unreachable(
                502, "The upstream's model list is malformed.", was_sent=True
            ) from None
    if status == 200 and call.hold:
        call.meter.read_reply(body)
    if call.meter.captured is not None:
        call.meter.captured.append(body)
    call.ending = "complete" if status < 300 and not call.meter.error else "error"
    await settle(call)
    await call.answer(status, relayed_headers(answer.response), body)


class _Watch:
    """One timer for a whole body, since a timer for each read would cost more than the read.

    It pings a caller whose upstream is quiet, and gives up on either side after too long.
    """

    def __init__(self, call: Call, answer: Answer) -> None:
        timeouts = call.settings.config.timeouts
        self._call, self._content = call, answer.response.content
        self._ping_s, self._idle_s = timeouts.ping_s, timeouts.idle_s
        self._loop = asyncio.get_running_loop()
        self._pinging: asyncio.Future[None] | None = None
        self.is_sending = False
        self.heard_s = self.sent_s = time.monotonic()
        self._timer = self._loop.call_later(min(self._ping_s, self._idle_s), self._look)

    def linger(self) -> None:
        self.stop()
        self._ping_s, self._idle_s = float("inf"), _LINGER_S
        self._timer = self._loop.call_later(_LINGER_S, self._look)

    def _look(self) -> None:
        now_s = time.monotonic()
        if now_s - self.heard_s >= self._idle_s:
            if self.is_sending:
                self._call.abandon()
            else:
                self._content.set_exception(TimeoutError())
            return
        if now_s - self.sent_s >= self._ping_s:
            self.sent_s = now_s
            is_free = not self.is_sending and (self._pinging is None or self._pinging.done())
            if self._call.is_stream and is_free:
                self._pinging = asyncio.ensure_future(self._call.write(PING))
        due_s = min(self.heard_s + self._idle_s, self.sent_s + self._ping_s)
        self._timer = self._loop.call_later(max(due_s - now_s, 0.001), self._look)

    def stop(self) -> None:
        self._timer.cancel()
        if self._pinging:
            self._pinging.cancel()


async def _relay_stream(
    call: Call, answer: Answer, framer: Framer, metrics: Metrics, settle: Settle
) -> None:
    content, meter = answer.response.content, call.meter
    call.is_stream = True
    await call.begin(200, [*relayed_headers(answer.response), (b"x-accel-buffering", b"no")])
    watch, whole, cause = _Watch(call, answer), answer.held, "ended"
    timer = metrics.open_stream(call.started_s)
    try:
        while True:
            if whole:
                deltas, others = meter.read_frames(whole)
                if timer.model is None:
                    timer.model = call.model_label
                timer.tick(deltas, others)
                if meter.captured is not None and len(meter.captured) < MAX_CAPTURED_CHUNKS:
                    meter.captured.append(whole)
                if others and not call.ending and (meter.is_whole or meter.error):
                    call.ending = "error" if meter.error else "complete"
                    await settle(call)
                    if content.at_eof():
                        await call.end(whole + framer.pending)
                        return
                    watch.linger()
                watch.is_sending = True
                await call.write(whole)
                watch.is_sending = False
                watch.heard_s = watch.sent_s = time.monotonic()
            if not (chunk := await read_chunk(content)):
                break
            watch.heard_s = time.monotonic()
            whole = framer.feed(chunk)
    except TimeoutError:
        cause = f"was silent for {call.settings.config.timeouts.idle_s:g} s"
    except APIResponseValidationError:
        cause = f"had an event over {call.settings.config.limits.event_bytes:,} bytes"
    except FAILURES:
        cause = "broke"
    finally:
        watch.stop()
        timer.close()
        meter.first_content_s = timer.first_delta_s
    meter.read_frames(framer.last_frame())
    call.ending = call.ending or ("complete" if meter.is_whole else "cut")
    await settle(call)
    if call.ending != "cut":
        await call.end(framer.pending)
        return
    message = f"The upstream's stream {cause} before message_stop, so this reply is incomplete."
    await call.fail(504 if cause.startswith("was silent") else 502, message, {})


async def _relay_download(call: Call, answer: Answer) -> None:
    """If it is cut the body is left unfinished, and the caller's connection is dropped."""
    await call.begin(200, relayed_headers(answer.response))
    watch = _Watch(call, answer)
    try:
        while chunk := await read_chunk(answer.response.content):
            watch.is_sending, watch.heard_s = True, time.monotonic()
            await call.write(chunk)
            watch.is_sending, watch.heard_s = False, time.monotonic()
    except FAILURES:
        call.ending = "cut"
        return
    finally:
        watch.stop()
    call.ending = "complete"
    await call.end()
