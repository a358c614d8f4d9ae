"""Passes each request on to where it was bound, and keeps it with its reply.

A reply is noted before it is handed on, so whatever a caller has seen is in the recording. Secrets
are removed at the end, when all that the block will show of them is known.
"""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

from starlette.requests import Request as Incoming
from starlette.types import Receive, Scope, Send

from thinwire.common.errors import AnthropicError
from thinwire.http.aiohttp_transport import AiohttpTransport
from thinwire.http.deadlines import Deadlines, Timeout
from thinwire.http.failures import TransportError
from thinwire.http.headers import with_plain_headers
from thinwire.http.transport import Request, Response
from thinwire.platforms import environment
from thinwire.platforms.anthropic import BASE_URL
from thinwire.platforms.base import merged
from thinwire.simulator.endpoints import Rejection, new_id
from thinwire.testing.scrubbing import Redactions, Scrubber
from thinwire.testing.stand_in import KEY, Onward, StandIn, begin_reply, send_body
from thinwire.testing.tape import Take, TapedReply, TapedRequest, read_tape, write_tape
from thinwire.testing.transcribing import (
    kept_headers,
    scrubbed_request,
    taped_reply,
    taped_request,
    with_results_at,
)

_TICKET: Final = "x-thinwire-ticket"
_NOT_PASSED_ON: Final = ("host", "connection", "content-length", "transfer-encoding", _TICKET)


@dataclass
class _Passage:
    request: TapedRequest
    head: TapedReply | None = None
    body: bytearray = field(default_factory=bytearray)


class Taper(StandIn):
    is_live = True

    def __init__(self, path: Path, redact: Redactions = ()) -> None:
        super().__init__()
        self._path, self._scrubber = path, Scrubber(redact)
        self._usual = Onward.to(environment.base_url() or BASE_URL)
        self._key = environment.api_key()
        self._tickets: dict[str, Onward] = {}
        self._passages: list[_Passage] = []

    def headers_for(self, headers: dict[str, str], onward: Onward) -> dict[str, str]:
        ticket = secrets.token_hex()
        self._tickets[ticket] = onward
        return headers | {_TICKET: ticket}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        incoming = Incoming(scope, receive)
        body = await incoming.body()
        relay = asyncio.ensure_future(self._relay(incoming, body, send))
        caller_left = asyncio.ensure_future(receive())
        try:
            await asyncio.wait([relay, caller_left], return_when=asyncio.FIRST_COMPLETED)
            if relay.done():
                relay.result()
        finally:
            relay.cancel()
            caller_left.cancel()

    async def _relay(self, incoming: Incoming, body: bytes, send: Send) -> None:
        scope, headers = incoming.scope, merged(incoming.headers.items())
        self._scrubber.learn_from(headers)
        passage = _Passage(taped_request(incoming, body))
        if not scope["path"].startswith("/v1/oauth/"):  # a replay needs no login
            self._passages.append(passage)
        onward = self._tickets.pop(headers.get(_TICKET, ""), self._usual)
        headers = {name: value for name, value in headers.items() if name not in _NOT_PASSED_ON}
        headers["accept-encoding"] = "identity"
        if onward is self._usual and headers.get("authorization") == f"Bearer {KEY}":
            headers["authorization"] = f"Bearer {self._key or KEY}"  # it was made in another test
        target = (scope["raw_path"] + b"?" + scope["query_string"]).decode().removesuffix("?")
        request = Request(incoming.method, target, headers.items(), body)
        try:
            async with _response_to(request, onward) as response:
                await self._hand_on(response, passage, str(incoming.base_url).rstrip("/"), send)
        except (TransportError, AnthropicError) as failure:
            reason = failure.error if isinstance(failure, TransportError) else failure
            refusal = Rejection(400, self._give_up(str(reason)))
            await refusal.response(new_id("req"))(scope, incoming.receive, send)

    async def _hand_on(
        self, response: Response, passage: _Passage, base_url: str, send: Send
    ) -> None:
        info = with_plain_headers(response.info)
        self._scrubber.learn_from(info.headers)
        head = TapedReply(info.status_code, kept_headers(info.headers), end="abandoned")
        passage.head = head
        is_batch = passage.request.path.startswith("/v1/messages/batches")
        try:
            await begin_reply(send, head)
            while chunk := await response.read():
                passage.body += chunk
                if not is_batch:
                    await send_body(send, chunk)
        except TransportError:
            head.end = "broken"
        else:
            head.end = "whole"
        rest = with_results_at(base_url, bytes(passage.body)) if is_batch else b""
        await send_body(send, rest, is_last=head.end == "whole")

    def finish(self) -> None:
        self._takes()  # to learn the secrets that a later exchange names
        takes = self._takes()
        if not _has_success(takes):
            with suppress(OSError, ValueError):
                if _has_success(read_tape(self._path)):
                    self._give_up("No request succeeded. If that is meant, delete the file first.")
                    return
        try:
            if takes or self._path.exists():
                write_tape(self._path, takes)
        except OSError as error:
            self._give_up(str(error))

    def _takes(self) -> list[Take]:
        return [
            Take(
                scrubbed_request(each.request, self._scrubber),
                each.head
                and taped_reply(each.head, each.request.path, bytes(each.body), self._scrubber),
            )
            for each in self._passages
        ]

    def _give_up(self, reason: str) -> str:
        return self.complain(f"{self._path} was not written. {self._scrubber.clean_text(reason)}")


@asynccontextmanager
async def _response_to(request: Request, onward: Onward) -> AsyncIterator[Response]:
    transport = AiohttpTransport(onward.destination())
    try:
        with closing(await onward.send(transport, request, Deadlines(Timeout()))) as response:
            yield response
    finally:
        await asyncio.shield(transport.close())


def _has_success(takes: list[Take]) -> bool:
    return any(take.response and take.response.status < 400 for take in takes)
