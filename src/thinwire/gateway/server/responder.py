"""One request, as the phases hand it on."""

import asyncio
import random
import time
from collections.abc import Awaitable, Iterable, Mapping
from typing import Any, Final, Literal

import msgspec
from starlette.types import Receive, Scope, Send

from thinwire.gateway.admit.inspection import Inspection
from thinwire.gateway.billing.meter import Meter
from thinwire.gateway.config.active import ServiceKey, Settings
from thinwire.gateway.server.routes import Route, find_route
from thinwire.ledger.records import Hold
from thinwire.models.prices import Cost
from thinwire.protocol.errors import error_body
from thinwire.protocol.sse import encode_event
from thinwire.telemetry.metrics import Ending
from thinwire.telemetry.tracing import Span

RawHeaders = list[tuple[bytes, bytes]]
Reason = Literal[
    "key",
    "expired",
    "address",
    "route",
    "model",
    "request",
    "contract",
    "size",
    "busy",
    "budget",
    "holds",
    "rate",
    "ledger",
]
_NOTHING: Final = Cost()


class Refused(Exception):
    """The gateway answers this request itself, in the API's error shape."""

    def __init__(
        self,
        status: int,
        reason: Reason,
        message: str,
        *,
        retry: bool = False,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status, self.reason = status, reason
        self.headers = {"x-should-retry": str(retry).lower(), **(headers or {})}


class Call:
    address = ""
    key: ServiceKey | None = None
    secret = b""
    body = b""
    counted_bytes = 0
    """Its share of the bodies in flight."""
    inspection = Inspection()
    hold: Hold | None = None
    span: Span | None = None
    upstream: str | None = None
    attempts = 0
    status: int | None = None
    """Set once the response has begun."""
    request_id: str | None = None
    """The upstream's."""
    is_stream = False
    is_answered = False
    ending: Ending | None = None
    refusal: Reason | None = None
    cost = _NOTHING
    is_settled = False
    is_abandoned = False
    _watcher: "asyncio.Future[Any] | None" = None
    _task: "asyncio.Task[object] | None" = None

    def __init__(self, scope: Scope, receive: Receive, send: Send, settings: Settings) -> None:
        self.scope, self.receive, self.send, self.settings = scope, receive, send, settings
        # In order of time, so that a ledger's writes fall close together.
        self.id = f"req_tw{time.time_ns() >> 20:x}{random.getrandbits(64):016x}"
        self.started_s = time.monotonic()
        self.route: Route | None = find_route(scope["method"], scope["raw_path"])
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        self.extra_headers: RawHeaders = []
        """What the gateway adds to the response."""
        self.meter = Meter()

    def header(self, name: bytes) -> str:
        """All the values of a header that may be repeated."""
        if name not in self.headers:
            return ""
        return b",".join([v for n, v in self.scope["headers"] if n == name]).decode("latin-1")

    @property
    def model_label(self) -> str:
        for name in (self.meter.model, self.inspection.model):
            if name in self.settings.known_models:
                return name
        return "other"

    def watch_caller(self) -> None:
        """Once the body has been read, the only message still to come is the disconnect."""
        self._task, self._watcher = asyncio.current_task(), asyncio.ensure_future(self.receive())
        self._watcher.add_done_callback(self.abandon)

    def abandon(self, _: object = None) -> None:
        if self._task and not self.is_answered:
            self.is_abandoned = True
            self._task.cancel()
            self.stop_watching()

    def stop_watching(self) -> None:
        if self._watcher:
            self._watcher.remove_done_callback(self.abandon)
            self._watcher.cancel()
        self._task = self._watcher = None

    def write(self, chunk: bytes) -> Awaitable[None]:
        return self.send({"type": "http.response.body", "body": chunk, "more_body": True})

    async def begin(self, status: int, headers: Iterable[tuple[bytes, bytes]]) -> None:
        self.status = status
        headers = [*headers, *self.extra_headers]
        await self.send({"type": "http.response.start", "status": status, "headers": headers})

    async def end(self, body: bytes = b"") -> None:
        self.is_answered = True
        await self.send({"type": "http.response.body", "body": body})

    async def answer(self, status: int, headers: RawHeaders, body: bytes) -> None:
        await self.begin(status, [*headers, (b"content-length", b"%d" % len(body))])
        await self.end(body)

    async def fail(self, status: int, message: str, headers: Mapping[str, str]) -> None:
        """Our own error: the whole response or, in a stream that has begun, its last event."""
        text = message.encode(errors="backslashreplace").decode()
        error = error_body(status, text, request_id=self.request_id or self.id)
        if self.status is None:
            ours = {"content-type": "application/json", "request-id": self.id, **headers}
            raw = [(name.encode(), value.encode()) for name, value in ours.items()]
            await self.answer(status, raw, msgspec.json.encode(error))
        elif self.is_stream and not self.is_answered:
            await self.end(encode_event(error))
