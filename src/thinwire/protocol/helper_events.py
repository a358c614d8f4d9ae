"""The events that the official SDK's `messages.stream` adds to the wire's, or adds to."""

from typing import Any, Literal

from thinwire.protocol import events
from thinwire.protocol.blocks import ContentBlock
from thinwire.protocol.citations import TextCitation
from thinwire.protocol.events import Event
from thinwire.protocol.messages import ParsedMessage
from thinwire.protocol.modelling import Beta


class TextEvent(Event):
    type: Literal["text"]
    text: str
    snapshot: str
    """The block's text so far."""
    replayed: Beta[bool | None]

    def parsed_snapshot(self) -> dict[str, Any]:
        """The JSON so far, of a reply that has an output format."""
        import jiter

        value: dict[str, Any] = jiter.from_json(
            self.snapshot.encode(), partial_mode="trailing-strings"
        )
        return value


class CitationEvent(Event):
    type: Literal["citation"]
    citation: TextCitation
    snapshot: list[TextCitation]
    replayed: Beta[bool | None]


class ThinkingEvent(Event):
    type: Literal["thinking"]
    thinking: str
    snapshot: str
    replayed: Beta[bool | None]


class SignatureEvent(Event):
    type: Literal["signature"]
    signature: str


class InputJsonEvent(Event):
    type: Literal["input_json"]
    partial_json: str
    snapshot: object
    """The members of the tool's input that are whole so far."""
    replayed: Beta[bool | None]


class CompactionEvent(Event):
    type: Literal["compaction"]
    content: str | None
    encrypted_content: str | None


class ContentBlockStopEvent(events.RawContentBlockStopEvent):
    index: int
    type: Literal["content_block_stop"]
    incomplete: Beta[bool | None]
    content_block: ContentBlock


class MessageStopEvent(events.RawMessageStopEvent):
    type: Literal["message_stop"]
    message: ParsedMessage[Any]


MessageStreamEvent = (
    TextEvent
    | CitationEvent
    | ThinkingEvent
    | SignatureEvent
    | InputJsonEvent
    | CompactionEvent
    | events.RawMessageStartEvent
    | events.RawContentBlockStartEvent
    | events.RawContentBlockDeltaEvent
    | ContentBlockStopEvent
    | events.RawMessageDeltaEvent
    | MessageStopEvent
)
