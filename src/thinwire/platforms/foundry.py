"""Microsoft Foundry. It takes the first party's request, with a deployment's name as the model."""

import re
from datetime import UTC, datetime, timedelta
from typing import Final

from thinwire.platforms.cloud import Cloud, required
from thinwire.platforms.credentials import entra
from thinwire.platforms.credentials.renewal import Source
from thinwire.platforms.environment import first_of
from thinwire.protocol.headers import ResponseInfo

_RESOURCE: Final = "ANTHROPIC_FOUNDRY_RESOURCE"
_WAIT: Final = re.compile(rb"(?i)(?:wait|after|in) (\d{1,6}) ?s")
_COUNT: Final = re.compile(r"[0-9]{1,12}")
"""Foundry gives -1 for a count that it does not know."""


class Foundry(Cloud):
    key_variables = ("ANTHROPIC_FOUNDRY_API_KEY",)
    settings = ("resource",)
    request_id_header = "apim-request-id"
    remedy = (
        "Give a current key, as in ANTHROPIC_FOUNDRY_API_KEY, or token. A gateway can also use a "
        "managed identity, or AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET."
    )

    def _address(self) -> tuple[str, str]:
        resource = self.account.resource or first_of(_RESOURCE)
        if not self.account.base_url:
            required(resource, "resource", _RESOURCE)
        return f"https://{resource}.services.ai.azure.com", "/anthropic"

    def _find_source(self) -> Source:
        return entra.from_chain

    def _key_headers(self, key: str) -> dict[str, str]:
        if self.account.auth is None:
            return {"x-api-key": key, "api-key": key}
        return super()._key_headers(key)

    def _added_headers(self, info: ResponseInfo, error: bytes) -> dict[str, str]:
        added = super()._added_headers(info, error)
        if info.status_code == 429 and info.retry_after_s is None and (wait := _WAIT.search(error)):
            added["retry-after"] = wait[1].decode()
        for bucket in ("requests", "tokens"):
            limit, remaining, reset = (
                info.headers.get(f"x-ratelimit-{part}-{bucket}", "")
                for part in ("limit", "remaining", "reset")
            )
            if _COUNT.fullmatch(limit) and _COUNT.fullmatch(remaining):
                prefix = f"anthropic-ratelimit-{bucket}"
                added |= {f"{prefix}-limit": limit, f"{prefix}-remaining": remaining}
                if _COUNT.fullmatch(reset):
                    full = datetime.now(UTC) + timedelta(seconds=min(int(reset), 86_400))
                    added[f"{prefix}-reset"] = f"{full:%Y-%m-%dT%H:%M:%SZ}"
        return added
