"""What the finder is told of a request, and what it finds."""

from collections.abc import Iterable
from typing import Final

import msgspec

from thinwire.contract.cache.store import CacheUse
from thinwire.contract.waste.causes import WasteCause
from thinwire.contract.waste.fingerprint import Fingerprint
from thinwire.models.catalogue import find_model
from thinwire.models.prices import Tariff
from thinwire.protocol.api import JSONObject
from thinwire.protocol.messages import starts_a_pass

NOISE_TOKENS: Final = 32
"""A smaller loss is within what the API's own framing varies by."""
_HIGHEST_MINIMUM_TOKENS: Final = 4096


class Waste(msgspec.Struct, frozen=True):
    key: str
    cause: WasteCause
    place: str
    nanousd: int
    """Negative for what the remedy would have cost."""
    tokens: int = 0
    requests: int = 1
    name: str = ""
    """That of the request, or of the first of several."""


class Sighting(msgspec.Struct, frozen=True):
    """A request that was answered, and what its reply said of the cache."""

    name: str
    """Its id, or its place in a log."""
    worker: str
    """In a log, which may join those of several."""
    key: str
    agent: str
    """Claude Code's ids for the session and the sub-agent, or else empty."""
    model: str
    upstream: str
    started_s: float
    ready_s: float
    """When its reply began, and so when another request could first read what it wrote."""
    use: CacheUse
    tariff: Tariff
    is_warming: bool
    """It had no output, so it was sent only to fill the cache."""
    fingerprint: Fingerprint

    @property
    def minimum_tokens(self) -> int:
        model = find_model(self.model)
        return (model and model.cache_minimum_tokens) or _HIGHEST_MINIMUM_TOKENS

    @property
    def last_marked(self) -> str:
        """The place of its last marker, without a message's index, which moves."""
        markers = self.fingerprint.markers
        place = self.fingerprint.place_of(markers[-1].part) if markers else ""
        return "messages" if place.startswith("messages") else place

    def tokens_in(self, parts: int) -> int:
        """An estimate for its first parts, which is exact at its last marker and at its end."""
        own, cached = self.fingerprint, self.use.cached_tokens
        marked = own.weight(own.markers[-1].part + 1) if own.markers and cached else 0
        if (weight := own.weight(parts)) <= marked:
            return cached * weight // max(marked, 1)
        below = cached if marked else 0
        share = (weight - marked) / (own.weight(own.parts) - marked)
        return below + round((self.use.tokens - below) * share)

    def paid_again(self, cause: WasteCause, place: str, tokens: int) -> Waste:
        """For the first tokens that it did not read: what they cost, less what a read would."""
        use, tariff, left, nanousd = self.use, self.tariff, tokens, 0
        for count, rate in (
            (use.write_1h_tokens, tariff.write_1h),
            (use.write_5m_tokens, tariff.write_5m),
            (use.uncached_tokens, tariff.input),
        ):
            nanousd += min(count, left) * (rate - tariff.read)
            left -= min(count, left)
        return Waste(self.key, cause, place, nanousd, tokens, name=self.name)

    def left_unmarked(self, place: str, tokens: int, unwritten_tokens: int) -> Waste:
        """The same, net of the write that a marker would have cost."""
        waste = self.paid_again("no-cache-marker", place, tokens)
        write = max(unwritten_tokens, 0) * (self.tariff.write_5m - self.tariff.input)
        return msgspec.structs.replace(waste, nanousd=waste.nanousd - write)


def is_a_sum(usage: JSONObject, block_types: Iterable[str]) -> bool:
    """Whether the API read the prompt more than once for this reply, as it does for its tools."""
    passes = usage.get("iterations")
    return (isinstance(passes, list) and len(passes) > 1) or any(map(starts_a_pass, block_types))
