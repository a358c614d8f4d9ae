"""The error tree. The names are the official SDK's.

    AnthropicError
      APIError
        APIConnectionError          no whole answer arrived
          APITimeoutError
          IncompleteStreamError
        APIResponseValidationError  what arrived is not the Messages protocol
        APIStatusError              the API said no: one subclass for each error type
          InternalServerError       every 5xx

The class follows the error's `type`, not the HTTP status, so an `overloaded_error` is an
`OverloadedError` whether it comes as a 529 or as an event after a 200.

Each can also be built with the official SDK's arguments, around any request or response.
"""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Final, Literal

import msgspec

from thinwire.common.errors import AnthropicError
from thinwire.protocol.api import JSONObject
from thinwire.protocol.headers import ResponseInfo, SentRequest
from thinwire.protocol.records import Record
from thinwire.protocol.sentinels import Omit, omit

if TYPE_CHECKING:
    from thinwire.protocol.messages import Message

Deadline = Literal["connect", "first-byte", "idle", "total"]


class APIError(AnthropicError):
    """A call failed."""

    request: SentRequest
    """Set once the call has been attempted."""
    body: object = None
    request_id: str | None = None
    partial: "Message | None" = None
    """What a stream had delivered when it failed."""
    findings: Sequence[Any] = ()
    """What the client's checker found in the request, as it was sent."""
    changes: Sequence[Any] = ()
    """What the client repaired in the request."""
    _is_verbatim = False

    def __init__(self, message: str, request: Any = None, *, body: object = None) -> None:
        super().__init__(message)
        self.message, self.request, self.body = message, request, body

    def __str__(self) -> str:
        text = getattr(self, "message", None) or super().__str__()  # a test may skip `__init__`
        is_whole = not self.request_id or self._is_verbatim
        return text if is_whole else f"{text} (request {self.request_id})"


class APIConnectionError(APIError):
    """The server could not be reached, or the connection broke."""

    def __init__(self, message: str = "Connection error.", *, request: Any = None) -> None:
        super().__init__(message, request)


class APITimeoutError(APIConnectionError):
    """A deadline passed. `deadline` says which."""

    def __init__(
        self,
        deadline: Any = None,
        seconds: float | None = None,
        *,
        request: Any = None,
        message: str = "Request timed out.",
    ) -> None:
        if isinstance(deadline, str):
            message = (
                f"The {deadline} deadline of {seconds or 0:g} s passed. "
                f"To wait longer, raise Timeout({deadline.replace('-', '_')}_s=...)."
            )
        else:  # the official SDK has the request in this place
            deadline, request = "total", request or deadline
        super().__init__(message, request=request)
        self.deadline: Deadline = deadline


class IncompleteStreamError(APIConnectionError):
    """The stream ended before `message_stop`. `partial` is what had arrived."""

    closed_by_caller = False


class APIResponseValidationError(APIError):
    """The server's answer does not follow the protocol."""

    def __init__(
        self, response: Any = None, body: object = None, *, message: str = "The reply is not valid."
    ) -> None:
        """Takes a message, or the official SDK's arguments."""
        if isinstance(response, str):
            message, response = response, None
        super().__init__(message, body=body)
        self.response = response


class APIStatusError(APIError):
    """The API answered with an error, as a status or inside a stream."""

    status_code: int = 0
    usual_type: ClassVar[str] = "api_error"

    def __init__(
        self, message: object = None, response: Any = None, *, body: object | Omit = omit
    ) -> None:
        """Takes `(body, response)`, or the official SDK's `(message, response=, body=)`."""
        if isinstance(body, Omit):
            message, body = None, message
        error = _member(body, "error")
        self.response: ResponseInfo = response
        if response.status_code != 200 and isinstance(response.status_code, int):
            self.status_code = response.status_code
        self.type: str | None = _member(error, "type")
        self.api_message: str | None = _member(error, "message")
        details = _member(error, "details")
        self.details: Any = Record(details) if isinstance(details, dict) else details
        self.error_code: str | None = _member(details, "error_code")
        self.request_id = response.headers.get("request-id") or _member(body, "request_id")
        self.workspace_id: str | None = response.headers.get("anthropic-workspace-id")
        if message is None:
            where = "In the stream:" if response.status_code == 200 else self.status_code
            what = f"{self.type}: {self.api_message}" if self.api_message else f"{body!s:.300}"
            message = f"{where} {what}".strip()
        else:
            self._is_verbatim = True
        super().__init__(str(message), getattr(response, "request", None), body=body)


