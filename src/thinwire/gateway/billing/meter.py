"""Reads the usage out of a reply as it passes, without decoding its deltas."""

import re
from collections.abc import Sequence
from typing import Any, Final

import msgspec

from thinwire.models.tokens import estimate_tokens
from thinwire.protocol.accumulator import merge_usage
from thinwire.protocol.api import JSONObject
from thinwire.protocol.sse import parse_frames

DELTA: Final = b"content_block_delta"
# A raw line break can't be inside JSON, so no text in a reply can pass for this.
_DELTA_FRAME: Final = re.compile(rb"event: content_block_delta\ndata: .*\n\n")
_DELTA_WRAPPING_BYTES: Final = 120
_OPENING: Final = (b"message_start", b"ping", b"content_block_start")


class _MessageHead(msgspec.Struct):
    id: Any = None
    model: Any = None
    stop_reason: Any = None
    usage: JSONObject | None = None


class _EventHead(msgspec.Struct):
    type: str = ""
    message: _MessageHead | None = None
    delta: _MessageHead | None = None
    usage: JSONObject | None = None


_decode_message: Final = msgspec.json.Decoder(_MessageHead).decode
_decode_event: Final = msgspec.json.Decoder(_EventHead).decode


class Meter:
    """What has been seen of one upstream's reply. The relay feeds it, and `settle` reads it."""

    is_billable = False
    """The upstream may have begun work that it will charge for."""
    model = ""
    message_id: str | None = None
    stop_reason: str | None = None
    usage: JSONObject | None = None
    has_final_usage = False
    has_content = False
    first_content_s: float | None = None
    """How long after the request's arrival the first delta came."""
    is_finished = False
    """The stream's `message_stop` has come, or all of a reply that is not streamed."""
    error: bytes | None = None
    """The data of an `error` event."""
    captured: list[bytes] | None = None
    """The reply's bytes, for the audit log. `None` unless the key asks for that."""
    _deltas = 0
    _delta_bytes = 0

    @property
    def output_estimate(self) -> int:
        text_bytes = self._delta_bytes - self._deltas * _DELTA_WRAPPING_BYTES
        return max(estimate_tokens(text_bytes), self._deltas)

    def read_reply(self, body: bytes) -> None:
        """A reply that is not streamed."""
        try:
            self._take(_decode_message(body))
        except (ValueError, RecursionError):
            return
        self.is_finished, self.has_final_usage = True, self.usage is not None

    def read_frames(self, frames: bytes) -> tuple[int, Sequence[bytes]]:
        """Takes whole frames. Gives the number of deltas, and the names of the other events."""
        rest, deltas = _DELTA_FRAME.subn(b"", frames)
        self._delta_bytes += len(frames) - len(rest)
        names = []
        for name, data in parse_frames(rest) if rest else ():
            if not name or name in (b"message_start", b"message_delta"):
                name = self._read_event(data) or name
            if name == DELTA:
                deltas += 1
                self._delta_bytes += len(data) + len(b"event: content_block_delta\ndata: \n\n")
                continue
            names.append(name)
            if name == b"error":
                self.error = data
            elif name not in _OPENING:
                self.has_content = True
                self.is_finished |= name == b"message_stop"
        if deltas:
            self._deltas += deltas
            self.has_content = True
        return deltas, names

    def _read_event(self, data: bytes) -> bytes:
        try:
            event = _decode_event(data)
        except (ValueError, RecursionError):
            return b""
        if event.type == "message_start" and event.message:
            self._take(event.message)
        elif event.type == "message_delta":
            self._take(_MessageHead(stop_reason=event.delta and event.delta.stop_reason))
            if event.usage:
                self.usage = merge_usage(self.usage or {}, event.usage)
                self.has_final_usage = True
        return event.type.encode()

    def _take(self, message: _MessageHead) -> None:
        if isinstance(message.model, str):
            self.model = message.model
        if isinstance(message.id, str):
            self.message_id = message.id
        if isinstance(message.stop_reason, str):
            self.stop_reason = message.stop_reason
        self.usage = message.usage or self.usage
