"""What answers in the API's place."""

import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import ClassVar, Final, NamedTuple

from starlette.datastructures import MutableHeaders
from starlette.types import Receive, Scope, Send

from thinwire.http.deadlines import Deadlines
from thinwire.http.destination import Destination
from thinwire.http.transport import Request, Response, Transport
from thinwire.models.hosting import FIRST_PARTY
from thinwire.simulator import Simulator
from thinwire.testing.scrubbing import REDACTED, Scrubber, is_secret_header
from thinwire.testing.tape import TapedReply

KEY: Final = "simulated"
_ISSUED: Final = re.compile(r"sk-ant-[\w-]{60,}")
"""Longer than a test would make one up."""
_KEY_HEADERS: Final = ("authorization", "x-api-key")
_SENT_AFTER: Final = "x-thinwire-skipped-s"


class Onward(NamedTuple):
    """Where a request was bound before it was diverted, and how it would have been sent."""

    destination: Callable[[], Destination]
    send: Callable[[Transport, Request, Deadlines], Awaitable[Response]]

    @classmethod
    def to(cls, base_url: str) -> "Onward":
        return cls(lambda: Destination(base_url, None, None), lambda via, *sent: via.send(*sent))


class StandIn(ABC):
    """An ASGI app, which serves one block."""

    is_live: ClassVar[bool] = False
    """Whether the API is behind it, so that keys are needed and waits are real."""
    real_waits = False

    def __init__(self) -> None:
        self._faults: list[str] = []

    @abstractmethod
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None: ...

    def headers_for(self, headers: dict[str, str], onward: Onward) -> dict[str, str]:
        """What a diverted request is to carry in place of its own headers."""
        kept = {name: value for name, value in headers.items() if not is_secret_header(name)}
        return kept | {"authorization": f"Bearer {KEY}"}

    def skip(self, seconds: float) -> None:
        """A client did not wait this long, and thinks that it has."""
        return

    def complain(self, fault: str) -> str:
        self._faults.append(fault)
        return fault

    def faults(self) -> list[str]:
        """Why the block must fail."""
        return self._faults

    def finish(self) -> None:
        """The block has succeeded so far. This may still `complain`."""
        return


class Simulation(StandIn):
    def __init__(self, simulator: Simulator, *, real_waits: bool = False) -> None:
        if simulator.platform != FIRST_PARTY:
            raise ValueError(
                "Leave `platform` out: this simulator answers the clouds' clients too. For one "
                "that plays a cloud, use Simulator(platform=...).serve() and pass on its url."
            )
        super().__init__()
        self._simulator, self.real_waits = simulator, real_waits
        self._test_keys = set(simulator._front.api_keys or ())  # noqa: SLF001
        self._real_keys = Scrubber().known
        self._skipped_s = self._advanced_s = 0.0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = MutableHeaders(scope=scope)
        skipped_s = max(float(headers.get(_SENT_AFTER, self._skipped_s)), self._advanced_s)
        self._simulator.advance(skipped_s - self._advanced_s)
        self._advanced_s = skipped_s
        del headers[_SENT_AFTER]
        # The simulator keeps its requests, and a client made in the block may bring a real key.
        for name in filter(is_secret_header, headers.keys()):
            key = headers[name].removeprefix("Bearer ")
            if (key in self._real_keys or _ISSUED.fullmatch(key)) and key not in self._test_keys:
                headers[name] = headers[name].replace(key, REDACTED)
        await self._simulator(scope, receive, send)

    def headers_for(self, headers: dict[str, str], onward: Onward) -> dict[str, str]:
        """A key that the simulator was told to accept is the test's own, so it stays."""
        sent = {headers.get(name, "").removeprefix("Bearer ") for name in _KEY_HEADERS}
        return headers if sent & self._test_keys else super().headers_for(headers, onward)

    def skip(self, seconds: float) -> None:
        self._skipped_s += seconds

    def stamp(self) -> tuple[str, str]:
        """A header for the time of sending. Calls that were paced would else arrive as a burst."""
        return _SENT_AFTER, str(self._skipped_s)

    def faults(self) -> list[str]:
        return self._faults + self._simulator.faults()


async def begin_reply(send: Send, reply: TapedReply) -> None:
    headers = [(name.encode(), value.encode()) for name, value in reply.headers.items()]
    await send({"type": "http.response.start", "status": reply.status, "headers": headers})


async def send_body(send: Send, body: bytes, *, is_last: bool = False) -> None:
    """If the last never comes, the server drops the connection."""
    await send({"type": "http.response.body", "body": body, "more_body": not is_last})
