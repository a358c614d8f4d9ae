"""How often one address may do something. Each worker counts by itself."""

import time
from collections import OrderedDict
from contextlib import suppress
from ipaddress import IPv6Address, IPv6Network
from typing import Final

from thinwire.gateway.server.refusal import Refused

_MOST_ADDRESSES: Final = 50_000


class Throttle:
    def __init__(self, burst: int, per_s: float) -> None:
        self._gap_s, self._burst_s = 1 / per_s, burst / per_s
        self._rested_s: OrderedDict[str, float] = OrderedDict()
        """For each address, when it will have all of its burst again."""

    def take(self, address: str) -> None:
        """Raises `Refused` if it has had its share."""
        place, now_s = _place_of(address), time.monotonic()
        rested_s = max(self._rested_s.get(place, now_s), now_s) + self._gap_s
        if (wait_s := rested_s - now_s - self._burst_s) > 0:
            headers = {"retry-after": str(int(wait_s) + 1)}
            message = "There have been too many tries from this address. Wait, and try again."
            raise Refused(429, "rate", message, retry=True, headers=headers)
        self._rested_s[place] = rested_s
        self._rested_s.move_to_end(place)
        if len(self._rested_s) > _MOST_ADDRESSES:
            self._rested_s.popitem(last=False)

    def give_back(self, address: str) -> None:
        if (place := _place_of(address)) in self._rested_s:
            self._rested_s[place] -= self._gap_s


def _place_of(address: str) -> str:
    """One machine can have a whole IPv6 network."""
    with suppress(ValueError):
        if not IPv6Address(address).ipv4_mapped:
            return str(IPv6Network((address, 64), strict=False))
    return address
