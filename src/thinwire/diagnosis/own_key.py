"""Asks a gateway about the key in the environment, in the way that Claude Code would reach it."""

import os
from datetime import datetime
from pathlib import Path

import msgspec

from thinwire.client import Client
from thinwire.client.clients import get_json
from thinwire.common.errors import AnthropicError
from thinwire.platforms import environment
from thinwire.protocol import APIResponseValidationError, NotFoundError
from thinwire.protocol.api import JSONObject
from thinwire.remote.login import access_token, gateway_url, has_session


class OwnLimit(msgspec.Struct):
    scope: str
    name: str
    limit: float


class OwnBudget(OwnLimit):
    spent: float
    held: float
    resets_at: datetime
    enforce: str = "hard"


class OwnKey(msgspec.Struct):
    key: str
    models: list[str] | None
    budgets: list[OwnBudget]
    rates: list[OwnLimit] = []
    expires: datetime | None = None
    team: str | None = None


def ask_about_own_key(base_url: str | None, sessions: Path) -> tuple[JSONObject, OwnKey]:
    """The gateway's answer as it came, and what we understand of it."""
    # As in Claude Code the token comes first. Beside it, a key is most likely a personal one.
    key = os.environ.get("ANTHROPIC_AUTH_TOKEN") or environment.api_key()
    if key and not (base_url or environment.base_url()):  # it may be meant for Anthropic alone
        raise AnthropicError(
            "There is no gateway to ask: set ANTHROPIC_BASE_URL, or pass --base-url."
        )
    base_url = gateway_url(sessions, base_url)
    if not key and has_session(sessions, base_url):
        key = access_token(sessions, base_url)
    if not (key or os.environ.get("ANTHROPIC_CUSTOM_HEADERS")):
        raise AnthropicError(
            "There is no key: set ANTHROPIC_AUTH_TOKEN or ANTHROPIC_API_KEY, or `thinwire login`."
        )
    with Client(base_url=base_url, api_key=key, max_retries=0, timeout=15) as client:
        try:
            answer = get_json(client, "/thinwire/me")
            return answer, msgspec.convert(answer, OwnKey)
        except (NotFoundError, msgspec.ValidationError):
            message = f"{client.base_url} is not a thinwire gateway, or is an older one."
            message += " Its URL must not end in /v1."
            raise APIResponseValidationError(message) from None
