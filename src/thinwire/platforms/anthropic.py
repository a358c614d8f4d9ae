"""The first-party API, and any server that is compatible with it. Nothing needs converting."""

from collections.abc import Awaitable, Mapping
from contextlib import suppress
from typing import Final

import msgspec

from thinwire.common.errors import AnthropicError
from thinwire.http.deadlines import Deadlines
from thinwire.http.transport import Request, Response, Transport
from thinwire.platforms.base import Platform
from thinwire.platforms.credentials import federation
from thinwire.platforms.credentials.renewal import Grant, Source
from thinwire.protocol.api import split_betas
from thinwire.protocol.envelope import Envelope

BASE_URL: Final = "https://api.anthropic.com"


class FirstParty(Platform):
    key_variables = ("ANTHROPIC_API_KEY",)
    overriding_headers = ("authorization", "x-api-key")
    remedy = f"Set ANTHROPIC_API_KEY or, for workload identity federation, {federation.VARIABLES}."

    def require_credential(self, headers: Mapping[str, str]) -> None:
        if not (self.credential or any(name in headers for name in self.overriding_headers)):
            raise AnthropicError("There is no API key: pass api_key, or set ANTHROPIC_API_KEY.")

    def send(
        self, transport: Transport, request: Request, deadlines: Deadlines
    ) -> Awaitable[Response]:
        if self._given_ids and request.target.startswith(("/v1/messages", "/v1/chat/")):
            with suppress(ValueError, RecursionError):  # the server will say what is wrong
                envelope = Envelope(request.body or b"")
                if (id := self.model_id(model := str(envelope.get("model")))) != model:
                    request = msgspec.structs.replace(request, body=envelope.changed({"model": id}))
        if self.credential is None:
            return transport.send(request, deadlines)
        return self._send_with_credential(transport, request, deadlines)

    def _address(self) -> tuple[str, str]:
        return BASE_URL, ""

    def _find_source(self) -> Source | None:
        return federation.from_environment(self.destination)

    async def _authorized(self, request: Request, grant: Grant) -> Mapping[str, str]:
        headers = await super()._authorized(request, grant)
        betas = dict.fromkeys((*split_betas(headers.get("anthropic-beta", "")), federation.BETA))
        return {**headers, "anthropic-beta": ",".join(betas)}
