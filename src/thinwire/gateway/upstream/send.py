"""Forward: try the upstreams in turn, until one gives an answer that the caller should have."""

import asyncio
import time
from dataclasses import dataclass
from typing import Final

import aiohttp

from thinwire.gateway.billing.meter import Meter
from thinwire.gateway.config.active import log
from thinwire.gateway.config.schema import Upstream
from thinwire.gateway.server.responder import Call
from thinwire.gateway.server.routes import Route
from thinwire.gateway.upstream import outgoing as transport
from thinwire.gateway.upstream.failover import Upstreams
from thinwire.http.aiohttp_transport import FAILURES, new_session, read_chunk
from thinwire.protocol.errors import APIResponseValidationError, status_error
from thinwire.protocol.headers import ResponseInfo
from thinwire.protocol.sse import Framer
from thinwire.telemetry.gateway_metrics import GatewayMetrics

_MAX_HELD_BYTES: Final = 256 * 1024


@dataclass(slots=True)
class Answer:
    response: aiohttp.ClientResponse
    upstream: str
    meter: Meter
    body: bytes | None = None
    """The whole body. `None` for a stream or a download, which is still to be read."""
    framer: Framer | None = None
    """Set for a stream."""
    held: bytes = b""
    """A stream's opening frames, which the meter has not seen."""


class Unreachable(Exception):
    """No upstream gave an answer."""

    def __init__(self, status: int, message: str, *, was_sent: bool) -> None:
        super().__init__(message)
        self.status, self.was_sent = status, was_sent


class Forwarder:
    def __init__(self, metrics: GatewayMetrics) -> None:
        self.upstreams = Upstreams()
        self._metrics = metrics
        self._session = new_session()

    async def close(self) -> None:
        await self._session.close()

    async def forward(self, call: Call, route: Route) -> Answer:
        """Raises `Unreachable` only if no upstream answered, not even with an error."""
        settings, upstreams = call.settings.config.failover, self.upstreams
        waiting = self._candidates(call, route)
        upstream = (upstreams.available(waiting) or [upstreams.soonest(waiting)])[0]
        real_error: Answer | None = None
        while True:
            waiting.remove(upstream)
            breaker, began_s = upstreams.breakers[upstream.name], time.monotonic()
            breaker.take(settings)
            try:
                answer = await self._attempt(call, route, upstream, waiting)
            except Unreachable as error:
                failure, wait_s, added_load = error, None, error.was_sent
            else:
                if not _is_upstream_fault(answer):
                    breaker.succeeded(began_s)
                    self._succeeded(call, upstream)
                    return answer
                real_error, added_load = answer, True
                wait_s = ResponseInfo(0, answer.response.headers).retry_after_s
            breaker.failed(settings, wait_s)
            self._metrics.upstream_failed(upstream.name)
            if call.attempts > 1 and added_load:
                upstreams.retry_failed(settings)
            if not (others := upstreams.available(waiting)) or not upstreams.may_retry(settings):
                if real_error is None:
                    raise failure
                return real_error
            upstream = others[0]

    def _candidates(self, call: Call, route: Route) -> list[Upstream]:
        upstreams, request = list(call.settings.upstreams), call.inspection
        if len(upstreams) == 1 or route.name in ("batches", "files") or request.uses_files:
            return upstreams[:1]  # these live in one account
        has_a_home = request.follows_a_turn or request.caches
        return self.upstreams.in_order(upstreams, _conversation(call) if has_a_home else None)

    def _succeeded(self, call: Call, upstream: Upstream) -> None:
        if len(call.settings.upstreams) > 1:
            self.upstreams.refund()
            if call.hold and call.inspection.conversation:
                is_first = upstream is next(iter(call.settings.upstreams))
                self.upstreams.settle_in(_conversation(call), upstream.name, is_first=is_first)

    async def _attempt(
        self, call: Call, route: Route, upstream: Upstream, others: list[Upstream]
    ) -> Answer:
        config = call.settings.config
        call.upstream, call.attempts, call.meter = upstream.name, call.attempts + 1, Meter()
        call.meter.is_billable = True
        response = None
        try:
            async with asyncio.timeout(config.timeouts.first_byte_s):
                response = await transport.send(self._session, call, upstream)
                answer, status = Answer(response, upstream.name, call.meter), response.status
                call.meter.is_billable = status == 200
                if 300 <= status < 400:  # passed on, it would send the caller's key elsewhere
                    raise APIResponseValidationError("it answered with a redirect")
                if status == 200 and "event-stream" in response.headers.get("content-type", ""):
                    answer.framer = Framer(config.limits.event_bytes)
                    if others and self.upstreams.available(others):
                        await _hold_back(answer, answer.framer, config.failover.hold_back_s)
                elif status != 200 or route.name not in ("batches", "files"):
                    answer.body = await _read_all(response, config.limits.event_bytes)
            return answer
        except BaseException as error:
            if response is not None:
                response.close()
            if not isinstance(error, (*FAILURES, APIResponseValidationError)):
                raise
            raise _unreachable(call, error, had_headers=response is not None) from None


def _conversation(call: Call) -> bytes:
    return call.inspection.conversation + (call.key.name.encode() if call.key else b"")


def _unreachable(call: Call, error: Exception, *, had_headers: bool) -> Unreachable:
    was_sent = not isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError)
    is_late = was_sent and isinstance(error, TimeoutError)
    # A connection that broke before any answer did no work that we know of, so it costs nothing.
    call.meter.is_billable &= is_late or had_headers
    # Only the type: some of aiohttp's errors quote the request's headers, and so the key.
    cause = str(error) if isinstance(error, APIResponseValidationError) else type(error).__name__
    if is_late:
        cause = f"no answer within {call.settings.config.timeouts.first_byte_s:g} s"
    log.warning("Upstream %s failed: %s", call.upstream, cause)
    message = f"The gateway's upstream {call.upstream} failed: {cause}"
    return Unreachable(504 if is_late else 502, message, was_sent=was_sent)


async def _read_all(response: aiohttp.ClientResponse, limit: int) -> bytes:
    chunks, size = [], 0
    while chunk := await response.content.readany():
        chunks.append(chunk)
        if (size := size + len(chunk)) > limit:
            raise APIResponseValidationError(f"its reply is over {limit:,} bytes")
    return b"".join(chunks)


async def _hold_back(answer: Answer, framer: Framer, seconds: float) -> None:
    """Read the opening events, which commit us to nothing, until content or an error follows."""
    scout = Meter()
    try:
        async with asyncio.timeout(seconds) as limit:
            while not (scout.has_content or scout.error or len(answer.held) > _MAX_HELD_BYTES):
                if not (chunk := await read_chunk(answer.response.content)):
                    raise APIResponseValidationError("its stream ended before any content")
                whole = framer.feed(chunk)
                scout.read_frames(whole)
                answer.held += whole
    except TimeoutError:
        if not limit.expired():
            raise
    if scout.error and not scout.has_content:
        answer.meter.error, answer.body = scout.error, answer.held
        answer.meter.is_billable = False
        answer.response.close()


def _is_upstream_fault(answer: Answer) -> bool:
    status = answer.response.status
    if answer.meter.error:
        status = status_error(answer.meter.error, ResponseInfo(200, {})).status_code
    return status == 429 or status >= 500
