"""Find out who is calling, and then decide whether to believe it.

These are two steps so that the audit log can name the caller of a request that is refused.
"""

import time

import msgspec

from thinwire.gateway.config.service_key import ServiceKey
from thinwire.gateway.config.watcher import ConfigWatcher
from thinwire.gateway.identity.addresses import caller_address, is_within
from thinwire.gateway.identity.keys import find_key
from thinwire.gateway.server.arrival import Arrival
from thinwire.gateway.server.refusal import Refused


class Caller(msgspec.Struct, frozen=True):
    address: str
    key: ServiceKey | None
    """The key that `secret` stands for, even if it is revoked or expired."""
    secret: bytes
    """The credential for this gateway. It never goes upstream."""
    login: bytes
    """The caller's own claude.ai login: a Bearer token that came beside an `x-api-key`.

    It is passed on only to an upstream with `auth = "caller"`.
    """

    def __repr__(self) -> str:
        return f"Caller({self.address})"  # the rest are secrets


async def identify(arrival: Arrival, watcher: ConfigWatcher) -> Caller:
    """It may reload the config, so take `watcher.current` afterwards."""
    token = _bearer_token(arrival)
    secret = arrival.headers.get(b"x-api-key", b"").strip() or token
    key = await find_key(secret, watcher)
    address = caller_address(arrival, watcher.current.trusted_proxies)
    return Caller(address, key if secret else None, secret, b"" if token == secret else token)


def verify(caller: Caller) -> ServiceKey:
    """The caller's key, if it may be used now and from this address. Raises `Refused`."""
    key = caller.key
    if not caller.secret:
        raise Refused(401, "key", "x-api-key header is required")
    if key is None:
        raise Refused(401, "key", "invalid x-api-key")
    if key.settings.disabled:
        raise Refused(401, "key", "invalid x-api-key: this key has been revoked")
    if (expires := key.settings.expires) and expires.timestamp() <= time.time():
        raise Refused(401, "expired", f"invalid x-api-key: this key expired at {expires}")
    if key.settings.allow_ips is not None and not is_within(caller.address, key.networks):
        raise Refused(403, "address", f"This key may not be used from {caller.address}.")
    return key


def _bearer_token(arrival: Arrival) -> bytes:
    scheme, _, token = arrival.headers.get(b"authorization", b"").strip().partition(b" ")
    return token.strip() if scheme.lower() == b"bearer" else b""
