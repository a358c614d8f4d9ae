"""Builds a message from the events of its stream.

Blocks are kept by `index`, so deltas of open blocks may interleave. Fragments are collected and
joined once, when their block stops, which keeps the work linear in the size of the stream. No
event is changed: the caller may still be holding it. Some compatible servers start one index
twice, and then both blocks are kept.
"""

import json
import operator
from collections.abc import Iterable
from typing import Any, Final, NamedTuple

import msgspec

from thinwire.protocol.api import JSONObject
from thinwire.protocol.blocks import CallBlock, ContentBlock, content_block
from thinwire.protocol.errors import APIResponseValidationError
from thinwire.protocol.messages import Message
from thinwire.protocol.sse import Frame

# Delta type -> the field of the delta that holds a fragment.
_FRAGMENT_FIELDS: Final = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "input_json_delta": "partial_json",
}


class _BlockStart(msgspec.Struct):
    """What must be sound now, since a snapshot has to work whatever follows."""

    type: str
    text: str | None = None
    thinking: str | None = None


class _OpenBlock:
    __slots__ = ("data", "fragments")

    def __init__(self, start: JSONObject) -> None:
        self.data = dict(start)
        msgspec.convert(start, _BlockStart)
        self.fragments: dict[str, list[str]] = {name: [] for name in _FRAGMENT_FIELDS.values()}

    def apply(self, delta: JSONObject) -> None:
        kind = delta["type"]
        if name := _FRAGMENT_FIELDS.get(kind):
            self.fragments[name].append(str.__str__(delta[name]))  # refuses what is not text
        elif kind == "citations_delta":
            self.data["citations"] = [*(self.data.get("citations") or ()), delta["citation"]]
        elif kind in ("signature_delta", "compaction_delta"):
            self.data.update((name, value) for name, value in delta.items() if name != "type")

    def _joined(self, name: str) -> str:
        """The fragments are kept joined, for a caller that asks again after each one."""
        fragments = self.fragments[name]
        fragments[:] = [whole := "".join(fragments)]
        return whole

    def build(self, *, finished: bool) -> ContentBlock:
        block = content_block(self.data)
        for name in ("text", "thinking"):
            if self.fragments[name]:
                block[name] = (block.get(name) or "") + self._joined(name)
        if source := self._joined("partial_json"):
            try:
                block["input"] = msgspec.json.decode(source)
            except (ValueError, RecursionError):
                block["input"], finished = _parse_fragment(source), False
        if not finished and isinstance(block, CallBlock):
            block.incomplete = True
        return block

    def withdraw(self) -> list[JSONObject]:
        """This block as the API reports it under `incomplete_content`."""
        block = self.build(finished=False)
        entry = {**block, "type": f"incomplete_{block.type}"}
        if isinstance(block, CallBlock):
            entry.pop("input", None)
            entry["tool_use_id"] = entry.pop("id")
            entry["partial_json"] = self._joined("partial_json")
        elif block.type == "thinking":
            entry.pop("signature", None)
        elif block.type != "text":
            return []
        return [entry]


def _parse_fragment(source: str) -> Any:
    """The members that were whole when the JSON stopped, as in an unstreamed reply."""
    import jiter

    try:
        return jiter.from_json(source.encode(), partial_mode=True)
    except ValueError:
        return {}


def _in_order(blocks: dict[int, ContentBlock]) -> list[ContentBlock]:
    return [blocks[index] for index in sorted(blocks)]


def merge_usage(usage: JSONObject, update: JSONObject) -> JSONObject:
    """Counts are cumulative: a later one replaces an earlier one, unless it is left out."""
    return usage | {name: value for name, value in update.items() if value is not None}


