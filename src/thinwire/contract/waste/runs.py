"""Holds back what is waste only if it keeps happening.

One first turn that writes its prompt is healthy. A *run* of them, from a key whose conversations
never go on and whose writes are never read, is not. A *sign* is the evidence to the contrary: that
some request of that key and model has read the cache. Signs must be shared between workers, since
a conversation's first turn may come to one and its second to another.
"""

from collections import OrderedDict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Final

from msgspec.structs import replace

from thinwire.contract.waste.sighting import Sighting, Waste

Sign = tuple[str, str, str]
"""A key, a model, and the place of a last marker whose entry was read, or else `CONVERSES`."""

CONVERSES: Final = "(later turns)"
SIGN_S: Final = 7200
"""How long a sign counts."""
RUN_REQUESTS: Final = 4
GRACE_S: Final = 2
"""For agents that were started together to take their second turns."""
_RENEWAL_S: Final = 600
_MOST_RUNS: Final = 1000
_MOST_SIGNS: Final = 50_000
_MOST_HELD: Final = 64
_WRITERS: Final = 3
_MOST_PARTS_OF_A_WRITER: Final = 300


@dataclass(slots=True)
class _Run:
    """The first turns of one key and model that have their last marker in one place."""

    writers: deque[Sighting] = field(default_factory=lambda: deque(maxlen=_WRITERS))
    misses: int = 0
    """Requests that should have read, less those that did."""
    missed: list[Waste] = field(default_factory=list)
    missed_due_s: float = 0
    unread: deque[tuple[float, Waste]] = field(default_factory=deque)
    """Each with the time at which its entry expires."""
    expired: list[Waste] = field(default_factory=list)
    expired_requests: int = 0
    explained_s: float = float("-inf")

    def is_due(self, now_s: float) -> bool:
        has_missed = self.missed and self.misses >= RUN_REQUESTS and self.missed_due_s <= now_s
        return bool(has_missed or (self.unread and self.unread[0][0] <= now_s))


class Runs:
    def __init__(self) -> None:
        self._runs: OrderedDict[Sign, _Run] = OrderedDict()
        self._signs: OrderedDict[Sign, float] = OrderedDict()
        self.news: dict[Sign, float] = {}
        """Our own signs, which other workers have yet to be told."""

    def saw(self, sign: Sign, at_s: float) -> None:
        if sign in self._runs:
            self._runs[sign].misses = max(self._runs[sign].misses - 1, 0)
        if at_s - self._signs.get(sign, float("-inf")) > _RENEWAL_S:
            self.heard(sign, at_s)
            if len(self.news) < _MOST_SIGNS:
                self.news[sign] = at_s

    def heard(self, sign: Sign, at_s: float) -> None:
        self._signs[sign] = max(at_s, self._signs.pop(sign, at_s))
        if len(self._signs) > _MOST_SIGNS:
            self._signs.popitem(last=False)

    def converses(self, now: Sighting) -> bool:
        return self._stands((now.key, now.model, CONVERSES), now.started_s)

    def writers_before(self, now: Sighting) -> list[Sighting]:
        """It becomes one of them."""
        writers = self._run_of(now).writers
        earlier = [each for each in reversed(writers) if each.upstream == now.upstream]
        if now.fingerprint.parts <= _MOST_PARTS_OF_A_WRITER:
            writers.append(now)
        return earlier

    def blamed(self, now: Sighting, *, counts: bool) -> None:
        """Its loss is known, and so is the reason why earlier writes went unread."""
        run = self._run_of(now)
        run.explained_s = now.started_s
        run.misses = min(run.misses + counts, 2 * RUN_REQUESTS)

    def suspect_miss(self, now: Sighting, waste: Waste) -> None:
        run = self._run_of(now)
        if not (run.missed and run.misses):
            run.missed, run.missed_due_s = [], now.ready_s + GRACE_S
        self.blamed(now, counts=True)
        is_full = len(run.missed) >= _MOST_HELD
        run.missed.append(_joined(run.missed.pop(), waste) if is_full else waste)

    def suspect_write(self, now: Sighting, waste: Waste) -> bool:
        if self._stands(sign_of(now), now.started_s):
            return False
        unread = self._run_of(now).unread
        waste = _joined(unread.pop()[1], waste) if len(unread) >= _MOST_HELD else waste
        unread.append((now.started_s + now.fingerprint.markers[-1].ttl_s, waste))
        return True

    def questions(self, now_s: float) -> list[Sign]:
        """The signs that could still clear what is due."""
        due = [sign for sign, run in self._runs.items() if run.is_due(now_s)]
        return [*due, *{(key, model, CONVERSES) for key, model, _ in due}]

    def confirmed(self, now_s: float) -> Iterator[Waste]:
        """Each is judged as of the time when it fell due, since a log may have long gaps."""
        for sign, run in [pair for pair in self._runs.items() if pair[1].is_due(now_s)]:
            for due_s in sorted([run.missed_due_s, *(due_s for due_s, _ in run.unread)]):
                if due_s <= now_s and run.is_due(due_s):
                    yield from self._judge(sign, run, due_s)

    def _judge(self, sign: Sign, run: _Run, now_s: float) -> Iterable[Waste]:
        converses, found = self._stands((*sign[:2], CONVERSES), now_s), list[Waste]()
        if converses or (run.misses >= RUN_REQUESTS and run.missed_due_s <= now_s):
            found, run.missed = [] if converses else run.missed, []
        is_cleared = converses or self._stands(sign, now_s) or now_s - run.explained_s < SIGN_S
        while run.unread and run.unread[0][0] <= now_s:
            run.expired.append(waste := run.unread.popleft()[1])
            run.expired_requests += waste.requests
        if is_cleared:
            run.expired, run.expired_requests = [], 0
        elif run.expired_requests >= RUN_REQUESTS:
            found, run.expired = found + run.expired, []
        return found

    def _stands(self, sign: Sign, now_s: float) -> bool:
        return now_s - self._signs.get(sign, float("-inf")) < SIGN_S

    def _run_of(self, now: Sighting) -> _Run:
        sign = sign_of(now)
        self._runs[sign] = run = self._runs.pop(sign, None) or _Run()
        if len(self._runs) > _MOST_RUNS:
            self._runs.popitem(last=False)
        return run


def sign_of(now: Sighting) -> Sign:
    return now.key, now.model, now.last_marked


def _joined(first: Waste, other: Waste) -> Waste:
    sums = {n: getattr(first, n) + getattr(other, n) for n in ("nanousd", "tokens", "requests")}
    return replace(first, **sums)
