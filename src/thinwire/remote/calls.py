"""One JSON answer from a gateway, or an error that says what to do."""

from collections.abc import Mapping
from typing import Any, Final

import msgspec

from thinwire.common.errors import AnthropicError
from thinwire.http.blocking import run_blocking
from thinwire.http.destination import Destination
from thinwire.http.failures import TransportError
from thinwire.http.fetch import fetch
from thinwire.http.urllib3_transport import Urllib3Transport
from thinwire.protocol.errors import APIResponseValidationError

_MOST_BYTES: Final = 64 * 1024 * 1024


def base_of(url: str, source: str) -> str:
    """With no slash at its end. `source` is the option or the variable that it came from."""
    try:
        Destination(url, "", None)
    except AnthropicError:
        raise AnthropicError(f"{source} must be a URL such as https://llm.example.com.") from None
    return url.strip().rstrip("/")


def call(method: str, url: str, headers: Mapping[str, str], body: bytes | None) -> tuple[int, Any]:
    """The status, and the JSON or else `None`. Raises `APIError` if there is no answer."""
    try:
        status, content = run_blocking(
            fetch(Urllib3Transport, method, url, headers, body, _MOST_BYTES)
        )
    except TransportError as failure:
        raise failure.error from None
    try:
        return status, msgspec.json.decode(content)
    except (ValueError, RecursionError):
        return status, None


def unexpected(url: str, status: int, what: str) -> APIResponseValidationError:
    advice = "Try again shortly." if status >= 500 else f"Is it {what}, with no /v1 or other path?"
    return APIResponseValidationError(f"{url} gave no answer that can be used ({status}). {advice}")