class BadRequestError(APIStatusError):
    status_code, usual_type = 400, "invalid_request_error"


class AuthenticationError(APIStatusError):
    status_code, usual_type = 401, "authentication_error"


class PaymentRequiredError(APIStatusError):
    status_code, usual_type = 402, "billing_error"


class PermissionDeniedError(APIStatusError):
    status_code, usual_type = 403, "permission_error"


class NotFoundError(APIStatusError):
    status_code, usual_type = 404, "not_found_error"


class ConflictError(APIStatusError):
    status_code, usual_type = 409, "conflict_error"


class ContentTooLargeError(APIStatusError):
    status_code, usual_type = 413, "request_too_large"


class UnprocessableEntityError(APIStatusError):
    status_code, usual_type = 422, "invalid_request_error"


class RateLimitError(APIStatusError):
    status_code, usual_type = 429, "rate_limit_error"


class InternalServerError(APIStatusError):
    status_code, usual_type = 500, "api_error"


class ServiceUnavailableError(InternalServerError):
    status_code, usual_type = 503, "api_error"


class GatewayTimeoutError(InternalServerError):
    status_code, usual_type = 504, "timeout_error"


class OverloadedError(InternalServerError):
    status_code, usual_type = 529, "overloaded_error"


_CLASSES: Final = (*APIStatusError.__subclasses__(), *InternalServerError.__subclasses__())
_BY_STATUS: Final = {cls.status_code: cls for cls in _CLASSES}
_BY_TYPE: Final = {cls.usual_type: cls for cls in reversed(_CLASSES)}  # the first listed wins
ERROR_TYPES: Final = frozenset(_BY_TYPE)


# These have the same status and type as a fault in the request, so only their words tell.
_ABOUT_THE_ACCOUNT: Final = re.compile(
    r"(?i)credit balance|(usage|spend|spending) limit|extra usage|purchase credits"
    r"|(organization|account|workspace) (has been|is) (disabled|suspended|archived)"
)


def is_about_the_account(message: str) -> bool:
    return bool(_ABOUT_THE_ACCOUNT.search(message))


def _member(value: object, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else None


def class_of_status(status: int) -> type[APIStatusError]:
    # A 200 here is an error event: the request was accepted, so the fault is the server's.
    server_fault = status >= 500 or status == 200
    return _BY_STATUS.get(status, InternalServerError if server_fault else APIStatusError)


def status_error(content: bytes, response: ResponseInfo) -> APIStatusError:
    """The exception for an error body, or for the data of an `error` event."""
    try:
        body = msgspec.json.decode(content)
    except (ValueError, RecursionError):
        body = content.decode(errors="replace")
    by_status = class_of_status(response.status_code)
    error_type = str(_member(_member(body, "error"), "type"))
    by_type = _BY_TYPE.get(error_type, by_status)
    status_says_more = response.status_code != 200 and by_status.usual_type == error_type
    chosen = by_status if status_says_more and by_status is not APIStatusError else by_type
    return chosen(body, msgspec.structs.replace(response, content=content))


def error_body(
    status: int, message: str, *, request_id: str | None = None, error_code: str | None = None
) -> JSONObject:
    """An error in the API's shape, with the type that the API gives this status."""
    cls = _BY_STATUS.get(status, InternalServerError if status >= 500 else BadRequestError)
    error: JSONObject = {"type": cls.usual_type, "message": message}
    if error_code:
        error["details"] = {"error_code": error_code}
    body: JSONObject = {"type": "error", "error": error}
    if request_id:
        body["request_id"] = request_id
    return body
