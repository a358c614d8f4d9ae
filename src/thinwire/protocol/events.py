"""The events of a stream, exactly as they are on the wire."""

from collections.abc import Callable
from typing import Final, Literal

from thinwire.protocol.api import JSONObject
from thinwire.protocol.blocks import ContentBlock
from thinwire.protocol.citations import TextCitation
from thinwire.protocol.messages import Container, Message, StopDetails, StopReason
from thinwire.protocol.modelling import Beta
from thinwire.protocol.records import Record, converter
from thinwire.protocol.usage import (
    ContextManagementResponse,
    InputTransformation,
    MessageDeltaUsage,
)


class TextDelta(Record):
    text: str
    type: Literal["text_delta"]


class InputJSONDelta(Record):
    partial_json: str
    type: Literal["input_json_delta"]


class CitationsDelta(Record):
    citation: TextCitation
    type: Literal["citations_delta"]


class ThinkingDelta(Record):
    estimated_tokens: Beta[int | None]
    thinking: str
    type: Literal["thinking_delta"]


class SignatureDelta(Record):
    signature: str
    type: Literal["signature_delta"]


class CompactionContentBlockDelta(Record):
    content: str | None
    encrypted_content: str | None
    type: Literal["compaction_delta"]


RawContentBlockDelta = (
    TextDelta
    | InputJSONDelta
    | CitationsDelta
    | ThinkingDelta
    | SignatureDelta
    | CompactionContentBlockDelta
)


class Delta(Record):
    container: Container | None
    stop_details: StopDetails | None
    stop_reason: StopReason | None
    stop_sequence: str | None


class Event(Record):
    """The base of every event, and the class of one whose type is new to us."""

    type: str


class RawMessageStartEvent(Event):
    message: Message
    type: Literal["message_start"]


class RawContentBlockStartEvent(Event):
    content_block: ContentBlock
    index: int
    type: Literal["content_block_start"]


class RawContentBlockDeltaEvent(Event):
    delta: RawContentBlockDelta
    index: int
    type: Literal["content_block_delta"]
    replayed: Beta[bool | None]


class RawContentBlockStopEvent(Event):
    __slots__ = ("content_block",)
    index: int
    type: Literal["content_block_stop"]
    incomplete: Beta[bool | None]
    content_block: ContentBlock
    """The finished block. It is not on the wire, so it is kept out of the dict."""


class RawMessageDeltaEvent(Event):
    context_management: Beta[ContextManagementResponse | None]
    delta: Delta
    type: Literal["message_delta"]
    usage: MessageDeltaUsage
    input_transformations: Beta[list[InputTransformation] | None]


class RawMessageStopEvent(Event):
    type: Literal["message_stop"]


class PingEvent(Event):
    type: Literal["ping"]


RawMessageStreamEvent = (
    RawMessageStartEvent
    | RawContentBlockStartEvent
    | RawContentBlockDeltaEvent
    | RawContentBlockStopEvent
    | RawMessageDeltaEvent
    | RawMessageStopEvent
)


WireEvent = RawMessageStreamEvent | PingEvent


typed_event: Final[Callable[[JSONObject], WireEvent]] = converter(WireEvent)
