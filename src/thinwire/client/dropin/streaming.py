"""The official SDK's names for streams and their events. One class here serves for several."""

from thinwire.client.streaming.streams import AsyncMessageStream, E_co, MessageStream
from thinwire.protocol.helper_events import (
    ContentBlockStopEvent,
    InputJsonEvent,
    MessageStopEvent,
    MessageStreamEvent,
    TextEvent,
)


class Stream(MessageStream[None, E_co]):
    """What `create(stream=True)` gives."""


class AsyncStream(AsyncMessageStream[None, E_co]):
    """What `await create(stream=True)` gives."""


MessageStreamManager = MessageStream
BetaMessageStream = MessageStream
BetaMessageStreamManager = MessageStream
AsyncMessageStreamManager = AsyncMessageStream
BetaAsyncMessageStream = AsyncMessageStream
BetaAsyncMessageStreamManager = AsyncMessageStream
BetaTextEvent = TextEvent
ParsedBetaTextEvent = TextEvent
BetaInputJsonEvent = InputJsonEvent
BetaMessageStopEvent = MessageStopEvent
ParsedMessageStopEvent = MessageStopEvent
ParsedBetaMessageStopEvent = MessageStopEvent
BetaContentBlockStopEvent = ContentBlockStopEvent
ParsedContentBlockStopEvent = ContentBlockStopEvent
ParsedBetaContentBlockStopEvent = ContentBlockStopEvent
BetaMessageStreamEvent = MessageStreamEvent
ParsedMessageStreamEvent = MessageStreamEvent
ParsedBetaMessageStreamEvent = MessageStreamEvent

__all__ = [
    "AsyncMessageStream",
    "AsyncMessageStreamManager",
    "AsyncStream",
    "BetaAsyncMessageStream",
    "BetaAsyncMessageStreamManager",
    "BetaContentBlockStopEvent",
    "BetaInputJsonEvent",
    "BetaMessageStopEvent",
    "BetaMessageStream",
    "BetaMessageStreamEvent",
    "BetaMessageStreamManager",
    "BetaTextEvent",
    "ContentBlockStopEvent",
    "InputJsonEvent",
    "MessageStopEvent",
    "MessageStream",
    "MessageStreamEvent",
    "MessageStreamManager",
    "ParsedBetaContentBlockStopEvent",
    "ParsedBetaMessageStopEvent",
    "ParsedBetaMessageStreamEvent",
    "ParsedBetaTextEvent",
    "ParsedContentBlockStopEvent",
    "ParsedMessageStopEvent",
    "ParsedMessageStreamEvent",
    "Stream",
    "TextEvent",
]  # fmt: skip
