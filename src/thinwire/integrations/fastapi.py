"""A FastAPI dependency that gives an endpoint a request that the API will accept."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec
from fastapi import HTTPException, Request

from thinwire.client.call.options import OPTION_NAMES
from thinwire.contract import ContractError, Policy, check
from thinwire.contract.checker import Unreadable, parse
from thinwire.contract.findings import has_errors
from thinwire.protocol.api import LATEST_VERSION, JSONObject

__all__ = ["checked_request"]


def checked_request(
    *,
    defaults: Mapping[str, Any] | None = None,
    version: str = LATEST_VERSION,
    betas: Sequence[str] = (),
    policy: Policy | None = None,
    max_bytes: int = 8 * 1024 * 1024,
) -> Callable[[Request], Awaitable[JSONObject]]:
    """For `Depends`. A bad body gets a 400 whose `detail` has the `message` and the `findings`."""

    async def dependency(request: Request) -> JSONObject:
        content = bytearray()
        async for chunk in request.stream():
            content += chunk
            if len(content) > max_bytes:
                raise HTTPException(413, {"message": f"The body is over {max_bytes:,} bytes."})
        body: Any = bytes(content)
        with suppress(Unreadable):
            body = {**(defaults or {}), **parse(body)}
        findings = check(body, version=version, betas=betas, policy=policy)
        if has_errors(findings):
            message = ContractError(findings).message
            raise HTTPException(
                400, {"message": message, "findings": msgspec.to_builtins(findings)}
            )
        # Passed on as `**body`, these would let a caller set the server's own headers.
        if options := sorted(OPTION_NAMES.intersection(body)):
            raise HTTPException(400, {"message": f"{options[0]}: Extra inputs are not permitted"})
        return dict(body)

    return dependency
