"""Holds back what is waste only if it keeps happening.

One first turn that writes its prompt is healthy. A *run* of them that could have read it is not,
and nor is a run of writes that are never read.
"""

import math
from collections import OrderedDict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Final

from msgspec.structs import replace

from thinwire.contract.waste.sighting import Sighting, Waste
from thinwire.contract.waste.signs import SIGN_S, Sign, Signs, sign_of, with_conversations

SHORT_RUN: Final = 4
LONG_RUN: Final = 16
"""For a key that does read the cache, since it may just have started many agents."""
GRACE_S: Final = 2
"""For other workers' signs to arrive."""
_LONGEST_GAP_S: Final = 3600
_MOST_RUNS: Final = 1000
_MOST_HELD: Final = 64
_WRITERS: Final = 3
_MOST_PARTS_OF_A_WRITER: Final = 300


@dataclass(slots=True)
class _Misses:
    count: int = 0
    last_s: float = -math.inf
    held: list[Waste] = field(default_factory=list)
    due_s: float = math.inf

    def note(self, at_s: float) -> None:
        if at_s - self.last_s > _LONGEST_GAP_S:
            self.count, self.held = 0, []
        self.count, self.last_s = self.count + 1, max(at_s, self.last_s)
        self.due_s = min(self.due_s, at_s + GRACE_S)

    def hold(self, waste: Waste) -> None:
        is_full = len(self.held) >= _MOST_HELD
        self.held.append(_joined(self.held.pop(), waste) if is_full else waste)

    def release(self, needed: int) -> list[Waste]:
        self.due_s, released = math.inf, []
        if self.count >= needed:
            released, self.held = self.held, []
        return released


@dataclass(slots=True)
class _Writes:
    live: deque[tuple[float, Waste]] = field(default_factory=deque)
    """Each with the time at which its entry expires."""
    expired: list[Waste] = field(default_factory=list)
    expired_requests: int = 0

    @property
    def due_s(self) -> float:
        return self.live[0][0] if self.live else math.inf

    def hold(self, waste: Waste, expires_s: float) -> None:
        is_full = len(self.live) >= _MOST_HELD
        self.live.append((expires_s, _joined(self.live.pop()[1], waste) if is_full else waste))

    def expire_one(self, *, is_cleared: bool) -> list[Waste]:
        self.expired.append(waste := self.live.popleft()[1])
        self.expired_requests += waste.requests
        released = []
        if is_cleared:
            self.expired, self.expired_requests = [], 0
        elif self.expired_requests >= SHORT_RUN:
            released, self.expired = self.expired, []
        return released


@dataclass(slots=True)
class _Run:
    """The requests of one key and model that have their last marker in one place."""

    writers: deque[Sighting] = field(default_factory=lambda: deque(maxlen=_WRITERS))
    misses: _Misses = field(default_factory=_Misses)
    writes: _Writes = field(default_factory=_Writes)
    explained_s: float = -math.inf
    """When a known fault last showed why its writes go unread."""


class Runs:
    def __init__(self, signs: Signs) -> None:
        self._signs, self._runs = signs, OrderedDict[tuple[str, Sign], _Run]()

    def writers_before(self, now: Sighting) -> list[Sighting]:
        """It becomes one of them."""
        writers = self._run_of(now).writers
        earlier = [each for each in reversed(writers) if each.upstream == now.upstream]
        if now.fingerprint.parts <= _MOST_PARTS_OF_A_WRITER:
            writers.append(now)
        return earlier

    def blamed(self, now: Sighting, *, adds_to_run: bool) -> None:
        run = self._run_of(now)
        run.explained_s = now.started_s
        if adds_to_run:
            run.misses.note(now.ready_s)

    def suspect_miss(self, now: Sighting, waste: Waste) -> None:
        self.blamed(now, adds_to_run=True)
        self._run_of(now).misses.hold(waste)

    def suspect_write(self, now: Sighting, waste: Waste) -> None:
        self._run_of(now).writes.hold(waste, now.started_s + now.fingerprint.markers[-1].ttl_s)

    def questions(self, now_s: float) -> set[Sign]:
        """The signs that could still clear what is due."""
        return {each for sign, _ in self._due(now_s) for each in with_conversations(sign)}

    def confirmed(self, now_s: float) -> Iterator[Waste]:
        """Each is judged as of the time when it fell due, since a log may have long gaps."""
        for sign, run in self._due(now_s):
            if (due_s := run.misses.due_s) <= now_s:
                has_readers = self._signs.speak_for(sign, due_s)
                yield from run.misses.release(LONG_RUN if has_readers else SHORT_RUN)
            while (due_s := run.writes.due_s) <= now_s:
                is_explained = due_s - run.explained_s < SIGN_S
                is_cleared = is_explained or self._signs.speak_for(sign, due_s)
                yield from run.writes.expire_one(is_cleared=is_cleared)

    def _due(self, now_s: float) -> list[tuple[Sign, _Run]]:
        runs = self._runs.items()
        return [
            (s, run) for (_, s), run in runs if min(run.misses.due_s, run.writes.due_s) <= now_s
        ]

    def _run_of(self, now: Sighting) -> _Run:
        name = now.worker, sign_of(now)
        self._runs[name] = run = self._runs.pop(name, None) or _Run()
        if len(self._runs) > _MOST_RUNS:
            self._runs.popitem(last=False)
        return run


def _joined(first: Waste, other: Waste) -> Waste:
    sums = {n: getattr(first, n) + getattr(other, n) for n in ("nanousd", "tokens", "requests")}
    return replace(first, **sums)
