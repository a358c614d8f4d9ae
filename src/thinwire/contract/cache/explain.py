"""Why one request did not read what an earlier one put in the cache. No prompt text is quoted."""

import re
from collections import OrderedDict
from itertools import zip_longest
from os.path import commonprefix
from typing import Any, Final, Literal

import msgspec

from thinwire.contract.cache.prompt import TTL_S, Part, Prompt
from thinwire.contract.cache.store import LOOKBACK_BLOCKS, PromptCache
from thinwire.contract.view import pack_any
from thinwire.contract.wording import shown
from thinwire.models.prices import PriceList, default_prices

_CLOCK: Final = re.compile(r"\d{4}-\d\d-\d\d|\d\d?:\d\d|\b1\d{9}")
_RANDOM_ID: Final = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}|[0-9a-f]{16}")
_NEARBY: Final = 24
_REMEMBERED: Final = 200
_KEEP: Final = "keep it the same, or move it after the last cache marker"


class Explanation(msgspec.Struct, frozen=True):
    """Token counts and dollars are estimates."""

    verdict: Literal["hit", "break", "uncached"]
    path: str
    cause: str
    help: str
    read_tokens: int
    lost_tokens: int
    lost_usd: float


def explain(earlier: Prompt, later: Prompt, prices: PriceList | None = None) -> Explanation:
    """It assumes that `later` is sent in the same workspace, before the entry expires."""
    shared, prices = _shared_parts(earlier, later), prices or default_prices()
    if not earlier.stored:
        return _never_cached(earlier, later, shared, prices)
    cache = PromptCache()
    cache.store(earlier, cache.look_up(earlier, 0), 0)
    use, end = cache.look_up(later, 0), earlier.stored[-1]
    if use.hit == end:
        return Explanation(
            "hit", "", "the cached prefix is read in full", "", use.read_tokens, 0, 0
        )
    if shared <= end:
        path, cause, help = _difference(earlier, later, shared)
    elif any(index > end for index in later.breakpoints):
        path, help = earlier.parts[end].path, "keep a marker where the last one was"
        cause = f"the next cache marker is more than {LOOKBACK_BLOCKS} blocks further on"
    else:
        path, help = earlier.parts[end].path, "a read needs a marker too: keep it, or move it later"
        cause = "the later request has no cache marker here or after"
    lost = earlier.parts[end].prefix_tokens - use.read_tokens
    return Explanation(
        "break", path, cause, help, use.read_tokens, lost, _lost_usd(later, lost, prices)
    )


def _shared_parts(earlier: Prompt, later: Prompt) -> int:
    return sum(a.key == b.key for a, b in zip(earlier.parts, later.parts, strict=False))


def _never_cached(earlier: Prompt, later: Prompt, shared: int, prices: PriceList) -> Explanation:
    common = earlier.parts[shared - 1].prefix_tokens if shared else 0
    lost = common if common >= earlier.minimum_tokens else 0
    path, cause = "", "nothing was cached: the earlier request has no cache marker"
    help = "put `cache_control` on the last block that stays the same"
    if earlier.breakpoints:
        last = earlier.parts[earlier.breakpoints[-1]]
        path, help = last.path, "move the marker later"
        cause = (
            f"nothing was cached: the prefix is about {last.prefix_tokens:,} tokens, below the "
            f"minimum of {earlier.minimum_tokens:,} for {shown(earlier.model)}"
        )
    return Explanation("uncached", path, cause, help, 0, lost, _lost_usd(later, lost, prices))


def _lost_usd(prompt: Prompt, tokens: int, prices: PriceList) -> float:
    """What the tokens cost as they are now sent, less what they would as a read."""
    usage: dict[str, Any] = {"input_tokens": tokens}
    if prompt.stored:
        is_long = prompt.parts[prompt.stored[-1]].ttl_s == TTL_S["1h"]
        split = {"ephemeral_1h_input_tokens": tokens * is_long}
        usage = {"cache_creation_input_tokens": tokens, "cache_creation": split}
    as_read = prices.cost(prompt.model, {"cache_read_input_tokens": tokens})
    return round(prices.cost(prompt.model, usage).usd - as_read.usd, 6)


