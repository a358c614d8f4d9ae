"""Remembers recent requests, and finds the one whose cache entry a new request should have read.

Each is filed under several names, which are hashes of a few of its parts. So a look-up costs the
same however many are remembered. A conversation keeps only its latest turn.
"""

from collections import OrderedDict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Final, NamedTuple

from xxhash import xxh3_64_intdigest

from thinwire.contract.cache.prompt import TTL_S
from thinwire.contract.waste.fingerprint import Fingerprint
from thinwire.contract.waste.rows import split
from thinwire.contract.waste.sighting import Sighting

MOST_KEPT: Final = 5000
"""Of first turns, and as many of later ones, so that a flood of one can't push out the other."""
MOST_KEPT_PARTS: Final = 500_000
_TURNS_BACK: Final = 16
"""The turns between may have gone to other workers."""
_SYSTEM_BLOCKS: Final = 4
_GREETING_BYTES: Final = 200


@dataclass(slots=True, eq=False)
class Kept:
    sighting: Sighting
    written_tokens: int
    """How much of it would be in the cache, had the markers that we advise been there."""
    names: list[int]


class Predecessor(NamedTuple):
    """An earlier turn of a request's own conversation."""

    kept: Kept
    end: int
    """How many of the request's parts stand for what that turn sent."""
    is_sure: bool
    """If not, it may be a turn of another conversation that looks like this one."""


class Sibling(NamedTuple):
    """The latest request that began as this one does."""

    kept: Kept
    shared: int
    """The parts that they share, and that had been answered before this one was sent."""


class _Filed(NamedTuple):
    kept: Kept
    since_s: float
    """From when, without a break, a cache could have had what the name stands for."""


@dataclass(slots=True)
class _Pool:
    kept: OrderedDict[Kept, None] = field(default_factory=OrderedDict)
    parts: int = 0

    @property
    def oldest(self) -> Kept:
        return next(iter(self.kept))


class Lineage:
    def __init__(self) -> None:
        self._filed: dict[int, _Filed] = {}
        self._first_turns, self._later_turns = _Pool(), _Pool()

    def predecessor(self, now: Sighting) -> Predecessor | None:
        own, who = now.fingerprint, (now.key, now.agent)
        replies = list(islice(_replies_backward(own), _TURNS_BACK))
        for first in (0, own.head):  # with the same head, and then with any
            for reply in replies:
                end = own.start_of(reply)
                if not (filed := self._filed.get(_long_name(who, own, first, end))):
                    continue
                is_sure = first == 0 or reply > 1  # many conversations open with one message
                if is_sure or not _has_only_a_greeting_of(filed.kept.sighting.fingerprint, own):
                    return Predecessor(filed.kept, end, is_sure)
        return self._edited(now, replies)

    def sibling(self, now: Sighting) -> Sibling | None:
        for name, parts in reversed(list(_prefix_names(now))):
            filed = self._filed.get(name)
            if filed and filed.since_s <= now.started_s:
                then = filed.kept.sighting
                is_answered = then.ready_s <= now.started_s
                shared = then.fingerprint.shared_with(now.fingerprint) if is_answered else parts
                return Sibling(filed.kept, shared)
        return None

    def add(self, now: Sighting, written_tokens: int) -> None:
        names = [*_turn_names(now), *(name for name, _ in _prefix_names(now))]
        kept, pool = Kept(now, written_tokens, names), self._pool_of(now)
        for name in names:
            old = self._filed.get(name)
            is_warm = old and now.started_s - old.kept.sighting.started_s < TTL_S["5m"]
            since_s = min(old.since_s, now.ready_s) if old and is_warm else now.ready_s
            self._filed[name] = _Filed(kept, since_s)
        pool.kept[kept] = None
        pool.parts += now.fingerprint.parts
        while len(pool.kept) > MOST_KEPT or pool.parts > MOST_KEPT_PARTS:
            self.forget(pool.oldest)

    def forget(self, kept: Kept) -> None:
        if kept in (pool := self._pool_of(kept.sighting)).kept:
            del pool.kept[kept]
            pool.parts -= kept.sighting.fingerprint.parts
            for name in kept.names:
                if name in self._filed and self._filed[name].kept is kept:
                    del self._filed[name]

    def forget_before(self, time_s: float) -> None:
        for pool in (self._first_turns, self._later_turns):
            while pool.kept and pool.oldest.sighting.started_s < time_s:
                self.forget(pool.oldest)

    def _pool_of(self, sighting: Sighting) -> _Pool:
        return self._later_turns if sighting.fingerprint.has_reply else self._first_turns

    def _edited(self, now: Sighting, replies: list[int]) -> Predecessor | None:
        """One that has lost or changed some messages, but whose last ones are still there."""
        own, who = now.fingerprint, (now.key, now.agent)
        for reply, before in zip(replies, [*replies[1:], None], strict=False):
            names = [_tip_name(who, "ends", own, reply - 1)] if reply else []
            if before is not None:
                names.append(_tip_name(who, "replies", own, before))
            elif reply == own.replies.find(1):
                names += _opening_names(who, own)
            for filed in filter(None, map(self._filed.get, names)):
                if _has_most_of(filed.kept.sighting.fingerprint, own):
                    return Predecessor(filed.kept, own.start_of(reply), is_sure=False)
        return None


