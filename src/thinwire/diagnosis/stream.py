"""What is wrong with a stream, from its headers, its events and when they came."""

import json
from collections.abc import Iterator
from itertools import pairwise
from typing import Final, NamedTuple

from thinwire.diagnosis.recording import Recording
from thinwire.protocol.errors import status_error
from thinwire.protocol.headers import ResponseInfo

UNBUFFER: Final = "turn response buffering off in each proxy (nginx: `proxy_buffering off`)"
UNCOMPRESS: Final = "leave text/event-stream out of compression (nginx: `gzip off`)"

_SAME_BURST_S: Final = 0.002
_LONG_WAIT_S: Final = 0.15
_FEWEST_DELTAS: Final = 3
_DELTAS_IN_A_BUFFER: Final = 15
_MAY_FOLLOW: Final = {
    "": ("message_start",),
    "message_start": ("content_block_start", "message_delta"),
    "content_block_start": (
        "content_block_start",
        "content_block_delta",
        "content_block_stop",
        "message_delta",
    ),
    "content_block_delta": (
        "content_block_start",
        "content_block_delta",
        "content_block_stop",
        "message_delta",
    ),
    "content_block_stop": (
        "content_block_start",
        "content_block_delta",
        "content_block_stop",
        "message_delta",
    ),
    "message_delta": ("message_delta", "message_stop"),
    "message_stop": (),
}


class Diagnosis(NamedTuple):
    code: str
    message: str
    remedy: str


def diagnose(recording: Recording, stall_s: float) -> list[Diagnosis]:
    if recording.status not in (None, 200):
        error = status_error(recording.body, ResponseInfo(recording.status or 0, recording.headers))
        return [Diagnosis("error", str(error), "look the status up in the troubleshooting guide")]
    found = [*_compressed(recording), *_buffered(recording), *_stalled(recording, stall_s)]
    return [*found, *_disorder(recording), *_ending(recording)]


def _compressed(recording: Recording) -> Iterator[Diagnosis]:
    if (encoding := recording.headers.get("content-encoding", "identity")) != "identity":
        message = f"the stream is compressed with {encoding}, which usually delays its events"
        yield Diagnosis("compressed", message, UNCOMPRESS)


def _buffered(recording: Recording) -> Iterator[Diagnosis]:
    times = [event.at_s for event in recording.events if event.at_s is not None]
    deltas = recording.names.count("content_block_delta")
    gaps = [later - earlier for earlier, later in pairwise(times)]
    bursts = 1 + sum(gap > _SAME_BURST_S for gap in gaps)
    if "content-length" in recording.headers and recording.events:
        why = "it has a content-length, so something had all of it before it sent any"
    elif not times or deltas < _FEWEST_DELTAS or times[-1] < _LONG_WAIT_S:
        return
    elif times[-1] - times[0] < times[0] / 20:
        why = f"all {len(times)} events came at once, after {times[0]:.2f} s"
    elif deltas / bursts >= _DELTAS_IN_A_BUFFER and max(gaps) >= _LONG_WAIT_S:
        why = f"{deltas} deltas came in only {bursts} bursts"
    else:
        return
    yield Diagnosis("buffered", f"the stream looks buffered: {why}", UNBUFFER)


def _stalled(recording: Recording, stall_s: float) -> Iterator[Diagnosis]:
    times = [0, *(event.at_s for event in recording.events if event.at_s is not None)]
    gap_s, number = max(((b - a, n) for n, (a, b) in enumerate(pairwise(times), 1)), default=(0, 0))
    remedy = "look for a proxy that drops pings or buffers, and at the upstream's status"
    if recording.end == "silent":
        yield Diagnosis("stalled", f"nothing came after event {len(times) - 1}", remedy)
    elif gap_s >= stall_s:
        yield Diagnosis("stalled", f"nothing came for {gap_s:.1f} s before event {number}", remedy)


def _disorder(recording: Recording) -> Iterator[Diagnosis]:
    last, open_blocks = "", set[str]()
    for number, event in enumerate(recording.events, 1):
        try:
            index = str(json.loads(event.data).get("index"))
        except (ValueError, AttributeError, RecursionError):
            index = None
        if index is None or not event.name:
            message = f"event {number} has no name, or its data is not a JSON object"
            yield Diagnosis("malformed", message, "use a proxy that relays frames unchanged")
            return
        if event.name not in _MAY_FOLLOW:
            continue
        problem = None if event.name in _MAY_FOLLOW[last] else f"follows {last or 'nothing'}"
        if event.name.startswith("content_block"):
            if (index in open_blocks) == (event.name == "content_block_start"):
                problem = (
                    f"is for a block that is {'already' if index in open_blocks else 'not'} open"
                )
            open_blocks ^= set() if event.name == "content_block_delta" else {index}
        if problem:
            message = f"the stream is out of order: event {number}, {event.name}, {problem}"
            yield Diagnosis("out-of-order", message, "look for a proxy that retries or rebuilds")
            return
        last = event.name


def _ending(recording: Recording) -> Iterator[Diagnosis]:
    names = recording.names
    if "error" in names:
        data = recording.events[names.index("error")].data
        error = status_error(data, ResponseInfo(200, recording.headers))
        yield Diagnosis("error", str(error), "treat the reply as incomplete, and send it again")
    elif "message_stop" not in names and recording.end != "silent":
        how = "the connection broke" if recording.end == "broken" else "the body ended"
        where = f"after {names[-1]}" if names else "with no event"
        inside = ", inside a frame" if names and recording.framer.pending.strip() else ""
        message = f"the stream was cut: {how} {where}{inside}, before message_stop"
        yield Diagnosis("cut", message, "raise the read and idle timeouts of each proxy on the way")
