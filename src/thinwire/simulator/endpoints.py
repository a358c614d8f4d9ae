"""What every endpoint shares: the request as received, JSON answers, refusals, ids and pages."""

import base64
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Final

import msgspec
from starlette.datastructures import Headers, QueryParams
from starlette.responses import Response

from thinwire.protocol.api import JSONObject, split_betas
from thinwire.protocol.errors import error_body

ID_MARK: Final = "01Sim"
_DEFAULT_PAGE_SIZE: Final = 20
_MAX_PAGE_SIZE: Final = 1000


@dataclass(slots=True)
class Received:
    """One request, and how it was answered. The repr leaves out keys and prompts."""

    method: str
    path: str
    query: QueryParams = field(repr=False)
    headers: Headers = field(repr=False)
    request_id: str
    body: bytes = field(default=b"", repr=False)
    status: int | None = None
    message: JSONObject | None = field(default=None, repr=False)
    """The whole message that was prepared, even if a fault then cut it short."""
    disconnected: bool = False
    """Whether the caller left before the reply had ended."""

    @property
    def json(self) -> Any:
        return msgspec.json.decode(self.body)

    @property
    def version(self) -> str:
        return self.headers.get("anthropic-version", "")

    @property
    def betas(self) -> tuple[str, ...]:
        return split_betas(",".join(self.headers.getlist("anthropic-beta")))


class Rejection(Exception):
    """An answer in the API's error shape."""

    def __init__(
        self,
        status: int,
        message: str,
        headers: Mapping[str, str] | None = None,
        error_code: str | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.headers = headers or {}
        self.error_code = error_code

    def body(self, request_id: str | None) -> JSONObject:
        # The message can quote the request, and that can hold half a surrogate pair.
        message = str(self).encode(errors="backslashreplace").decode()
        body = error_body(self.status, message, request_id=request_id, error_code=self.error_code)
        return {"error": body["error"]} if self.status == 413 else body  # as the API does

    def response(self, request_id: str) -> Response:
        retry = self.status in (408, 409, 429) or self.status >= 500
        if (self.error_code or "").endswith("spend_limit_reached"):
            retry = False
        headers = {"x-should-retry": str(retry).lower(), **self.headers}
        return json_response(self.body(request_id), headers, self.status)


def json_response(
    body: object, headers: Mapping[str, str] | None = None, status: int = 200
) -> Response:
    return Response(msgspec.json.encode(body), status, headers, "application/json")


def json_object(call: Received) -> JSONObject:
    try:
        body = call.json
    except (ValueError, RecursionError) as error:
        raise Rejection(400, f"The request body is not valid JSON: {error}") from None
    if not isinstance(body, dict):
        raise Rejection(400, "The request body must be a JSON object.")
    return body


def new_id(prefix: str, seed: bytes | None = None) -> str:
    """As long as the API's ids, and marked as simulated."""
    letters = base64.b64encode(seed or secrets.token_bytes(16), altchars=b"xy").decode()
    return f"{prefix}_{ID_MARK}{letters[:19]}"


def timestamp(time_s: float) -> str:
    return datetime.fromtimestamp(time_s, UTC).isoformat().replace("+00:00", "Z")


def whole_number(name: str, text: str, lowest: int, highest: int) -> int:
    try:
        number = int(text)
    except ValueError:
        raise Rejection(400, f"{name}: Input should be a valid integer") from None
    if number < lowest:
        raise Rejection(400, f"{name}: Input should be greater than or equal to {lowest}")
    if number > highest:
        raise Rejection(400, f"{name}: Input should be less than or equal to {highest}")
    return number


def page(items: Sequence[JSONObject], query: Mapping[str, str]) -> JSONObject:
    """The part of `items` that `limit`, `after_id` and `before_id` ask for."""
    limit = whole_number("limit", query.get("limit", str(_DEFAULT_PAGE_SIZE)), 1, _MAX_PAGE_SIZE)
    ids = [item["id"] for item in items]

    def position(cursor: str) -> int:
        if query[cursor] not in ids:
            raise Rejection(400, f"{cursor}: no item has the id {query[cursor]}")
        return ids.index(query[cursor])

    start = position("after_id") + 1 if "after_id" in query else 0
    rest = items[start : position("before_id") if "before_id" in query else None]
    data = rest[-limit:] if "before_id" in query else rest[:limit]
    return {
        "data": data,
        "has_more": len(rest) > limit,
        "first_id": data[0]["id"] if data else None,
        "last_id": data[-1]["id"] if data else None,
    }
