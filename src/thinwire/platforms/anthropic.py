"""The first-party API, and any server that is compatible with it. Nothing needs converting."""

from collections.abc import Awaitable, Mapping
from typing import Final

from thinwire.common.errors import AnthropicError
from thinwire.http.deadlines import Deadlines
from thinwire.http.transport import Request, Response, Transport
from thinwire.platforms.base import Account, Platform

BASE_URL: Final = "https://api.anthropic.com"


class FirstParty(Platform):
    key_variable = "ANTHROPIC_API_KEY"

    def __init__(self, account: Account, api_key: str) -> None:
        self.base_url = account.base_url or BASE_URL
        headers = {}
        if api_key and account.auth == "x-api-key":
            headers["x-api-key"] = api_key
        elif api_key:
            headers["authorization"] = f"Bearer {api_key}"
        if account.workspace_id:
            headers["anthropic-workspace-id"] = account.workspace_id
        self.headers = headers

    def require_credential(self, headers: Mapping[str, str]) -> None:
        if "authorization" not in headers and "x-api-key" not in headers:
            raise AnthropicError("There is no API key: pass api_key, or set ANTHROPIC_API_KEY.")

    def send(
        self, transport: Transport, request: Request, deadlines: Deadlines
    ) -> Awaitable[Response]:
        return transport.send(request, deadlines)
