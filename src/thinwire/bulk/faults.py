"""Whose fault an error is, and whether it may pass."""

import random
import re
from typing import Final

from thinwire.client.call.exchange import is_retryable
from thinwire.http.failures import TransportError
from thinwire.protocol.api import JSONObject
from thinwire.protocol.errors import (
    APIError,
    APIStatusError,
    ContentTooLargeError,
    NotFoundError,
    error_body,
    is_about_the_account,
)

TRIES: Final = 8
"""With the backoff between them, these last about 40 seconds."""
_FIRST_BACKOFF_S: Final = 0.5
_LONGEST_BACKOFF_S: Final = 16
_ABOUT_A_HEADER: Final = re.compile(r"anthropic-(beta|version|workspace-id)")


def errored(error: APIError) -> JSONObject:
    """The result of a row that ended in this error."""
    match error.body:
        case {"error": {"type": str()} as detail}:
            body = {"type": "error", "error": detail, "request_id": error.request_id}
        case _:
            body = error_body(413 if isinstance(error, ContentTooLargeError) else 500, str(error))
    return {"type": "errored", "error": body}


def is_final(result: JSONObject) -> bool:
    """Whether the row needs no second try: it succeeded, or the API refused the request itself."""
    match result:
        case {"error": {"error": {"type": "invalid_request_error" | "request_too_large"} as error}}:
            message = str(error.get("message"))
            return not (is_about_the_account(message) or _ABOUT_A_HEADER.search(message))
    return result.get("type") == "succeeded"


def hits_every_row(error: APIError) -> bool:
    """Such as a bad key, no credit, or a spend limit."""
    return isinstance(error, APIStatusError) and (
        error.status_code in (401, 402)
        or (error.status_code == 429 and not is_retryable(error))
        or (error.status_code == 400 and is_about_the_account(str(error.api_message)))
    )


def is_about_the_row(error: APIError) -> bool:
    """Whether no other row need fail in this way, as when this one names a deleted file."""
    is_missing = isinstance(error, NotFoundError) and "file" in str(error.api_message).lower()
    return is_missing or is_final(errored(error))


def never_left(error: APIError) -> bool:
    """Whether it is certain that the server did not see the request."""
    return isinstance(error.__context__, TransportError) and not error.__context__.was_sent


def pause_s(error: APIError, failures: int) -> float:
    """What the server asked for, or else a backoff."""
    if isinstance(error, APIStatusError) and (asked_s := error.response.retry_after_s):
        return asked_s
    backoff_s: float = _FIRST_BACKOFF_S * 2 ** min(failures - 1, TRIES)
    return min(backoff_s, _LONGEST_BACKOFF_S) * random.uniform(0.75, 1)
