"""Calls a gateway's admin API, for the commands that take `--admin-url`."""

import os
from collections.abc import Mapping
from typing import Any, Final
from urllib.parse import quote, urlencode

from thinwire.common.errors import AnthropicError
from thinwire.protocol.encoding import to_json
from thinwire.protocol.errors import APIError
from thinwire.remote.calls import base_of, call, unexpected

TOKEN_VARIABLE: Final = "THINWIRE_ADMIN_TOKEN"


def ask_admin(
    url: str, method: str, *steps: str, body: object = None, query: Mapping[str, str] = {}
) -> Any:
    """`steps` are those of the path below `/admin/v1`."""
    url, headers = base_of(url, "--admin-url"), {"content-type": "application/json"}
    if token := os.environ.get(TOKEN_VARIABLE, "").strip():
        if not (token.isascii() and token.isprintable()):
            raise AnthropicError(f"Set {TOKEN_VARIABLE} to one line of plain text.")
        headers["authorization"] = f"Bearer {token}"
    path = "/".join(quote(step, safe="", errors="replace") for step in steps)
    path += f"?{urlencode(query, errors='replace')}" * bool(query)
    content = None if body is None else to_json(body)
    match call(method, f"{url}/admin/v1/{path}", headers, content):
        case (200 | 201, dict() | list() as answer):
            return answer
        case (401, {"error": _}) if not token:
            raise AnthropicError(f"Set {TOKEN_VARIABLE} to the gateway's admin token.")
        # The gateway's other port answers too, but only it gives a `request_id`.
        case (status, {"error": {"message": str(message)}, **rest}) if "request_id" not in rest:
            raise (APIError if status >= 500 else AnthropicError)(message)
        case (status, _):
            raise unexpected(url, status, "the gateway's admin port")


def revoke_remotely(url: str, name: str) -> str:
    """Says what was done. A person's name has a colon, but so may a key's."""
    if ":" in name and all(key["name"] != name for key in ask_admin(url, "GET", "keys")):
        return str(ask_admin(url, "DELETE", "sessions", name)["message"])
    ask_admin(url, "PATCH", "keys", name, body={"disabled": True})
    return f"Revoked {name}."
