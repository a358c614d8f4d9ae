"""A cloud's response, in first-party form."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Final

import msgspec

from thinwire.http.failures import TransportError
from thinwire.http.headers import HeaderChanges, Headers, RawHeaders
from thinwire.http.transport import Response, read_all
from thinwire.protocol.api import JSONObject
from thinwire.protocol.encoding import to_json
from thinwire.protocol.errors import APIResponseValidationError, OverloadedError, error_body
from thinwire.protocol.headers import ResponseInfo

ESTIMATED: Final = "x-thinwire-estimated"
_MOST_WHOLE_BYTES: Final = 1024 * 1024
_MOST_QUOTED: Final = 300
_AS_JSON: Final = {
    "content-type": "application/json",
    "content-length": None,
    "content-encoding": None,
}
_RELAYED: Final = "The model returned the following errors: "
_SIGNED_TEXT: Final = "The Canonical String"
"""What follows this in AWS's refusal of a signature has the session token in it."""
_OVERFLOW: Final = re.compile(r"(?i)input is too long")


class Relabelled:
    """A response with some of its headers changed."""

    def __init__(self, response: Response, changes: HeaderChanges) -> None:
        self._response = response
        self.info, self.raw_headers = _head(
            response.info.status_code, response.raw_headers, changes
        )

    @property
    def has_ended(self) -> bool:
        return self._response.has_ended

    async def read(self) -> bytes:
        return await self._response.read()

    def close(self) -> None:
        self._response.close()


class Whole:
    """A response of JSON that we wrote, or that we have already read."""

    has_ended = False

    def __init__(
        self,
        status: int,
        body: JSONObject | bytes,
        changes: HeaderChanges | None = None,
        original: RawHeaders | None = None,
    ) -> None:
        self.body = body if isinstance(body, bytes) else to_json(body)
        self.info, self.raw_headers = _head(status, original or [], {**_AS_JSON, **(changes or {})})

    async def read(self) -> bytes:
        had_ended, self.has_ended = self.has_ended, True
        return b"" if had_ended else self.body

    def close(self) -> None:
        pass


def _head(
    status: int, original: RawHeaders, changes: HeaderChanges
) -> tuple[ResponseInfo, RawHeaders]:
    raw = [pair for pair in original if pair[0].decode("latin-1").lower() not in changes]
    raw += [
        (name.encode(), value.encode(errors="replace")) for name, value in changes.items() if value
    ]
    plain = Headers(
        (name.decode("latin-1").lower(), value.decode("latin-1")) for name, value in raw
    )
    return ResponseInfo(status, plain), raw


async def small_body(response: Response) -> bytes:
    """All of an error or a count, or nothing if it broke. The status then says what there is."""
    try:
        with suppress(TransportError, APIResponseValidationError):
            return await read_all(response, _MOST_WHOLE_BYTES)
        return b""
    finally:
        response.close()


def _error_in(body: bytes) -> Any:
    """Google puts the error of a stream in an array."""
    try:
        found = msgspec.json.decode(body)
    except (ValueError, RecursionError):
        return None
    return found[0] if found and isinstance(found, list) else found


def message_in(body: bytes) -> str:
    """The message of an error, in any cloud's shape."""
    match _error_in(body):
        case {"error": {"message": str(text)}} | {"error": str(text)}:
            return text
        case {"message": str(text)} | {"Message": str(text)}:
            return text
    return body[:_MOST_QUOTED].decode(errors="replace").strip()


def _reworded(message: str) -> str:
    """Programs recover from an error by the first party's wording, such as by compacting."""
    message = message.removeprefix(_RELAYED).partition(_SIGNED_TEXT)[0].strip()
    return f"prompt is too long: {message}" if _OVERFLOW.match(message) else message


def cloud_error(status: int, message: str, request_id: str | None = None) -> JSONObject:
    body = error_body(status, _reworded(message), request_id=request_id)
    if status == 503:  # which is how a cloud says that it has no capacity
        body["error"]["type"] = OverloadedError.usual_type
    return body


def first_party_error(status: int, body: bytes, headers: Mapping[str, str], advice: str) -> bytes:
    """One that the model's own server wrote keeps its bytes. Any other also gets the `advice`."""
    match found := _error_in(body):
        case {"type": "error", "error": {"type": str(), "message": str(text)}}:
            if text != _reworded(text) or body.lstrip().startswith(b"["):
                found["error"]["message"] = _reworded(text)
                return to_json(found)
            return body
    message = message_in(body) or f"The platform answered {status}."
    error = cloud_error(status, message, headers.get("request-id"))
    error["error"]["message"] += f" {advice}" * bool(advice)
    return to_json(error)
