"""Remembers recent requests, and finds the one whose cache entry a new request should have read.

Each is filed under several names, which are hashes of a few of its parts. So a look-up costs the
same however many are remembered. A conversation keeps only its latest turn.
"""

from collections import OrderedDict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Final, NamedTuple

from thinwire.contract.cache.prompt import TTL_S
from thinwire.contract.waste.fingerprint import Fingerprint, split
from thinwire.contract.waste.sighting import Sighting

MOST_KEPT: Final = 5000
"""Of first turns, and as many of later ones, so that a flood of one can't push out the other."""
MOST_KEPT_PARTS: Final = 500_000
_TURNS_BACK: Final = 16
"""The turns between may have gone to other workers."""
_SYSTEM_BLOCKS: Final = 4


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


class Lineage:
    def __init__(self) -> None:
        self._filed: dict[int, _Filed] = {}
        self._pools = OrderedDict[Kept, None](), OrderedDict[Kept, None]()
        self._parts = [0, 0]

    def predecessor(self, now: Sighting) -> Predecessor | None:
        own, who = now.fingerprint, (now.key, now.agent)
        replies = list(islice(_replies_backward(own), _TURNS_BACK))
        for first in (0, own.head):  # with the same head, and then with any
            for reply in replies:
                end = own.start_of(reply)
                if filed := self._filed.get(hash((who, own.between(first, end)))):
                    return Predecessor(filed.kept, end, is_sure=first == 0 or reply > 1)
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
        kept, pool = Kept(now, written_tokens, names), now.fingerprint.has_reply
        for name in names:
            old = self._filed.get(name)
            is_warm = old and now.started_s - old.kept.sighting.started_s < TTL_S["5m"]
            since_s = min(old.since_s, now.ready_s) if old and is_warm else now.ready_s
            self._filed[name] = _Filed(kept, since_s)
        self._pools[pool][kept] = None
        self._parts[pool] += now.fingerprint.parts
        while len(self._pools[pool]) > MOST_KEPT or self._parts[pool] > MOST_KEPT_PARTS:
            self.forget(next(iter(self._pools[pool])))

    def forget(self, kept: Kept) -> None:
        pool = kept.sighting.fingerprint.has_reply
        if kept in self._pools[pool]:
            del self._pools[pool][kept]
            self._parts[pool] -= kept.sighting.fingerprint.parts
            for name in kept.names:
                if name in self._filed and self._filed[name].kept is kept:
                    del self._filed[name]

    def forget_before(self, time_s: float) -> None:
        for pool in self._pools:
            while pool and (oldest := next(iter(pool))).sighting.started_s < time_s:
                self.forget(oldest)

    def _edited(self, now: Sighting, replies: list[int]) -> Predecessor | None:
        """One that has lost or changed some messages, but whose last ones are still there."""
        own, who, blocks = now.fingerprint, (now.key, now.agent), None
        for reply, before in zip(replies, [*replies[1:], None], strict=False):
            names = [_tip_name(who, "ends", own, reply - 1)] if reply else []
            if before is not None:
                names.append(_tip_name(who, "replies", own, before))
            elif reply == own.replies.find(1):
                names += _opening_names(who, own)
            for filed in filter(None, map(self._filed.get, names)):
                old = filed.kept.sighting.fingerprint
                blocks = blocks or set(split(own.between(own.head, own.parts)))
                earlier = set(split(old.between(old.head, old.parts)))
                is_alike = not old.has_reply and old.opening.is_like(own.opening)
                if is_alike or 2 * len(earlier & blocks) >= len(earlier):
                    return Predecessor(filed.kept, own.start_of(reply), is_sure=False)
        return None


def _replies_backward(own: Fingerprint) -> Iterator[int]:
    reply = len(own.replies)
    while (reply := own.replies.rfind(1, 0, reply)) >= 0:
        yield reply


def _turn_names(now: Sighting) -> Iterator[int]:
    own, who = now.fingerprint, (now.key, now.agent)
    yield hash((who, own.digests))
    yield hash((who, own.between(own.head, own.parts)))
    yield _tip_name(who, "ends", own, len(own.replies) - 1)
    if own.has_reply:
        yield _tip_name(who, "replies", own, own.replies.rfind(1))
    else:
        yield from _opening_names(who, own)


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