def _difference(earlier: Prompt, later: Prompt, index: int) -> tuple[str, str, str]:
    old = earlier.parts[index]
    if index >= len(later.parts):
        return old.path, "the later request ends before this", "only add to the history"
    new = later.parts[index]
    if old.kind == new.kind == "setting":
        return old.path, f"the `{old.path}` setting changed", "keep it for the whole conversation"
    if old.kind != new.kind:
        added = old.kind == "setting"
        return (new if added else old).path, f"this was {'added' if added else 'removed'}", _KEEP
    if old.kind == "tools" and _tool_names(earlier) != _tool_names(later):
        if sorted(_tool_names(earlier)) == sorted(_tool_names(later)):
            return new.path, "the tools are in another order", "sort the tools by name"
        return new.path, "a tool was added, removed or renamed", "send the same tools every time"
    if old.role != new.role:
        return new.path, "a message was added, removed or moved", "only add to the history"
    steps, cause, help = _inside(old.value, new.value)
    is_string = not new.path[-1].isdecimal()
    return new.path if is_string else ".".join([new.path, *steps]), cause, help


def _tool_names(prompt: Prompt) -> list[str]:
    return [str(part.value.get("name")) for part in prompt.parts if part.kind == "tools"]


def _inside(old: Any, new: Any) -> tuple[list[str], str, str]:
    if isinstance(old, str) and isinstance(new, str):
        return [], _text_change(old, new), _KEEP
    members: list[tuple[Any, Any, Any]] = []
    if isinstance(old, dict) and isinstance(new, dict):
        if old.keys() == new.keys() and list(old) != list(new):
            return [], "the keys are in another order", "serialise it in one order every time"
        members = [(shown(name), old.get(name), new.get(name)) for name in {**old, **new}]
    elif isinstance(old, list) and isinstance(new, list):
        members = [(str(index), *pair) for index, pair in enumerate(zip_longest(old, new))]
    for name, before, after in members:
        if pack_any(before) != pack_any(after):
            steps, cause, help = _inside(before, after)
            return [name, *steps], cause, help
    what = "this was added" if old is None else "this was removed" if new is None else ""
    return [], what or "the value changed", _KEEP


def _text_change(old: str, new: str) -> str:
    at = len(commonprefix([old, new]))  # noqa: RUF071
    around = [text[max(at - _NEARBY, 0) : at + _NEARBY] for text in (old, new)]
    cause = f"the text differs at character {at + 1:,}"
    for pattern, what in ((_RANDOM_ID, "a random id"), (_CLOCK, "a timestamp")):
        if all(map(pattern.search, around)):
            return f"{cause}, in what looks like {what}"
    return f"{cause}, only in whitespace" if old.split() == new.split() else cause


def _opening(prompt: Prompt) -> Part | None:
    return next((part for part in prompt.parts if part.kind == "messages"), None)


class History:
    """Explains each request of a log against the earlier one that it should have read from.

    That is the latest of its own conversation or, for a new one, the one most like it. This
    predicts from the requests alone. Where their usage is known, `contract/waste` decides.
    """

    def __init__(self, prices: PriceList) -> None:
        self._prices = prices
        self._latest: OrderedDict[bytes, tuple[str, Prompt]] = OrderedDict()

    def add(self, place: str, prompt: Prompt) -> tuple[str, Explanation] | None:
        opening = _opening(prompt)
        conversation = pack_any(opening and opening.value)
        found = self._latest.pop(conversation, None)
        if found is None and self._latest:
            others = reversed(self._latest.values())
            name, other = max(others, key=lambda entry: _shared_parts(entry[1], prompt))
            # Its messages are another conversation's, so only what precedes them can be shared.
            shareable = [part for part in other.parts if part.kind != "messages"]
            other = msgspec.structs.replace(other, parts=shareable)
            found = (name, other) if other.breakpoints or not prompt.breakpoints else None
        self._latest[conversation] = place, prompt
        if len(self._latest) > _REMEMBERED:
            self._latest.popitem(last=False)
        return found and (found[0], explain(found[1], prompt, self._prices))
