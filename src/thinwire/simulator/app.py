"""The simulator as a test sees it, and the steps that every request goes through."""

import time
from collections import deque
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Final, Self

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route, Router
from starlette.types import Receive, Scope, Send

from thinwire.common.version import __version__
from thinwire.http.serving import serve_in_thread
from thinwire.models.catalogue import find_hosting
from thinwire.models.hosting import FIRST_PARTY
from thinwire.protocol import api
from thinwire.protocol.api import JSONObject
from thinwire.protocol.pages import BadQuery
from thinwire.simulator.batches import BatchesAPI
from thinwire.simulator.endpoints import Received, Rejection, json_object, json_response, new_id
from thinwire.simulator.files import FilesAPI
from thinwire.simulator.fronts import FRONTS
from thinwire.simulator.fronts.base import Handler, Served
from thinwire.simulator.messages import MessagesAPI
from thinwire.simulator.models import ModelsAPI
from thinwire.simulator.prompter import Prompter
from thinwire.simulator.script import Step, reply_from_json
from thinwire.simulator.verdict import failing_on

MAX_KEPT_REQUESTS: Final = 1000
MAX_KEPT_BYTES: Final = 32 * 1024 * 1024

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
        platform: The one to play, such as `"bedrock"`, with its paths, streams and errors.
        api_keys: The keys or tokens to accept. By default any that is not empty will do.
        aws_keys: The secret of each AWS access key. By default every key's is `"simulated"`.
        respond: Gives the step for a request when the script is empty, or `None` for the usual.
        strict: Whether it is a fault that the script runs out, or is not used up. See `faults`.
        pace_s: The wait before each delta of a stream.
        batch_s: How long a batch takes, by `clock`.
        clock: Seconds since the epoch, for the cache, rate limits, batches, files and retirement.
    """

    url: str
    """Where it is served. Set by `serve`."""

    def __init__(
        self,
        *,
        platform: str = FIRST_PARTY,
        api_keys: Collection[str] | None = None,
        aws_keys: Mapping[str, str] | None = None,
        respond: Callable[[JSONObject], Step | None] | None = None,
        strict: bool = False,
        pace_s: float = 0,
        requests_per_minute: int | None = None,
        input_tokens_per_minute: int | None = None,
        output_tokens_per_minute: int | None = None,
        batch_s: float = 0,
        clock: Callable[[], float] = time.time,
    ) -> None:
        hosting = find_hosting(platform)
        keys = {api_keys} if isinstance(api_keys, str) else api_keys
        self._front = FRONTS[platform](hosting, keys, aws_keys)
        self.platform = platform
        self._prompter = Prompter(respond, is_strict=strict)
        self._clock = clock
        self._skipped_s = 0.0
        self._kept: deque[Received] = deque()
        self._kept_bytes = 0

        limits = {
            "requests": requests_per_minute,
            "input-tokens": input_tokens_per_minute,
            "output-tokens": output_tokens_per_minute,
        }
        models, files = ModelsAPI(self._now_s), FilesAPI(self._now_s)
        messages = MessagesAPI(models, files, self._now_s, self._prompter, limits, pace_s, platform)
        batches = BatchesAPI(messages, self._now_s, batch_s)
        first_party: list[Served] = [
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
        ]
        handlers: list[Served] = [
            *self._front.routes(first_party),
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
        """Serve from a thread, at `url`, until the block ends. Then raise any `faults`."""
        with failing_on(self.faults), serve_in_thread(self, host, port) as self.url:
            yield self

    def script(self, *steps: Step) -> None:
        """Queue an answer for each valid Messages request. Text is a reply; a number, an error."""
        self._prompter.queue(steps)

    def faults(self) -> list[str]:
        """If it is `strict`: each request that came after the script, and each unused step."""
        return self._prompter.faults()

    def advance(self, seconds: float) -> None:
        """Move the simulator's clock forward, without waiting."""
        self._skipped_s += seconds

    @property
    def requests(self) -> list[Received]:
        """The latest requests, oldest first, refused ones included."""
        return list(self._kept)

    def _now_s(self) -> float:
        return self._clock() + self._skipped_s

    def _script_over_http(self, call: Received) -> Response:
        match json_object(call):
            case {"steps": list(steps)}:
                try:
                    self.script(*map(reply_from_json, steps))
                except ValueError as error:
                    raise Rejection(400, f"steps: {error}") from None
                return json_response({"queued": len(self._prompter.waiting)})
        raise Rejection(400, "steps: Input should be a valid list")

    def _endpoint(self, handler: Handler) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            path, query = request.scope["path"], request.query_params
            call = Received(request.method, path, query, request.headers, new_id("req"))
            front, query_text = self._front, request.scope["query_string"]
            target = request.scope.get("raw_path", path.encode()) + b"?" + query_text
            try:
                call.body = await _read_body(request)
                front.authenticate(call, target.decode("latin-1"))
                response = handler(call, **request.path_params)
            except Rejection as refusal:
                response = front.refusal(refusal, call)
            except BadQuery as error:
                response = front.refusal(Rejection(400, str(error)), call)
            for name, value in _IDENTITY.items():
                response.headers.setdefault(name, value)
            front.label(response, call)
            call.status = response.status_code
            self._keep(call)
            return response

        return endpoint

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


def _not_found(call: Received, path: str) -> Response:
    raise Rejection(404, "Not found")
