"""Which prefixes are cached, and until when. The caller supplies the time."""

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from typing import Any, Final

import msgspec

from thinwire.contract.cache.prompt import TTL_S, UNMARKABLE, Prompt
from thinwire.models.prices import token_count
from thinwire.protocol.api import JSONObject

LOOKBACK_BLOCKS: Final = 20
MAX_ENTRIES: Final = 100_000
OTHER, SETTING, THINKING, _CALL, _RESULT = range(5)
"""The kinds of part that the cache tells apart."""
_KINDS: Final = {"tool_use": _CALL, "tool_result": _RESULT, **dict.fromkeys(UNMARKABLE, THINKING)}


class CacheUse(msgspec.Struct, frozen=True):
    """How the tokens of one prompt divide."""

    hit: int | None
    """The index of the last part that is read from the cache."""
    read_tokens: int
    write_1h_tokens: int
    write_5m_tokens: int
    uncached_tokens: int

    @property
    def write_tokens(self) -> int:
        return self.write_1h_tokens + self.write_5m_tokens

    @property
    def cached_tokens(self) -> int:
        return self.read_tokens + self.write_tokens

    @property
    def tokens(self) -> int:
        return self.cached_tokens + self.uncached_tokens

    @property
    def fresh_tokens(self) -> int:
        """Those that are not read from the cache, and so count toward a rate limit."""
        return self.write_tokens + self.uncached_tokens

    def to_usage(self) -> JSONObject:
        return {
            "input_tokens": self.uncached_tokens,
            "cache_creation_input_tokens": self.write_tokens,
            "cache_read_input_tokens": self.read_tokens,
            "cache_creation": {
                "ephemeral_5m_input_tokens": self.write_5m_tokens,
                "ephemeral_1h_input_tokens": self.write_1h_tokens,
            },
        }


def use_of(usage: JSONObject) -> CacheUse:
    """As the API reported it."""
    read = token_count(usage, "cache_read_input_tokens")
    written = token_count(usage, "cache_creation_input_tokens")
    long = min(token_count(usage.get("cache_creation"), "ephemeral_1h_input_tokens"), written)
    return CacheUse(None, read, long, written - long, token_count(usage, "input_tokens"))


def divide(prompt: Prompt, hit: int | None) -> CacheUse:
    """Read up to `hit`, write from there to the last breakpoint, and send the rest plain."""
    read = 0 if hit is None else prompt.parts[hit].prefix_tokens
    stored = [prompt.parts[index] for index in prompt.stored]
    long_end = max([read, *(p.prefix_tokens for p in stored if p.ttl_s == TTL_S["1h"])])
    end = max([read, *(part.prefix_tokens for part in stored)])
    return CacheUse(hit, read, long_end - read, end - long_end, prompt.tokens - end)


class PromptCache:
    def __init__(self) -> None:
        self._entries: OrderedDict[bytes, tuple[float, int]] = OrderedDict()  # last use, TTL

    def look_up(self, prompt: Prompt, now_s: float) -> CacheUse:
        """What sending `prompt` would read and write. Nothing changes until `store`."""
        live = (i for i in _within_reach(prompt) if self._is_live(prompt.parts[i].key, now_s))
        return divide(prompt, max(live, default=None))

    def store(self, prompt: Prompt, use: CacheUse, now_s: float) -> None:
        """Write at each breakpoint, and renew the entry that was read."""
        for index in prompt.stored if use.hit is None else [use.hit, *prompt.stored]:
            part = prompt.parts[index]
            kept_ttl_s = self._entries[part.key][1] if self._is_live(part.key, now_s) else 0
            self._entries[part.key] = (now_s, kept_ttl_s or part.ttl_s or 0)
            self._entries.move_to_end(part.key)
        while len(self._entries) > MAX_ENTRIES:
            self._entries.popitem(last=False)

    def _is_live(self, key: bytes, now_s: float) -> bool:
        entry = self._entries.get(key)
        return entry is not None and now_s - entry[0] < entry[1]


def _within_reach(prompt: Prompt) -> Iterator[int]:
    kinds = [SETTING if part.kind == "setting" else kind_of(part.value) for part in prompt.parts]
    for index in prompt.breakpoints:
        yield from range(reach_of(kinds, index), index + 1)


def kind_of(block: Any) -> int:
    name = block.get("type") if isinstance(block, dict) else None
    return _KINDS.get(name, OTHER) if type(name) is str else OTHER


def reach_of(kinds: Sequence[int], marker: int) -> int:
    """The first part at which a read from this marker looks.

    It looks at 20 positions, and a run of tool calls, or of their results, is one position.
    """
    positions, later = 0, OTHER
    for index in range(marker, -1, -1):
        if (kind := kinds[index]) != SETTING:
            positions += kind != later or kind < _CALL
            later = kind
            if positions > LOOKBACK_BLOCKS:
                return index + 1
    return 0
