"""Answers each request with the first unused reply that was recorded for it."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Final

import msgspec
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from thinwire.simulator.endpoints import Rejection, new_id
from thinwire.simulator.verdict import FaultsFound
from thinwire.testing.differences import Disagreement, as_diff, differences
from thinwire.testing.scrubbing import Redactions, Scrubber
from thinwire.testing.stand_in import StandIn, begin_reply, send_body
from thinwire.testing.tape import Take, TapedRequest, read_tape
from thinwire.testing.transcribing import body_of, scrubbed_request, taped_request

_PATIENCE_S: Final = 10
"""For a caller to leave a reply, as it did when that was recorded."""
_MOST_QUOTED: Final = 80


class Player(StandIn):
    def __init__(self, path: Path, remedy: str, redact: Redactions = ()) -> None:
        """`remedy` says how to record."""
        super().__init__()
        self._path, self._remedy, self._scrubber = path, remedy, Scrubber(redact)
        try:  # a block that makes no request needs no file
            takes = read_tape(path) if path.exists() else []
        except (OSError, ValueError) as error:
            raise FaultsFound(
                f"Can't read the recording {path}: {error}.\nMend it, or {remedy}"
            ) from None
        self._takes = dict(enumerate(takes, 1))
        self._unused = dict(self._takes)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            reply = self._take(taped_request(request, await request.body())).response
        except Rejection as refusal:
            return await refusal.response(new_id("req"))(scope, receive, send)
        if reply:
            await begin_reply(send, reply)
            await send_body(send, body_of(reply, str(request.base_url).rstrip("/")))
            if reply.end == "whole":
                await send_body(send, b"", is_last=True)
        if reply is None or reply.end == "abandoned":
            with suppress(TimeoutError):
                await asyncio.wait_for(receive(), _PATIENCE_S)
        return None

    def _take(self, request: TapedRequest) -> Take:
        request = scrubbed_request(request, self._scrubber)
        same = (n for n, take in self._unused.items() if take.request == request)
        for number in chain(same, self._unused):  # so a redaction takes no other request's reply
            if not any(_compare(self._unused[number], request)):
                return self._unused.pop(number)
        raise Rejection(400, self.complain(self._explain(request)))

    def _explain(self, request: TapedRequest) -> str:
        if not self._path.exists():
            return f"There is no recording at {self._path}.\nTo make it, {self._remedy}"
        found = {number: list(_compare(take, request)) for number, take in self._takes.items()}

        def distance(number: int) -> tuple[bool, int, bool]:
            is_elsewhere = any(each.place in ("method", "path") for each in found[number])
            size = sum(each.size() for each in found[number])
            return is_elsewhere, size, number not in self._unused

        problem = "The recording has no requests."
        if nearest := min(found, key=distance, default=0):
            problem = (
                f"The nearest is its request {nearest}:\n{as_diff(found[nearest])}"
                if found[nearest]
                else f"It is the same as request {nearest}, and was sent more often than recorded."
            )
        return (
            f"{request.method} {request.path} is not in {self._path}.\n{problem}\n"
            f"If the change is meant, {self._remedy}"
        )

    def finish(self) -> None:
        if self._unused:
            lines = [f"  {n}: {_summary(take.request)}" for n, take in self._unused.items()]
            self.complain(
                f"These requests in {self._path} were never sent:\n" + "\n".join(lines) + "\n"
                f"If the change is meant, {self._remedy}"
            )


def _compare(take: Take, request: TapedRequest) -> Iterator[Disagreement]:
    return differences(msgspec.structs.asdict(take.request), msgspec.structs.asdict(request))


def _summary(request: TapedRequest) -> str:
    match request.body:
        case {"messages": [*_, {"content": content}]}:
            return f"{request.method} {request.path}, ending with {content!r:.{_MOST_QUOTED}}"
    return f"{request.method} {request.path}"
