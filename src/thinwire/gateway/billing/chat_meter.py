"""Reads the usage out of a chat completion, and gives it in the terms of a message's."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Final

import msgspec

from thinwire.gateway.billing.meter import Meter
from thinwire.models.prices import token_count
from thinwire.models.tokens import estimate_tokens
from thinwire.protocol.api import JSONObject
from thinwire.protocol.sse import parse_frames

CHAT_PING: Final = b": ping\n\n"
"""A comment, since OpenAI's clients take every event for a chunk."""
_FRAME: Final = re.compile(rb"(?s).*?(?:(?>\r\n?|\n){2}|\Z)")
_NOTHING: Final = msgspec.Raw()


class _Text(msgspec.Struct):
    content: msgspec.Raw = _NOTHING
    tool_calls: msgspec.Raw = _NOTHING


class _Choice(msgspec.Struct):
    delta: _Text | None = None
    finish_reason: Any = None


class _Completion(msgspec.Struct):
    """A whole one, or a chunk of a stream."""

    model: Any = None
    choices: list[_Choice] | None = None
    usage: JSONObject | None = None
    error: Any = None


_decode: Final = msgspec.json.Decoder(_Completion).decode


class ChatMeter(Meter):
    _text_bytes = _chunks = 0

    @property
    def output_estimate(self) -> int:
        return max(estimate_tokens(self._text_bytes), self._chunks)

    def read_reply(self, body: bytes) -> None:
        self._text_bytes = len(body)
        if completion := _completion_in(body):
            self._note(completion)
            self.is_finished, self.has_final_usage = True, self.usage is not None

    def read_frames(self, frames: bytes) -> tuple[int, Sequence[bytes]]:
        before = self._chunks
        for _, data in parse_frames(frames):
            self.is_finished |= data.strip() == b"[DONE]"
            if chunk := _completion_in(data):
                self.began_s = self.began_s or time.monotonic()
                self.error = data if chunk.error else self.error
                self._note(chunk)
        self.has_content |= bool(self._chunks or self.stop_reason or self.is_finished)
        return self._chunks - before, ()

    def _note(self, completion: _Completion) -> None:
        if isinstance(completion.model, str):
            self.model = completion.model
        for choice in completion.choices or ():
            if isinstance(choice.finish_reason, str):
                self.stop_reason = choice.finish_reason
            if delta := choice.delta:
                raws = (bytes(delta.content), bytes(delta.tool_calls))
                if size := sum(len(raw) for raw in raws if raw not in (b"null", b'""', b"[]")):
                    self._text_bytes, self._chunks = self._text_bytes + size, self._chunks + 1
        # Which chunk has the usage is not documented. One before the end may not be the last word.
        if (usage := completion.usage) and "prompt_tokens" in usage:
            self.usage = {
                "input_tokens": token_count(usage, "prompt_tokens"),
                "output_tokens": token_count(usage, "completion_tokens"),
            }
            self.has_final_usage = bool(self.stop_reason or not completion.choices)


def without_usage_chunk(frames: bytes) -> bytes:
    """A caller who did not ask for it may count on every chunk having a choice."""
    if b"prompt_tokens" not in frames:
        return frames
    return b"".join(frame for frame in _FRAME.findall(frames) if not _has_only_usage(frame))


def _has_only_usage(frame: bytes) -> bool:
    chunks = (_completion_in(data) for _, data in parse_frames(frame))
    return any(chunk and chunk.usage and not (chunk.choices or chunk.error) for chunk in chunks)


def _completion_in(json: bytes) -> _Completion | None:
    with suppress(ValueError, RecursionError):
        return _decode(json)
    return None
