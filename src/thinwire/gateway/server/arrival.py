"""A request as it arrived, without its body."""

import random
import time

import msgspec
from starlette.types import Scope as ASGIScope

from thinwire.gateway.server.routes import Route, find_route
from thinwire.http.headers import RawHeaders
from thinwire.protocol.api import split_betas


class Arrival(msgspec.Struct, frozen=True):
    id: str
    """Our own id for the request. It also names the request's hold."""
    started_s: float
    """On the monotonic clock."""
    peer: str
    """The address of the other end of the connection, which may be a proxy."""
    method: str
    path: bytes
    """As it was sent, with nothing decoded."""
    query: bytes
    route: Route | None
    """`None` for a path that the gateway does not forward."""
    raw_headers: RawHeaders
    headers: dict[bytes, bytes]
    """By lower-case name. Of a header that was repeated, this has the last value."""

    @property
    def path_id(self) -> str:
        """The file, the batch or the model that the path names, if any."""
        steps = self.path.removeprefix(b"/v1/messages").removeprefix(b"/v1").split(b"/")
        return steps[2].decode() if len(steps) > 2 else ""

    @property
    def declared_bytes(self) -> int:
        """Zero for a chunked body. The parser lets any number of leading zeros through."""
        return int(self.headers.get(b"content-length", b"").strip().lstrip(b"0") or 0)

    @property
    def betas(self) -> tuple[str, ...]:
        return split_betas(self.all_values(b"anthropic-beta"))

    def all_values(self, name: bytes) -> str:
        """Every value of a header that may be repeated, with commas between them."""
        if name not in self.headers:
            return ""
        return b",".join([v for n, v in self.raw_headers if n == name]).decode("latin-1")

    def __repr__(self) -> str:
        return f"Arrival({self.id})"  # its headers hold the caller's key


def first_id_at(time_s: float) -> str:
    """Ids rise with time, so that they order records, and a ledger's writes fall close together."""
    return f"req_tw{int(time_s * 1e9) >> 20:x}"


def arrival_of(asgi: ASGIScope) -> Arrival:
    return Arrival(
        f"{first_id_at(time.time())}{random.getrandbits(64):016x}",
        time.monotonic(),
        (asgi.get("client") or ("unknown",))[0],
        asgi["method"],
        asgi["raw_path"],
        asgi["query_string"],
        find_route(asgi["method"], asgi["raw_path"]),
        asgi["headers"],
        dict(asgi["headers"]),
    )
