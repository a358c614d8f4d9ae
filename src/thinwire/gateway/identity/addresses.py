"""The address that a request came from."""

from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address

from thinwire.gateway.config.values import Network
from thinwire.gateway.server.arrival import Arrival


def caller_address(arrival: Arrival, trusted_proxies: tuple[Network, ...]) -> str:
    """The nearest hop that is not one of our proxies. What lies beyond it could be forged."""
    address = arrival.peer
    if trusted_proxies and (forwarded := arrival.all_values(b"x-forwarded-for")):
        for hop in reversed(forwarded.split(",")):
            if not is_within(address, trusted_proxies):
                break
            address = str(_parse(hop.strip()[:64]) or "unknown")
    return address


def is_within(address: str, ranges: tuple[Network, ...]) -> bool:
    parsed = _parse(address)
    return parsed is not None and any(parsed in network for network in ranges)


@lru_cache(maxsize=4096)
def _parse(text: str) -> IPv4Address | IPv6Address | None:
    if text.startswith("[") or text.count(":") == 1:  # some proxies add the port
        text = text[1:].partition("]")[0] if text.startswith("[") else text.partition(":")[0]
    try:
        parsed = ip_address(text.partition("%")[0])
    except ValueError:
        return None
    return getattr(parsed, "ipv4_mapped", None) or parsed
