"""Authenticate: who is calling, and what they may do. Nothing here reads the body."""

import hashlib
import time
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address

from thinwire.contract.wording import shown
from thinwire.gateway.config.active import ServiceKey, SettingsFile
from thinwire.gateway.config.schema import Network
from thinwire.gateway.server.responder import Call, Refused
from thinwire.gateway.server.routes import Route


async def authenticate(call: Call, file: SettingsFile) -> tuple[ServiceKey, Route]:
    call.secret = call.headers.get(b"x-api-key", b"").strip() or bearer_token(call)
    digest = hashlib.sha256(call.secret).digest()
    if digest not in call.settings.keys_by_hash:
        await file.refresh()  # it may have been added a moment ago
        call.settings = file.current
    call.address = _address(call)
    if not call.secret:
        raise Refused(401, "key", "x-api-key header is required")
    call.key = key = call.settings.keys_by_hash.get(digest)
    if key is None:
        raise Refused(401, "key", "invalid x-api-key")
    if key.config.disabled:
        raise Refused(401, "key", "invalid x-api-key: this key has been revoked")
    if (expires := key.config.expires) and expires.timestamp() <= time.time():
        raise Refused(401, "expired", f"invalid x-api-key: this key expired at {expires}")
    if key.config.allow_ips is not None and not _is_within(call.address, key.networks):
        raise Refused(403, "address", f"This key may not be used from {call.address}.")

    route = call.route
    if route is None:
        message = "Not found: this gateway forwards messages, count_tokens, models, batches, files."
        raise Refused(404, "route", message)
    if route.name in ("batches", "files") and not getattr(key.config, route.name):
        message = f"This key may not use {route.name}. It needs `{route.name} = true`."
        raise Refused(403, "route", message)
    if route.name == "model":
        require_model(key, call.scope["path"].rpartition("/")[2])
    return key, route


def require_model(key: ServiceKey, model: str) -> None:
    if not key.may_use(model):
        allowed = ", ".join(key.config.models or ()) or "none"
        message = f"This key may not use the model {shown(model)}. Its models are: {allowed}."
        raise Refused(403, "model", message)


def bearer_token(call: Call) -> bytes:
    scheme, _, token = call.headers.get(b"authorization", b"").strip().partition(b" ")
    return token.strip() if scheme.lower() == b"bearer" else b""


@lru_cache(maxsize=4096)
def _parse(text: str) -> IPv4Address | IPv6Address | None:
    if text.startswith("[") or text.count(":") == 1:  # some proxies add the port
        text = text[1:].partition("]")[0] if text.startswith("[") else text.partition(":")[0]
    try:
        parsed = ip_address(text.partition("%")[0])
    except ValueError:
        return None
    return getattr(parsed, "ipv4_mapped", None) or parsed


def _is_within(address: str, ranges: tuple[Network, ...]) -> bool:
    parsed = _parse(address)
    return parsed is not None and any(parsed in network for network in ranges)


def _address(call: Call) -> str:
    """The nearest hop that is not one of our proxies. What lies beyond it could be forged."""
    address: str = (call.scope.get("client") or ("unknown",))[0]
    if call.settings.proxies and (forwarded := call.header(b"x-forwarded-for")):
        for hop in reversed(forwarded.split(",")):
            if not _is_within(address, call.settings.proxies):
                break
            address = str(_parse(hop.strip()[:64]) or "unknown")
    return address
