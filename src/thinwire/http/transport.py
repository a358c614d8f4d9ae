"""What client and gateway ask of an HTTP library.

A transport raises only `TransportError`. It follows no redirect, keeps no cookie, and never sends
a request again once the server may have seen it, since that could be billed twice.
"""

from collections.abc import Collection
from typing import Protocol

import msgspec

from thinwire.http.deadlines import Deadlines
from thinwire.http.headers import RawHeaders
from thinwire.protocol.errors import APIResponseValidationError
from thinwire.protocol.headers import ResponseInfo


class Request(msgspec.Struct, frozen=True):
    method: str
    target: str
    """The path below the base URL, and the query. It is sent exactly as it is quoted here."""
    headers: Collection[tuple[str, str]]
    body: bytes | None
    origin: str | None = None
    """Another host than the destination's, which is reached in the same way."""

    def __repr__(self) -> str:
        return f"Request({self.method})"  # the rest could hold the key or the prompt


class Response(Protocol):
    info: ResponseInfo
    """Its headers are the library's own mapping, which finds a name in any case."""

    @property
    def raw_headers(self) -> RawHeaders:
        """For passing on unchanged. To look one up, use `info.headers`."""

    @property
    def has_ended(self) -> bool:
        """Whether `read` has given all of the body."""

    async def read(self) -> bytes:
        """The next bytes of the body, or none at its end."""

    def close(self) -> None:
        """Free the connection: to the pool if the body was read to its end, else for good."""


class Transport(Protocol):
    """A pool of connections to one `Destination`."""

    async def send(self, request: Request, deadlines: Deadlines) -> Response:
        """Return when the headers have come. `deadlines` also bounds the reads of the body."""

    async def close(self) -> None: ...


async def read_all(response: Response, limit: int) -> bytes:
    """Raises `APIResponseValidationError` if the body is over `limit` bytes."""
    chunks, size = [], 0
    while chunk := await response.read():
        chunks.append(chunk)
        if (size := size + len(chunk)) > limit:
            raise APIResponseValidationError(f"its reply is over {limit:,} bytes")
    return b"".join(chunks)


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
