"""The events of a stream, exactly as they are on the wire."""

from typing import Final

from thinwire.protocol.api import JSONObject
from thinwire.protocol.messages import ContentBlock, Message, Usage, content_block
from thinwire.protocol.records import Record, field


class Event(Record):
    """Any event. `ping`, `message_stop` and unknown types are instances of this class."""

    __slots__ = ()
    type: str


class MessageStartEvent(Event):
    __slots__ = ()
    message: Message = field(Message, "message")


class ContentBlockStartEvent(Event):
    __slots__ = ()
    index: int
    content_block: ContentBlock = field(content_block, "content_block")


class ContentBlockDeltaEvent(Event):
    __slots__ = ()
    index: int
    delta: Record = field(Record, "delta")


class ContentBlockStopEvent(Event):
    __slots__ = ("content_block",)
    index: int
    incomplete: bool | None

    content_block: ContentBlock
    """The finished block. It is not on the wire, so it is kept out of the dict."""


class MessageDelta(Record):
    __slots__ = ()
    stop_reason: str | None
    stop_sequence: str | None
    stop_details: Record | None
    container: Record | None


class MessageDeltaEvent(Event):
    __slots__ = ()
    delta: MessageDelta = field(MessageDelta, "delta")
    usage: Usage = field(Usage, "usage")


_EVENT_CLASSES: Final[dict[str, type[Event]]] = {
    "message_start": MessageStartEvent,
    "content_block_start": ContentBlockStartEvent,
    "content_block_delta": ContentBlockDeltaEvent,
    "content_block_stop": ContentBlockStopEvent,
    "message_delta": MessageDeltaEvent,
}


def typed_event(data: JSONObject) -> Event:
    return _EVENT_CLASSES.get(data["type"], Event)(data)