class Accumulator:
    """Takes each event through `add`. Unknown events and deltas leave the message as it is."""

    __slots__ = ("_closed", "_earlier", "_message", "_open", "stopped")

    def __init__(self) -> None:
        self._message: JSONObject | None = None
        self._open: dict[int, _OpenBlock] = {}
        self._closed: dict[int, ContentBlock] = {}
        self._earlier: list[ContentBlock] = []
        """The blocks from before an index was started again."""
        self.stopped = False
        """Whether `message_stop` has come."""

    def add(self, event: JSONObject) -> ContentBlock | None:
        """Take one event. For a `content_block_stop`, return the block that it ends."""
        kind = event["type"]
        try:
            if kind == "content_block_delta":
                block = self._open.get(event["index"]) or self._reopened(event["index"])
                block.apply(event["delta"])
            elif kind == "content_block_start":
                self._start_block(event)
            elif kind == "content_block_stop":
                return self._stop_block(event)
            elif kind == "message_start" and self._message is None:
                self._message = dict(event["message"])
                self._closed = dict(enumerate(map(content_block, self._message["content"])))
            elif kind == "message_start":
                raise APIResponseValidationError("The stream has a second message_start.")
            elif kind == "message_delta":
                self._update(event)
            elif kind == "message_stop":
                self._started()
                self.stopped = True
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            raise APIResponseValidationError(
                f"A {kind} event is malformed, or names a block that is not open."
            ) from error
        return None

    def snapshot(self) -> Message | None:
        """The message so far, or `None` before `message_start`."""
        if self._message is None:
            return None
        blocks = self._closed | {i: block.build(finished=False) for i, block in self._open.items()}
        return Message(self._message, content=[*self._earlier, *_in_order(blocks)])

    def open_block(self, index: int) -> ContentBlock:
        """As far as it has come. A delta for it must just have been added."""
        return self._open[index].build(finished=False)

    def _started(self) -> JSONObject:
        if self._message is None:
            raise APIResponseValidationError("The stream does not begin with message_start.")
        return self._message

    def _start_block(self, event: JSONObject) -> None:
        message, block = self._started(), event["content_block"]
        index, opened = operator.index(event["index"]), _OpenBlock(block)
        if index in self._open or index in self._closed:
            self._make_way(index, block)
        self._open[index] = opened
        if message.get("incomplete_content"):
            message["incomplete_content"] = []
        if block["type"] == "fallback":
            message["model"] = block["to"]["model"]

    def _make_way(self, index: int, new: JSONObject) -> None:
        """Keep the block that had this index, unless `new` only announces it again."""
        is_repeat = False
        if (unstopped := self._open.pop(index, None)) is not None:
            self._closed[index] = unstopped.build(finished=any(unstopped.fragments["partial_json"]))
            is_repeat = self._closed[index] == new
        if is_repeat or ("id" in new and self._closed[index].get("id") == new["id"]):
            del self._closed[index]
        else:
            self._earlier += _in_order(self._closed)
            self._closed = {}

    def _reopened(self, index: int) -> _OpenBlock:
        """A guardrail on Bedrock may go on with a text block that has ended."""
        if self._closed[index].get("type") != "text":
            raise KeyError(index)
        self._open[index] = block = _OpenBlock(self._closed.pop(index))
        return block

    def _stop_block(self, event: JSONObject) -> ContentBlock:
        block = self._open.get(event["index"]) or self._reopened(event["index"])
        del self._open[event["index"]]
        if event.get("incomplete"):
            self._started()["incomplete_content"] = block.withdraw()
            return block.build(finished=False)
        self._closed[int(event["index"])] = finished = block.build(finished=True)
        return finished

    def _update(self, event: JSONObject) -> None:
        message = self._started()
        beside = {k: v for k, v in event.items() if k not in ("type", "delta", "usage")}
        for name, value in (beside | event["delta"]).items():
            if value is not None or name not in message:
                message[name] = value
        message["usage"] = merge_usage(message.get("usage") or {}, event.get("usage") or {})


class Rebuilt(NamedTuple):
    message: Message | None
    """As far as the frames go, or up to a malformed one. `None` if no message had begun."""
    is_sound: bool
    """Whether every frame could be read. A stream that was merely cut short is sound."""


def rebuild(frames: Iterable[Frame]) -> Rebuilt:
    """The message in a stream that was kept as frames. It never raises."""
    accumulator = Accumulator()
    try:
        for _, data in frames:
            accumulator.add(json.loads(data))
    except (ValueError, RecursionError, LookupError, TypeError, APIResponseValidationError):
        return Rebuilt(accumulator.snapshot(), False)
    return Rebuilt(accumulator.snapshot(), True)
