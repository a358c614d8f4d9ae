"""Server-sent events, on bytes.

Decoding has two steps, because the gateway needs only the first. `Framer` cuts a stream at the
end of its last whole frame and changes no byte. `parse_frames` reads the fields of whole frames.
Only CR and LF end a line, and text is never decoded here, so neither U+2028 nor a chunk that ends
inside a character can matter. Each byte is looked at a fixed number of times.
"""

from collections.abc import Mapping
from itertools import repeat
from typing import Any, Final

import msgspec

from thinwire.protocol.errors import APIResponseValidationError

# A fetched PDF arrives inside one event, so this has to be generous.
MAX_EVENT_BYTES: Final = 64 * 1024 * 1024
_MANY_FRAMES_BYTES: Final = 2048

PING: Final = b'event: ping\ndata: {"type": "ping"}\n\n'

Frame = tuple[bytes, bytes]
"""An event's name, which is empty if it has none, and its data."""


class Framer:
    """Takes chunks of any size, and gives the same bytes back in whole frames."""

    __slots__ = ("_max_event_bytes", "_pending")

    def __init__(self, max_event_bytes: int = MAX_EVENT_BYTES) -> None:
        self._max_event_bytes = max_event_bytes
        self._pending = bytearray()

    @property
    def pending(self) -> bytes:
        """The bytes of the frame that has not ended yet."""
        return bytes(self._pending)

    def last_frame(self) -> bytes:
        """At the end of the body: a `message_stop` that lacks only its blank line, made whole."""
        whole = self.pending + b"\n\n"
        is_stop = [(n, d.rstrip()[-1:]) for n, d in parse_frames(whole)] == [
            (b"message_stop", b"}")
        ]
        return whole if is_stop else b""

    def feed(self, chunk: bytes) -> bytes:
        pending = self._pending
        if not pending and chunk.endswith(b"\n\n"):
            whole = chunk
        else:
            searched = max(len(pending) - 1, 0)
            pending += chunk
            end = _end_of_last_frame(pending, searched)
            whole = bytes(pending[:end])
            del pending[:end]
        limit = self._max_event_bytes
        if len(pending) > limit or (len(whole) > limit and max(map(len, _split(whole))) > limit):
            raise APIResponseValidationError(f"A stream event is over the limit of {limit} bytes.")
        return whole


def _end_of_last_frame(buffer: bytearray, start: int) -> int:
    # Any two line ends in a row, whether CRLF, LF or CR, hold one of these pairs.
    pair = max(
        buffer.rfind(b"\n\n", start), buffer.rfind(b"\n\r", start), buffer.rfind(b"\r\r", start)
    )
    if pair < 0:
        return 0
    return pair + 3 if buffer[pair + 1 : pair + 3] == b"\r\n" else pair + 2


def _split(whole: bytes) -> list[bytes]:
    if b"\r" in whole:
        whole = whole.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return whole.split(b"\n\n")


def parse_frames(whole: bytes) -> list[Frame]:
    """The events in a run of whole frames. Comments and frames with no data are skipped."""
    if len(whole) > _MANY_FRAMES_BYTES and (frames := _parse_usual(whole)):
        return frames
    frames = []
    for block in _split(whole):
        lines = block.split(b"\n")
        if len(lines) == 2 and lines[0][:7] == b"event: " and lines[1][:6] == b"data: ":
            frames.append((lines[0][7:], lines[1][6:]))  # the only form that the API sends
        elif block and (frame := _parse_fields(lines)):
            frames.append(frame)
    return frames


def _parse_usual(whole: bytes) -> list[Frame]:
    """All at once, with no loop in Python. Empty unless every frame is as the API writes it."""
    lines = whole.split(b"\n")
    if b"\r" in whole or len(lines) % 3 != 1 or lines[-1] or any(lines[2::3]):
        return []
    names = list(map(bytes.removeprefix, lines[:-1:3], repeat(b"event: ")))
    data = list(map(bytes.removeprefix, lines[1::3], repeat(b"data: ")))
    removed = len(whole) - sum(map(len, names)) - sum(map(len, data))
    is_usual = removed == len(names) * len(b"event: \ndata: \n\n")
    return list(zip(names, data, strict=True)) if is_usual else []


def _parse_fields(lines: list[bytes]) -> Frame | None:
    name, data = b"", []
    for line in lines:
        key, _, value = line.removeprefix(b"\xef\xbb\xbf").partition(b":")
        if key == b"event":
            name = value.removeprefix(b" ")
        elif key == b"data":
            data.append(value.removeprefix(b" "))
    return (name, b"\n".join(data)) if data else None


def encode_event(event: Mapping[str, Any], padding: int = 0) -> bytes:
    """One frame, named for the event's `type`. The API pads with spaces before the last brace."""
    data = msgspec.json.encode(event)
    return b"event: %b\ndata: %b%b}\n\n" % (event["type"].encode(), data[:-1], b" " * padding)
