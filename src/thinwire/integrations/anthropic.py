"""Check, repair and the cut-stream error, for the official SDK.

client = anthropic.Anthropic(middleware=[ThinwireMiddleware()])
"""

from collections.abc import AsyncGenerator, Iterator
from typing import Any, Final

from anthropic import APIRequest, APIResponse, AsyncAPIResponse, Middleware

from thinwire.client.call.body import Body
from thinwire.contract import Policy
from thinwire.contract.findings import Endpoint
from thinwire.contract.vetting import CheckMode, Vetting
from thinwire.protocol.accumulator import rebuild
from thinwire.protocol.errors import IncompleteStreamError
from thinwire.protocol.sse import Framer, parse_frames

__all__ = ["ThinwireMiddleware"]

_ENDPOINTS: Final[dict[str, Endpoint]] = {
    "/v1/messages": "messages",
    "/v1/messages/count_tokens": "count_tokens",
    "/v1/messages/batches": "batch",
}


class ThinwireMiddleware(Middleware):
    """The arguments are those of `thinwire.Client`."""

    def __init__(
        self,
        check: CheckMode = "reject",
        *,
        policy: Policy | None = None,
        unsafe_repairs: bool = False,
    ) -> None:
        self._vetting = Vetting(check, policy, unsafe_repairs)

    def handle(self, request: APIRequest, call_next: Any) -> APIResponse[Any]:
        response: APIResponse[Any] = call_next(self._vetted(request))
        if watch := _watch(request, response):
            chunks = response.http_response.iter_bytes

            def watched(*args: Any, **kwargs: Any) -> Iterator[bytes]:
                yield from map(watch.see, chunks(*args, **kwargs))
                watch.end()

            response.http_response.iter_bytes = watched  # type: ignore[method-assign]
        return response

    async def handle_async(self, request: APIRequest, call_next: Any) -> AsyncAPIResponse[Any]:
        response: AsyncAPIResponse[Any] = await call_next(self._vetted(request))
        if watch := _watch(request, response):
            chunks = response.http_response.aiter_bytes

            async def watched(*args: Any, **kwargs: Any) -> AsyncGenerator[bytes, None]:
                async for chunk in chunks(*args, **kwargs):
                    yield watch.see(chunk)
                watch.end()

            response.http_response.aiter_bytes = watched  # type: ignore[method-assign]
        return response

    def _vetted(self, request: APIRequest) -> APIRequest:
        endpoint = _ENDPOINTS.get(request.path)
        if endpoint is None or not isinstance(request.json, dict):
            return request
        body = Body(request.json)
        headers = {name.lower(): v for name, v in request.headers.items() if isinstance(v, str)}
        body.vet(self._vetting, headers, endpoint)
        return request.copy(body=body.request) if body.changes else request


class _Watch:
    """Keeps a stream's frames, and decodes them only if it turns out to have been cut."""

    def __init__(self, request_id: str | None) -> None:
        self._request_id, self._framer = request_id, Framer()
        self._whole = bytearray()

    def see(self, chunk: bytes) -> bytes:
        self._whole += self._framer.feed(chunk)
        return chunk

    def end(self) -> None:
        frames = parse_frames(bytes(self._whole) + self._framer.last_frame())
        if any(name in (b"message_stop", b"error") for name, _ in reversed(frames)):
            return
        error = IncompleteStreamError("The stream ended before message_stop.")
        error.partial, error.request_id = rebuild(frames).message, self._request_id
        raise error


def _watch(
    request: APIRequest, response: APIResponse[Any] | AsyncAPIResponse[Any]
) -> _Watch | None:
    is_stream = "event-stream" in response.headers.get("content-type", "")
    if request.path == "/v1/messages" and is_stream:
        return _Watch(response.headers.get("request-id"))
    return None
