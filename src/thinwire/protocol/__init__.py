"""What the Messages API says and how it says it. Nothing here touches the network."""

from thinwire.common.errors import AnthropicError
from thinwire.models.prices import Cost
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
from thinwire.protocol.events import Event
from thinwire.protocol.headers import ResponseInfo
from thinwire.protocol.messages import (
    ContentBlock,
    Message,
    TextBlock,
    ThinkingBlock,
    ToolUseBlock,
    Usage,
)

__all__ = [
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
]
