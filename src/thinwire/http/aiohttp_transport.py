"""The async transport."""

import asyncio
import io
import socket
import ssl
import weakref
from collections.abc import AsyncGenerator
from functools import lru_cache
from typing import Any, Final

import aiohttp
from aiohttp.http import HttpProcessingError
from yarl import URL

from thinwire.http.deadlines import Deadlines
from thinwire.http.destination import Destination
from thinwire.http.transport import Request, response_info, socket_options

FAILURES: Final = (aiohttp.ClientError, HttpProcessingError, OSError)
_LARGE_BODY_BYTES: Final = 1024 * 1024

_Keeper = AsyncGenerator[aiohttp.ClientSession, None]


def _new_socket(address: tuple[Any, ...]) -> socket.socket:
    sock = socket.socket(*address[:3])
    for option in socket_options():
        sock.setsockopt(*option)
    return sock


@lru_cache(maxsize=256)
def url_of(base_url: str, target: str) -> URL:
    """With `target` left exactly as it is quoted."""
    return URL(str(URL(base_url)).rstrip("/") + target, encoded=True)


@lru_cache(maxsize=16)
def connect_timeout(seconds: float | None) -> aiohttp.ClientTimeout:
    """aiohttp's default would also end any call after five minutes."""
    return aiohttp.ClientTimeout(total=None, connect=seconds)


def payload_of(body: bytes | None) -> bytes | io.BytesIO | None:
    """aiohttp writes bytes in one go, and a file piece by piece, which lets other tasks run."""
    return io.BytesIO(body) if body and len(body) > _LARGE_BODY_BYTES else body or None


async def read_chunk(content: aiohttp.StreamReader) -> bytes:
    """aiohttp reports a break ahead of the bytes that came before it. This gives those first."""
    try:
        return await content.readany()
    except FAILURES:
        if not content._buffer:
            raise
        rest = b"".join(content._buffer)
        content._buffer.clear()
        return rest


def new_session(tls: ssl.SSLContext | bool = True) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        # aiohttp's default of 100 connections would queue the 101st stream.
        connector=aiohttp.TCPConnector(limit=0, ssl=tls, socket_factory=_new_socket),
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=("content-type", "accept", "accept-encoding", "user-agent"),
    )


async def _keep_session(destination: Destination) -> _Keeper:
    """A loop closes its async generators as it ends, so the session never outlives its loop."""
    uses_tls = destination.is_tls or (destination.proxy or "").startswith("https:")
    async with new_session(destination.tls if uses_tls else True) as session:
        yield session


class AiohttpTransport:
    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self._forwarded = destination.proxy is not None and not destination.is_tls
        self._proxy = URL(destination.proxy) if destination.proxy else None
        self._sessions: dict[asyncio.AbstractEventLoop, tuple[aiohttp.ClientSession, _Keeper]] = {}
        weakref.finalize(self, self._sessions.clear)  # a dropped keeper is closed by its loop

    async def _session(self) -> aiohttp.ClientSession:
        loop = asyncio.get_running_loop()
        if loop not in self._sessions:
            for other in list(self._sessions):
                if other.is_closed():
                    self._sessions.pop(other, None)
            keeper = _keep_session(self._destination)
            self._sessions[loop] = await anext(keeper), keeper
        return self._sessions[loop][0]

    async def send(self, request: Request, deadlines: Deadlines) -> "_Response":
        session, destination = await self._session(), self._destination
        try:
            async with asyncio.timeout(deadlines.wait_s()) as limit:
                response = await session.request(
                    request.method,
                    url_of(destination.origin, request.target),
                    data=payload_of(request.body),
                    headers=(
                        request.headers | destination.proxy_headers
                        if self._forwarded
                        else request.headers
                    ),
                    allow_redirects=False,
                    proxy=self._proxy,
                    proxy_headers=destination.proxy_headers or None,
                    timeout=connect_timeout(request.timeout.connect_s),
                )
        except aiohttp.ConnectionTimeoutError:
            raise deadlines.expired("connect") from None
        except FAILURES as error:
            # Not chained: some of aiohttp's errors hold the request's headers, and so the key.
            raise (deadlines.expired() if limit.expired() else destination.failure(error)) from None
        return _Response(response, destination, deadlines)

    async def close(self) -> None:
        if entry := self._sessions.pop(asyncio.get_running_loop(), None):
            await entry[1].aclose()


class _Response:
    """A timer for each read would cost more than the read. One timer checks on them all."""

    def __init__(
        self, response: aiohttp.ClientResponse, destination: Destination, deadlines: Deadlines
    ) -> None:
        self.info = response_info(response.status, response.headers.items())
        self._response, self._destination, self._deadlines = response, destination, deadlines
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None
        self._read_due: float | None = None

    async def read(self) -> bytes:
        content = self._response.content
        try:
            if not (content.is_eof() or content.exception()):
                self._read_due = due = self._loop.time() + self._deadlines.wait_s()
                if self._timer is None or due < self._timer.when():
                    self._set_timer(due)
            return await read_chunk(content)
        except FAILURES as error:
            raise self._destination.failure(error) from None
        finally:
            self._read_due = None

    def _set_timer(self, due: float | None) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._timer = None if due is None else self._loop.call_at(due, self._check, due)

    def _check(self, timer_due: float) -> None:
        if self._read_due is not None and self._read_due <= timer_due:
            self._response.content.set_exception(self._deadlines.expired())
        else:
            self._set_timer(self._read_due)

    def close(self) -> None:
        self._set_timer(None)
        self._response.close()