def _has_only_a_greeting_of(old: Fingerprint, new: Fingerprint) -> bool:
    is_short = old.weight(old.parts) - old.weight(old.head) < _GREETING_BYTES
    return is_short and new.has_another_system_than(old)


def _has_most_of(old: Fingerprint, new: Fingerprint) -> bool:
    """Of its messages. A first turn is weighed, since many share a short instruction."""
    blocks, earlier = set(split(new.between(new.head, new.parts))), range(old.head, old.parts)
    same = [part for part in earlier if old.between(part, part + 1) in blocks]
    if old.has_reply:
        return 2 * len(same) >= len(earlier)
    return old.opening.is_like(new.opening) or 2 * old.weight_of(same) >= old.weight_of(earlier)


def _replies_backward(own: Fingerprint) -> Iterator[int]:
    reply = len(own.replies)
    while (reply := own.replies.rfind(1, 0, reply)) >= 0:
        yield reply


def _turn_names(now: Sighting) -> Iterator[int]:
    own, who = now.fingerprint, (now.key, now.agent)
    yield _long_name(who, own, 0, own.parts)
    yield _long_name(who, own, own.head, own.parts)
    yield _tip_name(who, "ends", own, len(own.replies) - 1)
    if own.has_reply:
        yield _tip_name(who, "replies", own, own.replies.rfind(1))
    else:
        yield from _opening_names(who, own)


def _long_name(who: Hashable, own: Fingerprint, first: int, end: int) -> int:
    """Python's own hash is slow for a long conversation's."""
    return hash((who, xxh3_64_intdigest(own.between(first, end))))


def _tip_name(who: Hashable, how: str, own: Fingerprint, message: int) -> int:
    end = own.start_of(message + 1)
    return hash((who, how, own.between(end - 1, end)))


def _opening_names(who: Hashable, own: Fingerprint) -> list[int]:
    """One small change to a long first message leaves one of these as it was."""
    sides = own.opening.from_start, own.opening.from_end
    return [hash((who, "opens", split(side)[1])) for side in sides if side]


def _prefix_names(now: Sighting) -> Iterator[tuple[int, int]]:
    """For the places at which prompts tend to part, each with its number of parts."""
    own = now.fingerprint
    system = [part + 1 for part, path in enumerate(own.paths) if path.startswith("system")]
    tools = sum(path.startswith("tools") for path in own.paths)
    for parts in (tools, *system[-_SYSTEM_BLOCKS:], own.head + 1, own.head + 2, own.head + 4):
        if parts <= own.parts and own.weight(parts):
            yield hash((now.key, now.model, now.upstream, own.between(0, parts))), parts
