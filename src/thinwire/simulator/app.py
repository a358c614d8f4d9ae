"""The simulator as a test sees it, and the steps that every request goes through."""

import time
from collections import deque
from collections.abc import Awaitable, Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Final, Self

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route, Router
from starlette.types import Receive, Scope, Send

from thinwire.common.version import __version__
from thinwire.http.serving import serve_in_thread
from thinwire.protocol import api
from thinwire.protocol.api import JSONObject
from thinwire.simulator.batches import BatchesAPI
from thinwire.simulator.endpoints import Received, Rejection, json_object, json_response, new_id
from thinwire.simulator.files import FilesAPI
from thinwire.simulator.messages import MessagesAPI
from thinwire.simulator.models import ModelsAPI
from thinwire.simulator.script import Reply, Step, as_reply, reply_from_json

MAX_KEPT_REQUESTS: Final = 1000
MAX_KEPT_BYTES: Final = 32 * 1024 * 1024

_Handler = Callable[..., Response]
_ANY_METHOD: Final = "GET POST PUT PATCH DELETE OPTIONS"
_BODY_LIMITS: Final = {
    "/v1/messages/batches": api.MAX_BATCH_BODY_BYTES,
    "/v1/files": api.MAX_FILE_BODY_BYTES,
}
_IDENTITY: Final = {
    "anthropic-organization-id": "00000000-0000-4000-8000-000000000000",
    "anthropic-workspace-id": "wrkspc_simulated",
    "x-thinwire-simulator": __version__,
}


