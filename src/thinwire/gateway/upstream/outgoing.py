"""How to reach an upstream: its URL, its credentials, and which headers cross in each direction."""

from collections.abc import Awaitable
from typing import Final

import aiohttp

from thinwire.gateway.config.schema import Upstream
from thinwire.gateway.identity.identify import bearer_token
from thinwire.gateway.server.responder import Call, RawHeaders
from thinwire.gateway.upstream.model_list import widened
from thinwire.http.aiohttp_transport import connect_timeout, payload_of, url_of

# Listed, not excluded, so that no credential or cookie of the caller's can go upstream.
_SENT_UP: Final = (
    *(b"anthropic-", b"content-type", b"user-agent", b"idempotency-key"),
    *(b"x-stainless-", b"x-app", b"x-claude-code-", b"traceparent", b"tracestate"),
)
_KEPT_BACK: Final = frozenset(
    b"""connection keep-alive transfer-encoding te trailer upgrade proxy-authenticate set-cookie
    content-length content-encoding alt-svc strict-transport-security""".split()
)


def _headers(call: Call, upstream: Upstream) -> list[tuple[str, str]]:
    ours = {"accept-encoding": "identity", **(call.span.headers if call.span else {})}
    api_key = call.settings.upstreams[upstream]
    if upstream.auth == "x-api-key":
        ours["x-api-key"] = api_key
    elif upstream.auth == "bearer":
        ours["authorization"] = f"Bearer {api_key}"
    elif (token := bearer_token(call)) and token != call.secret:
        ours["authorization"] = f"Bearer {token.decode(errors='replace')}"
    if upstream.workspace_id:
        ours["anthropic-workspace-id"] = upstream.workspace_id
    theirs = [
        (text, value.decode(errors="replace"))
        for name, value in call.scope["headers"]
        if (name.startswith(_SENT_UP) or name == b"accept") and (text := name.decode()) not in ours
    ]
    return [*theirs, *ours.items()]


def send(
    session: aiohttp.ClientSession, call: Call, upstream: Upstream
) -> Awaitable[aiohttp.ClientResponse]:
    query = widened(call)
    target = call.scope["raw_path"] + (b"?" + query if query else b"")
    return session.request(
        call.scope["method"],
        url_of(upstream.base_url, target.decode("latin-1")),
        headers=_headers(call, upstream),
        data=payload_of(call.body),
        allow_redirects=False,
        proxy=upstream.proxy,
        timeout=connect_timeout(call.settings.config.timeouts.connect_s),
    )


def relayed_headers(response: aiohttp.ClientResponse) -> RawHeaders:
    return [pair for pair in response.raw_headers if pair[0].lower() not in _KEPT_BACK]
