"""A response as it arrived, chunk by chunk. No retry, no holding back, no judgement."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from thinwire.http.blocking import run_blocking
from thinwire.http.deadlines import Deadlines, Timeout
from thinwire.http.destination import Destination
from thinwire.http.failures import TransportError
from thinwire.http.headers import with_plain_headers
from thinwire.http.transport import Request
from thinwire.http.urllib3_transport import Urllib3Transport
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
    transport = Urllib3Transport(Destination(base_url, None, None))
    request = Request("POST", "/v1/messages", headers.items(), body)
    deadlines, began_s = Deadlines(Timeout(10, None, idle_s, None)), time.monotonic()
    deadlines.limit_silence()  # the same patience before the headers as after them
    try:
        response = run_blocking(transport.send(request, deadlines))
    except TransportError as failure:
        if not (failure.is_timeout and failure.was_sent):
            raise failure.error from None
        recording.end = "silent"
        return
    info = with_plain_headers(response.info)
    recording.status, recording.headers = info.status_code, info.headers
    try:
        yield []
        while chunk := run_blocking(response.read()):
            yield recording.add(time.monotonic() - began_s, chunk)
        yield recording.add(time.monotonic() - began_s, b"")
    except TransportError as failure:
        recording.end = "silent" if failure.is_timeout else "broken"
    finally:
        response.close()
        run_blocking(transport.close())
