"""Workload identity federation: the first party swaps a workload's signed token for its own."""

import os
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Final
from urllib.parse import urlsplit

import msgspec

from thinwire.common.errors import AnthropicError
from thinwire.http.blocking import run_blocking
from thinwire.http.deadlines import Deadlines, Timeout
from thinwire.http.destination import Destination, is_loopback
from thinwire.http.failures import TransportError
from thinwire.http.transport import Request, read_all
from thinwire.platforms.credentials.renewal import Grant, Source
from thinwire.protocol.oauth import JWT_GRANT

BETA: Final = "oauth-2025-04-20"
_TOKEN, _TOKEN_FILE = "ANTHROPIC_IDENTITY_TOKEN", "ANTHROPIC_IDENTITY_TOKEN_FILE"
VARIABLES: Final = f"ANTHROPIC_FEDERATION_RULE_ID, ANTHROPIC_ORGANIZATION_ID and {_TOKEN_FILE}"
_REQUIRED: Final = ("federation_rule_id", "organization_id")
_OPTIONAL: Final = ("service_account_id", "workspace_id")
_HEADERS: Final = {
    "anthropic-beta": f"{BETA},oidc-federation-2026-04-01",
    "content-type": "application/json",
}
_MOST_BYTES: Final = 16 * 1024


class _Token(msgspec.Struct):
    access_token: str
    expires_in: float


def from_environment(destination: Destination) -> Source | None:
    found = {name: os.environ.get(f"ANTHROPIC_{name.upper()}") for name in _REQUIRED + _OPTIONAL}
    file, token = os.environ.get(_TOKEN_FILE), os.environ.get(_TOKEN)
    if not (all(found[name] for name in _REQUIRED) and (file or token)):
        return None
    ids = {name: value for name, value in found.items() if value}
    return partial(_exchange, destination, ids, file)


def _identity_token(file: str | None) -> str:
    """It is read each time, since a platform such as Kubernetes replaces it."""
    if not file:
        return os.environ.get(_TOKEN, "").strip()
    try:
        with Path(file).open(encoding="utf-8-sig") as text:
            token = text.read(_MOST_BYTES + 1).strip()
    except (OSError, ValueError) as error:
        raise AnthropicError(f"The file that {_TOKEN_FILE} names can't be read as text.") from error
    if not 0 < len(token) <= _MOST_BYTES:
        raise AnthropicError(
            f"The file that {_TOKEN_FILE} names is empty, or too large for a token."
        )
    return token


def _exchange(destination: Destination, ids: Mapping[str, str], file: str | None) -> Grant:
    if not (destination.is_tls or is_loopback(urlsplit(destination.origin).hostname or "")):
        raise AnthropicError("An identity token is sent only over https.")
    body = msgspec.json.encode({"grant_type": JWT_GRANT, "assertion": _identity_token(file), **ids})
    began_s = time.time()
    try:
        status, answer = run_blocking(_post(destination, body))
    except TransportError as failure:
        raise AnthropicError(f"The token exchange failed ({failure.kind}).") from failure.error
    if status != 200:  # its body may quote the identity token
        raise AnthropicError(f"The token exchange was refused ({status}): see the federation rule.")
    token = msgspec.json.decode(answer, type=_Token, strict=False)
    return Grant(token.access_token, began_s + token.expires_in)


async def _post(destination: Destination, body: bytes) -> tuple[int, bytes]:
    from thinwire.http.urllib3_transport import Urllib3Transport

    transport = Urllib3Transport(destination)
    request = Request("POST", "/v1/oauth/token", _HEADERS.items(), body)
    try:
        response = await transport.send(request, Deadlines(Timeout(total_s=30)))
        return response.info.status_code, await read_all(response, 64 * _MOST_BYTES)
    finally:
        await transport.close()
