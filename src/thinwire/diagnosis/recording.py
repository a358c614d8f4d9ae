"""A response as it arrived, chunk by chunk. No retry, no holding back, no judgement."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from thinwire.http.deadlines import Clock, Deadlines, Timeout
from thinwire.http.destination import Destination
from thinwire.http.transport import Request, run_blocking
from thinwire.http.urllib3_transport import Urllib3Transport
from thinwire.protocol.errors import APIConnectionError, APITimeoutError
from thinwire.protocol.sse import Framer, parse_frames


class TimedEvent(NamedTuple):
    at_s: float | None
    """`None` in a stream that was saved."""
    name: str
    data: bytes


@dataclass
class Recording:
    status: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    chunks: list[tuple[float | None, bytes]] = field(default_factory=list)
    events: list[TimedEvent] = field(default_factory=list)
    end: Literal["clean", "broken", "silent"] = "clean"
    framer: Framer = field(default_factory=Framer)

    @property
    def body(self) -> bytes:
        return b"".join(chunk for _, chunk in self.chunks)

    @property
    def names(self) -> list[str]:
        return [event.name for event in self.events]

    def add(self, at_s: float | None, chunk: bytes) -> list[TimedEvent]:
        """An empty chunk is the end of the body. Gives the events that are new."""
        self.chunks.append((at_s, chunk))
        frames = parse_frames(self.framer.feed(chunk) if chunk else self.framer.last_frame())
        new = [TimedEvent(at_s, name.decode(errors="replace"), data) for name, data in frames]
        self.events += new
        return new


def record(
    recording: Recording, base_url: str, headers: dict[str, str], body: bytes, idle_s: float
) -> Iterator[list[TimedEvent]]:
    """Post a request. Yields once when the headers have come, and then for each chunk."""
    destination = Destination(base_url, None, None)
    transport, timeout = Urllib3Transport(destination), Timeout(10, None, idle_s, None)
    request = Request("POST", "", f"{destination.prefix}/v1/messages", headers, body, timeout, "")
    deadlines, began_s = Deadlines(timeout, Clock()), time.monotonic()
    deadlines.got_headers()  # the same patience before them as after
    try:
        response = run_blocking(transport.send(request, deadlines))
    except APITimeoutError as error:
        if error.deadline == "connect":
            raise
        recording.end = "silent"
        return
    recording.status, recording.headers = response.info.status_code, response.info.headers
    try:
        yield []
        while chunk := run_blocking(response.read()):
            yield recording.add(time.monotonic() - began_s, chunk)
        yield recording.add(time.monotonic() - began_s, b"")
    except APIConnectionError as error:
        recording.end = "silent" if isinstance(error, APITimeoutError) else "broken"
    finally:
        response.close()
        run_blocking(transport.close())
