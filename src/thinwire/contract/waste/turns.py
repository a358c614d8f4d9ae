"""Judges a turn against an earlier one of its conversation, which it should have read in full."""

from typing import Final

from thinwire.contract.cache.prompt import TTL_S
from thinwire.contract.waste.causes import WasteCause
from thinwire.contract.waste.fingerprint import Fingerprint
from thinwire.contract.waste.lineage import Predecessor
from thinwire.contract.waste.sighting import NOISE_TOKENS, Sighting, Waste

WORTH_A_MARKER_TOKENS: Final = 1024
"""A request that has markers is not asked for one more over less than this."""
_COMPACTED_SHARE: Final = 2 / 3

Difference = tuple[WasteCause, str]


def waste_in_turn(now: Sighting, predecessor: Predecessor) -> Waste | None:
    then = predecessor.kept.sighting
    if _is_compacted(then.fingerprint, now.fingerprint):
        return None
    shared = then.fingerprint.shared_with(now.fingerprint)
    if then.use.cached_tokens and then.fingerprint.markers:
        expected = _expected_tokens(then, now, predecessor.end)
        if expected - now.use.read_tokens >= _doubt_tokens(predecessor, now, expected):
            return _lost(then, now, shared, expected, is_sure=predecessor.is_sure)
    is_same = shared == then.fingerprint.parts and _move(then, now) is None
    return _unmarked(predecessor, now) if is_same else None


def may_be_meant(old: Fingerprint, new: Fingerprint) -> bool:
    """To drop some messages, or to hand the history to another agent, is normal once in a while."""
    return len(new.replies) < len(old.replies) or new.has_another_system_than(old)


def difference_at(old: Fingerprint, new: Fingerprint, part: int) -> Difference:
    """One part may be missing from either, so both are asked what is there."""
    places = [each.place_of(part) for each in (new, old)]
    sections: dict[str, WasteCause] = {"tools": "tools-changed", "system": "system-changed"}
    for section, cause in sections.items():
        if place := next((each for each in places if each.startswith(section)), None):
            return cause, place
    return "settings-changed" if part < old.head else "history-edited", places[1]


def _is_compacted(old: Fingerprint, new: Fingerprint) -> bool:
    """To cut a history by much gives up the cache on purpose, for shorter prompts afterwards."""
    before, after = (each.weight(each.parts) - each.weight(each.head) for each in (old, new))
    return after < _COMPACTED_SHARE * before


def _doubt_tokens(predecessor: Predecessor, now: Sighting, expected: int) -> int:
    """How far `expected` may be off, where it is partly an estimate."""
    then = predecessor.kept.sighting
    if then.model != now.model:
        return NOISE_TOKENS + expected // 8
    return NOISE_TOKENS + (
        0 if predecessor.is_sure else abs(then.use.cached_tokens - expected) // 4
    )


def _expected_tokens(then: Sighting, now: Sighting, end: int) -> int:
    """What `then` cached, less any of it that `now` no longer sends."""
    old, new = then.fingerprint, now.fingerprint
    marked = old.weight(old.markers[-1].part + 1)
    old_head, new_head = min(old.weight(old.head), marked), new.weight(new.head)
    kept = min(old_head, new_head) + min(marked - old_head, new.weight(end) - new_head)
    if then.model != now.model:  # which may count the same text otherwise
        return now.use.tokens * kept // max(new.weight(new.parts), 1)
    return min(then.use.cached_tokens * kept // max(marked, 1), now.use.tokens)


def _lost(
    then: Sighting, now: Sighting, shared: int, expected: int, *, is_sure: bool
) -> Waste | None:
    old, new, read = then.fingerprint, now.fingerprint, now.use.read_tokens
    entry = old.markers[-1]
    has_expired = now.started_s - then.started_s >= entry.ttl_s
    if change := _move(then, now) or _change(old, new, shared):
        lost = min(expected, now.use.cached_tokens) - read  # the rest has no marker to read it
        # One that read well past the difference has an entry of its own, which we did not see.
        has_own_entry = not is_sure and 2 * lost < expected - then.tokens_in(shared)
        is_blameless = has_expired or has_own_entry or lost < NOISE_TOKENS
        return None if is_blameless else now.paid_again(*change, lost)
    may_be_trimmed = (old.is_trimmed or new.is_trimmed) and not has_expired
    if may_be_trimmed or (is_sure and now.use.tokens < then.use.tokens):
        return None  # the API has dropped some of it
    lost, later = expected - read, [marker for marker in new.markers if marker.part >= entry.part]
    if has_expired:
        lost = min(lost, now.use.write_5m_tokens)
        is_cured = later and entry.ttl_s < TTL_S["1h"] and lost >= NOISE_TOKENS
        return now.paid_again("cache-expired", now.last_marked, lost) if is_cured else None
    if not later:
        return now.paid_again("no-cache-marker", then.last_marked, lost)
    if later[0].reach > entry.part:
        return now.paid_again("marker-out-of-reach", "messages", lost)
    return now.paid_again("unexplained", "", lost)


def _move(then: Sighting, now: Sighting) -> Difference | None:
    if then.model != now.model:
        return "model-changed", "model"
    return ("upstream-changed", "upstream") if then.upstream != now.upstream else None


def _change(old: Fingerprint, new: Fingerprint, shared: int) -> Difference | None:
    """On some models a setting loses even the entries that end before it."""
    if shared >= old.parts:
        return None
    found = difference_at(old, new, shared)
    is_thinking = found[1] in ("thinking", "output_config.effort")
    return found if shared <= old.markers[-1].part or is_thinking else None


def _unmarked(predecessor: Predecessor, now: Sighting) -> Waste | None:
    """All of the earlier turn is sent again, and its end has a marker in neither."""
    then = predecessor.kept.sighting
    markers = (*then.fingerprint.markers, *now.fingerprint.markers)
    if any(marker.part >= then.fingerprint.parts - 1 for marker in markers):
        return None
    sent, cached = min(then.use.tokens, now.use.tokens), now.use.cached_tokens
    is_enough = sent >= now.minimum_tokens and (
        not cached or sent - cached >= WORTH_A_MARKER_TOKENS
    )
    if not is_enough or now.started_s - then.started_s >= TTL_S["5m"]:
        return None
    unwritten = now.use.tokens - max(predecessor.kept.written_tokens, cached)
    return now.left_unmarked("messages", sent - now.use.read_tokens, unwritten)
