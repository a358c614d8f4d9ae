"""Judges a request that continues no conversation that we know, against those that began alike.

Most such requests are first turns, which must write their cache. So most of what is found here is
only a suspicion, for `runs.py` to confirm.
"""

from collections.abc import Iterable
from typing import Final

from thinwire.contract.cache.prompt import TTL_S
from thinwire.contract.waste.fingerprint import Fingerprint
from thinwire.contract.waste.lineage import Sibling
from thinwire.contract.waste.rows import split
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
    if tokens < now.minimum_tokens or (own.markers and unmarked < WORTH_A_MARKER_TOKENS):
        return None
    if now.started_s - then.started_s >= TTL_S["5m"]:
        return None
    unwritten = tokens - sibling.kept.written_tokens
    return now.left_unmarked(own.place_of(shared - 1), tokens - read, unwritten)


def varied_opening(now: Sighting, writers: Iterable[Sighting]) -> Waste | None:
    """One of `writers` cached nearly the same beginning a moment ago, but not quite."""
    for then in writers:
        is_live = (
            then.ready_s <= now.started_s < then.started_s + then.fingerprint.markers[-1].ttl_s
        )
        if is_live and (waste := _nearly_read(now, then.fingerprint)):
            return waste
    return None


def _nearly_read(now: Sighting, old: Fingerprint) -> Waste | None:
    """The beginning is the tools and the system, with the first message if that is alike too."""
    new, read = now.fingerprint, now.use.read_tokens
    marked, shared = new.markers[-1].part + 1, old.shared_with(new)
    beginning = min(marked, new.opening.part + 1 if new.opening.is_like(old.opening) else new.head)
    if shared >= beginning:
        return None
    changed = _changed_parts(old, new, marked)
    changed_weight = new.weight_of(part for part in changed if part < beginning)
    changed_tokens = now.use.cached_tokens * changed_weight // max(new.weight(marked), 1)
    unread = now.tokens_in(beginning) - read
    if unread < now.minimum_tokens / 2 or changed_tokens > (1 - _SAME_SHARE) * unread:
        return None
    end = next((part for part in changed if part >= beginning), marked)
    return now.paid_again(*difference_at(old, new, shared), now.tokens_in(end) - read)


def _changed_parts(old: Fingerprint, new: Fingerprint, end: int) -> list[int]:
    """Those that the old one has nothing like."""
    known, pairs = set(split(old.digests)), ((new.system, old.system), (new.opening, old.opening))
    alike = [own.part for own, other in pairs if own.is_like(other)]
    digests = enumerate(split(new.between(0, end)))
    return [part for part, digest in digests if digest not in known and part not in alike]


def unread_write(now: Sighting) -> Waste:
    """What its write cost over plain input, which is lost if nothing reads it."""
    use, tariff = now.use, now.tariff
    nanousd = use.write_5m_tokens * (tariff.write_5m - tariff.input)
    nanousd += use.write_1h_tokens * (tariff.write_1h - tariff.input)
    return Waste(
        now.key, "cache-never-read", now.last_marked, nanousd, use.write_tokens, 1, now.name
    )
