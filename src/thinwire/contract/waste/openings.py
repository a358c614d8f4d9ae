"""Judges a request that continues no conversation that we know, against those that began alike.

Most such requests are first turns, which must write their cache. So most of what is found here is
only a suspicion, for `runs.py` to confirm.
"""

from collections.abc import Iterable
from typing import Final

from thinwire.contract.cache.prompt import TTL_S
from thinwire.contract.waste.fingerprint import split
from thinwire.contract.waste.lineage import Sibling
from thinwire.contract.waste.sighting import NOISE_TOKENS, Sighting, Waste
from thinwire.contract.waste.turns import WORTH_A_MARKER_TOKENS, difference_at

_SAME_SHARE: Final = 0.8


def missed_entry(now: Sighting, sibling: Sibling) -> Waste | None:
    """The sibling cached a prefix that both share, and this request did not read it."""
    then, read = sibling.kept.sighting, now.use.read_tokens
    entries = [
        entry
        for entry in then.fingerprint.markers
        if entry.part < sibling.shared
        and any(own.reach <= entry.part <= own.part for own in now.fingerprint.markers)
    ]
    if not (entries and then.use.cached_tokens):
        return None
    expected = min(then.tokens_in(entries[-1].part + 1), now.use.cached_tokens)
    is_exact = entries[-1] == then.fingerprint.markers[-1]
    is_clear = is_exact or (expected > 2 * read and expected > 1.5 * now.minimum_tokens)
    if not is_clear or (lost := expected - read) < NOISE_TOKENS:
        return None
    if now.started_s - then.started_s < entries[-1].ttl_s:
        return now.paid_again("unexplained", "", lost)
    is_cured = entries[-1].ttl_s < TTL_S["1h"] and not now.use.write_1h_tokens
    return now.paid_again("cache-expired", now.last_marked, lost) if is_cured else None


def unmarked_prefix(now: Sighting, sibling: Sibling) -> Waste | None:
    """Both begin with more than any marker of theirs ends."""
    then, own, shared = sibling.kept.sighting, now.fingerprint, sibling.shared
    while shared and own.weight(shared) == own.weight(shared - 1):
        shared -= 1  # a setting can't have a marker
    marked = max((each.part + 1 for each in own.markers if each.part < shared), default=0)
    tokens, read = min(now.tokens_in(shared), then.tokens_in(shared)), now.use.read_tokens
    unmarked = tokens - max(now.tokens_in(marked), read)
    if tokens < now.minimum_tokens or unmarked < WORTH_A_MARKER_TOKENS * bool(own.markers):
        return None
    if now.started_s - then.started_s >= TTL_S["5m"]:
        return None
    unwritten = tokens - sibling.kept.written_tokens
    return now.left_unmarked(own.place_of(shared - 1), tokens - read, unwritten)


def varied_head(now: Sighting, writers: Iterable[Sighting]) -> Waste | None:
    """One of `writers` cached nearly the same tools and system a moment ago, but not quite."""
    new, read = now.fingerprint, now.use.read_tokens
    end = new.markers[-1].part + 1
    for then in writers:
        old = then.fingerprint
        is_live = then.ready_s <= now.started_s < then.started_s + old.markers[-1].ttl_s
        if not is_live or (shared := old.shared_with(new)) >= min(end, new.head):
            continue
        known, is_alike = set(split(old.digests)), new.system.is_like(old.system)
        same = [
            digest in known or (is_alike and part == new.system.part)
            for part, digest in enumerate(split(new.between(0, end)))
        ]
        head = min(end, new.head)
        changed = sum(new.weight(n + 1) - new.weight(n) for n in range(head) if not same[n])
        unread = now.tokens_in(head) - read
        changed_tokens = now.use.cached_tokens * changed // max(new.weight(end), 1)
        if unread >= now.minimum_tokens / 2 and changed_tokens <= (1 - _SAME_SHARE) * unread:
            last = same.index(False, head) if False in same[head:] else end
            return now.paid_again(*difference_at(old, new, shared), now.tokens_in(last) - read)
    return None


def unread_write(now: Sighting) -> Waste:
    """What its write cost over plain input, which is lost if nothing reads it."""
    use, tariff = now.use, now.tariff
    nanousd = use.write_5m_tokens * (tariff.write_5m - tariff.input)
    nanousd += use.write_1h_tokens * (tariff.write_1h - tariff.input)
    return Waste(
        now.key, "cache-never-read", now.last_marked, nanousd, use.write_tokens, 1, now.name
    )
