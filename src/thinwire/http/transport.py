"""The seam between the client's logic and an HTTP library.

The logic is written once, as coroutines. The async transport suspends them as usual. The sync
transport blocks instead, so under it they never suspend, and `run_blocking` takes one to its end
in a single step, with no event loop. A transport raises only thinwire's errors, follows no
redirect, keeps no cookie and retries nothing that costs money.
"""

from collections.abc import Coroutine, Iterable
from typing import Any, Protocol, TypeVar

import msgspec

from thinwire.http.deadlines import Deadlines, Timeout
from thinwire.protocol.headers import ResponseInfo

T = TypeVar("T")


class Request(msgspec.Struct):
    method: str
    path: str
    target: str
    """The path under the base URL's own, and the query, already quoted."""
    headers: dict[str, str]
    body: bytes | None
    timeout: Timeout
    lane: str
    """Names the rate limit that this request draws on."""

    def __repr__(self) -> str:
        return f"Request({self.method} {self.path})"  # the rest is the key and the prompt


class Response(Protocol):
    info: ResponseInfo

    async def read(self) -> bytes:
        """The next bytes of the body, or none at its end."""

    def close(self) -> None:
        """Free the connection: to the pool if the body was read to its end, else for good."""


class Transport(Protocol):
    async def send(self, request: Request, deadlines: Deadlines) -> Response:
        """Return when the headers have come."""

    async def close(self) -> None: ...


class Headers(dict[str, str]):
    """Response headers, found by a name in any case."""

    __slots__ = ()

    def __missing__(self, name: str) -> str:
        if name == name.lower():
            raise KeyError(name)
        return self[name.lower()]

    def __contains__(self, name: object) -> bool:
        return super().__contains__(str(name).lower())

    def get(self, name: str, default: Any = None) -> Any:
        return super().get(name.lower(), default)


def response_info(status: int, headers: Iterable[tuple[str, str]]) -> ResponseInfo:
    return ResponseInfo(status, Headers({name.lower(): value for name, value in headers}))


def socket_options() -> list[tuple[int, int, int]]:
    """TCP keep-alive stops a NAT from dropping the connection while a long reply is made."""
    import socket

    options = [
        (socket.IPPROTO_TCP, socket.TCP_NODELAY, 1),
        (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
    ]
    if idle := getattr(socket, "TCP_KEEPIDLE", None) or getattr(socket, "TCP_KEEPALIVE", None):
        options.append((socket.IPPROTO_TCP, idle, 60))
    return options


def run_blocking(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as finished:
        result: T = finished.value
        return result
    raise RuntimeError("A coroutine of the sync client suspended.")
