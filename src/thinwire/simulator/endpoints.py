"""What every endpoint shares: the request as received, JSON answers, refusals and ids."""

import base64
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Final, NamedTuple

import msgspec
from starlette.datastructures import Headers, QueryParams
from starlette.responses import Response

from thinwire.protocol.api import JSONObject, split_betas
from thinwire.protocol.errors import error_body

ID_MARK: Final = "01Sim"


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
    unwrapped: "Unwrapped | None" = field(default=None, repr=False)
    """On a cloud, the first-party request that it stands for."""

    @property
    def json(self) -> Any:
        return msgspec.json.decode(self.body)

    @property
    def version(self) -> str:
        return (
            self.unwrapped.version if self.unwrapped else self.headers.get("anthropic-version", "")
        )

    @property
    def betas(self) -> tuple[str, ...]:
        if self.unwrapped:
            return self.unwrapped.betas
        return split_betas(",".join(self.headers.getlist("anthropic-beta")))


class Unwrapped(NamedTuple):
    request: JSONObject
    version: str
    betas: tuple[str, ...]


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

    @property
    def message(self) -> str:
        """It can quote the request, and that can hold half a surrogate pair."""
        return str(self).encode(errors="backslashreplace").decode()

    def body(self, request_id: str) -> JSONObject:
        body = error_body(
            self.status, self.message, request_id=request_id, error_code=self.error_code
        )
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
    if call.unwrapped:
        return call.unwrapped.request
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
