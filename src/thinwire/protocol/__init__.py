"""What the Messages API says and how it says it. Nothing here touches the network.

api.py           its versions and its size limits
records.py       the base of every response type: a dict that is read through attributes
modelling.py     gives a record the methods of the official SDK's models
messages.py      a message
blocks.py        its blocks
citations.py     what a text block cites
server_results.py  what the API's own tools give back
usage.py         what a message counted
params/          the TypedDicts that a request is made of
sentinels.py     `omit` and `NOT_GIVEN`
resources.py     what the other endpoints answer
errors.py        the error tree
headers.py       what a response's headers say
sse.py           cuts a stream into frames
events.py        the events in those frames
helper_events.py  the events that the official SDK adds
accumulator.py   builds a message from its events
oauth.py         the grant types of signing in and of federation
pages.py         cuts a list into pages
envelope.py      changes some members of a request, and keeps the bytes of the rest
encoding.py      a request as bytes
media.py         tells images, PDFs and text apart by their bytes
images.py        reads an image's size
pdf.py           counts a PDF's pages
"""

from typing import TYPE_CHECKING

from thinwire.common.errors import AnthropicError
from thinwire.models.prices import Cost
from thinwire.protocol.blocks import CallBlock as ToolUseBlock
from thinwire.protocol.blocks import TextBlock, ThinkingBlock
from thinwire.protocol.errors import (
    APIConnectionError,
    APIError,
    APIResponseValidationError,
    APIStatusError,
    APITimeoutError,
    AuthenticationError,
    BadRequestError,
    ConflictError,
    ContentTooLargeError,
    GatewayTimeoutError,
    IncompleteStreamError,
    InternalServerError,
    NotFoundError,
    OverloadedError,
    PaymentRequiredError,
    PermissionDeniedError,
    RateLimitError,
    ServiceUnavailableError,
    UnprocessableEntityError,
)
from thinwire.protocol.headers import ResponseInfo
from thinwire.protocol.messages import Message
from thinwire.protocol.sentinels import NOT_GIVEN, NotGiven, Omit, not_given, omit
from thinwire.protocol.usage import Usage

# At run time these two are base classes, so `isinstance` holds for what is new to us too.
if TYPE_CHECKING:
    from thinwire.protocol.blocks import ContentBlock
    from thinwire.protocol.events import WireEvent as Event
else:
    from thinwire.protocol.blocks import Block as ContentBlock
    from thinwire.protocol.events import Event

__all__ = [
    "NOT_GIVEN",
    "APIConnectionError",
    "APIError",
    "APIResponseValidationError",
    "APIStatusError",
    "APITimeoutError",
    "AnthropicError",
    "AuthenticationError",
    "BadRequestError",
    "ConflictError",
    "ContentBlock",
    "ContentTooLargeError",
    "Cost",
    "Event",
    "GatewayTimeoutError",
    "IncompleteStreamError",
    "InternalServerError",
    "Message",
    "NotFoundError",
    "NotGiven",
    "Omit",
    "OverloadedError",
    "PaymentRequiredError",
    "PermissionDeniedError",
    "RateLimitError",
    "ResponseInfo",
    "ServiceUnavailableError",
    "TextBlock",
    "ThinkingBlock",
    "ToolUseBlock",
    "UnprocessableEntityError",
    "Usage",
    "not_given",
    "omit",
]
