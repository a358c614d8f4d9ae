"""How to reach an upstream: its URL, its credentials, and which headers cross in each direction."""

import io
from collections.abc import Awaitable
from functools import lru_cache
from typing import Final

import aiohttp
from aiohttp.http import HttpProcessingError
from yarl import URL

from thinwire.client._aiohttp import new_socket
from thinwire.gateway.access import bearer_token
from thinwire.gateway.call import Call, RawHeaders
from thinwire.gateway.config import Upstream
from thinwire.gateway.model_list import widened

FAILURES: Final = (aiohttp.ClientError, HttpProcessingError, OSError)
_LARGE_BODY_BYTES: Final = 1024 * 1024
# Listed, not excluded, so that no credential or cookie of the caller's can go upstream.
_SENT_UP: Final = (
    *(b"anthropic-", b"content-type", b"user-agent", b"idempotency-key"),
    *(b"x-stainless-", b"x-app", b"x-claude-code-", b"traceparent", b"tracestate"),
)
_KEPT_BACK: Final = frozenset(
    b"""connection keep-alive transfer-encoding te trailer upgrade proxy-authenticate set-cookie
    content-length content-encoding alt-svc strict-transport-security""".split()
)


def new_session() -> aiohttp.ClientSession:
    # aiohttp's default of 100 connections would queue the 101st stream.
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, socket_factory=new_socket),
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=("content-type",),
    )


@lru_cache(maxsize=256)
def _url(base_url: str, path: bytes, query: bytes) -> URL:
    target = (b"%b?%b" % (path, query) if query else path).decode("latin-1")
    return URL(str(URL(base_url)).rstrip("/") + target, encoded=True)


@lru_cache(maxsize=8)
def _timeout(connect_s: float) -> aiohttp.ClientTimeout:
    return aiohttp.ClientTimeout(total=None, sock_connect=connect_s)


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
    body = call.body
    return session.request(
        call.scope["method"],
        _url(upstream.base_url, call.scope["raw_path"], widened(call)),
        headers=_headers(call, upstream),
        # aiohttp writes bytes in one go, and a file piece by piece, which lets other streams run.
        data=io.BytesIO(body) if len(body) > _LARGE_BODY_BYTES else body or None,
        allow_redirects=False,
        proxy=upstream.proxy,
        timeout=_timeout(call.settings.config.timeouts.connect_s),
    )


def relayed_headers(response: aiohttp.ClientResponse) -> RawHeaders:
    return [pair for pair in response.raw_headers if pair[0].lower() not in _KEPT_BACK]