class Simulator:
    """The Messages API, offline. An instance is an ASGI app.

    Args:
        api_keys: The keys to accept. By default any key that is not empty will do.
        respond: Gives the step for a request when the script is empty, or `None` for the usual.
        pace_s: The wait before each delta of a stream.
        batch_s: How long a batch takes, by `clock`.
        clock: Seconds since the epoch, for the cache, rate limits, batches, files and retirement.
    """

    url: str
    """Where it is served. Set by `serve`."""

    def __init__(
        self,
        *,
        api_keys: Collection[str] | None = None,
        respond: Callable[[JSONObject], Step | None] | None = None,
        pace_s: float = 0,
        requests_per_minute: int | None = None,
        input_tokens_per_minute: int | None = None,
        output_tokens_per_minute: int | None = None,
        batch_s: float = 0,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._api_keys = {api_keys} if isinstance(api_keys, str) else api_keys
        self._respond = respond
        self._clock = clock
        self._skipped_s = 0.0
        self._script: deque[Reply] = deque()
        self._kept: deque[Received] = deque()
        self._kept_bytes = 0

        limits = {
            "requests": requests_per_minute,
            "input-tokens": input_tokens_per_minute,
            "output-tokens": output_tokens_per_minute,
        }
        models, files = ModelsAPI(self._now_s), FilesAPI(self._now_s)
        messages = MessagesAPI(models, files, self._now_s, self._next_reply, limits, pace_s)
        batches = BatchesAPI(messages, self._now_s, batch_s)
        handlers: list[tuple[str, str, _Handler]] = [
            ("POST", "/v1/messages", messages.create),
            ("POST", "/v1/messages/count_tokens", messages.count_tokens),
            ("POST", "/v1/messages/batches", batches.create),
            ("GET", "/v1/messages/batches", batches.list),
            ("GET", "/v1/messages/batches/{batch_id}", batches.retrieve),
            ("DELETE", "/v1/messages/batches/{batch_id}", batches.delete),
            ("POST", "/v1/messages/batches/{batch_id}/cancel", batches.cancel),
            ("GET", "/v1/messages/batches/{batch_id}/results", batches.results),
            ("GET", "/v1/models", models.list),
            ("GET", "/v1/models/{model_id}", models.retrieve),
            ("POST", "/v1/files", files.upload),
            ("GET", "/v1/files", files.list),
            ("GET", "/v1/files/{file_id}", files.retrieve),
            ("DELETE", "/v1/files/{file_id}", files.delete),
            ("GET", "/v1/files/{file_id}/content", files.download),
            ("POST", "/simulator/script", self._script_over_http),
            (_ANY_METHOD, "/{path:path}", _not_found),
        ]
        self._router = Router(
            [Route(path, self._endpoint(h), methods=verbs.split()) for verbs, path, h in handlers]
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._router(scope, receive, send)

    @contextmanager
    def serve(self, host: str = "127.0.0.1", port: int = 0) -> Iterator[Self]:
        """Serve from a thread, at `url`, until the block ends."""
        with serve_in_thread(self, host, port) as self.url:
            yield self

    def script(self, *steps: Step) -> None:
        """Queue an answer for each valid Messages request. Text is a reply; a number, an error."""
        self._script.extend([as_reply(step) for step in steps])

    def advance(self, seconds: float) -> None:
        """Move the simulator's clock forward, without waiting."""
        self._skipped_s += seconds

    @property
    def requests(self) -> list[Received]:
        """The latest requests, oldest first, refused ones included."""
        return list(self._kept)

    def _now_s(self) -> float:
        return self._clock() + self._skipped_s

    def _next_reply(self, request: JSONObject) -> Reply:
        if self._script:
            return self._script.popleft()
        step = self._respond(request) if self._respond else None
        return Reply() if step is None else as_reply(step)

    def _script_over_http(self, call: Received) -> Response:
        match json_object(call):
            case {"steps": list(steps)}:
                try:
                    self.script(*map(reply_from_json, steps))
                except ValueError as error:
                    raise Rejection(400, f"steps: {error}") from None
                return json_response({"queued": len(self._script)})
        raise Rejection(400, "steps: Input should be a valid list")

    def _endpoint(self, handler: _Handler) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            path, query = request.scope["path"], request.query_params
            call = Received(request.method, path, query, request.headers, new_id("req"))
            try:
                self._authenticate(call)
                call.body = await _read_body(request)
                _check_version(call)
                response = handler(call, **request.path_params)
            except Rejection as refusal:
                response = refusal.response(call.request_id)
            for name, value in {"request-id": call.request_id, **_IDENTITY}.items():
                response.headers.setdefault(name, value)
            call.status = response.status_code
            self._keep(call)
            return response

        return endpoint

    def _authenticate(self, call: Received) -> None:
        scheme, _, token = call.headers.get("authorization", "").partition(" ")
        key = call.headers.get("x-api-key") or (token.strip() if scheme.lower() == "bearer" else "")
        if not key:
            raise Rejection(401, "x-api-key header is required")
        if self._api_keys is not None and key not in self._api_keys:
            raise Rejection(401, "invalid x-api-key")

    def _keep(self, call: Received) -> None:
        self._kept.append(call)
        self._kept_bytes += len(call.body)
        while len(self._kept) > MAX_KEPT_REQUESTS or (
            self._kept_bytes > MAX_KEPT_BYTES and len(self._kept) > 1
        ):
            self._kept_bytes -= len(self._kept.popleft().body)


async def _read_body(request: Request) -> bytes:
    limit = _BODY_LIMITS.get(request.scope["path"], api.MAX_MESSAGES_BODY_BYTES)
    too_large = Rejection(413, "Request exceeds the maximum size")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise too_large
    except ClientDisconnect:
        raise Rejection(400, "The request body ended early.") from None
    return bytes(body)


def _check_version(call: Received) -> None:
    if not call.path.startswith("/v1/"):
        return
    if not call.version:
        raise Rejection(400, "anthropic-version: header is required")
    if call.version not in api.VERSIONS:
        raise Rejection(400, f'anthropic-version: "{call.version}" is not a valid version')


def _not_found(call: Received, path: str) -> Response:
    raise Rejection(404, "Not found")
