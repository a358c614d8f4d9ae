"""Counts each key's findings and refusals in the ledger, and reads the counts back."""

import time
from collections import defaultdict
from typing import Final, NamedTuple

from thinwire.gateway.observe.record import FindingDetail
from thinwire.gateway.observe.tallies import (
    Labels,
    Tallies,
    Tally,
    Variety,
    read_tallies,
    recent_days,
)
from thinwire.gateway.observe.valueless import place_of
from thinwire.gateway.server.refusal import Refused
from thinwire.ledger import Ledger
from thinwire.ledger.periods import periods_of

_FINDINGS, _REFUSALS = "findings", "refusals"
_MOST_PLACES: Final = 5
"""For one rule and key, in one worker's day."""
_MOST_FIRSTS: Final = 50_000


class FindingCount(NamedTuple):
    key: str
    code: str
    severity: str
    place: str
    help: str
    """Those of the commonest place."""
    other_places: list[str]
    requests: int
    last_s: int


class RefusalCount(NamedTuple):
    """In one day. The key is empty for a caller who had none."""

    key: str
    reason: str
    scope: str
    limit: str
    """Both are empty unless a limit was met."""
    requests: int
    first_s: int
    last_s: int


class Troubles:
    def __init__(self, tallies: Tallies) -> None:
        self._tallies, self._places = tallies, Variety(_MOST_PLACES, each_day=True)
        self._day, self._firsts = "", dict[Labels, str]()
        """A count knows only its last time, so the first that this worker saw is a label."""

    def found(self, key: str, details: list[FindingDetail]) -> None:
        for each in details:
            rule, example = (key, each.code, each.severity), (place_of(each.place), each.help)
            self._tallies.add(_FINDINGS, rule + example * self._places.admits(rule, example))

    def refused(self, key: str, refusal: Refused) -> None:
        now_s, cap = time.time(), refusal.shortfall and refusal.shortfall.cap
        if (today := periods_of(now_s).day) != self._day or len(self._firsts) > _MOST_FIRSTS:
            self._day, self._firsts = today, {}
        labels = (key, refusal.reason, *((cap.scope, cap.name) if cap else ("", "")))
        self._tallies.add(_REFUSALS, (*labels, self._firsts.setdefault(labels, str(int(now_s)))))


async def read_findings(ledger: Ledger, days: int) -> list[FindingCount]:
    rules = defaultdict[Labels, list[tuple[Tally, Labels]]](list)
    for labels, tally in (await read_tallies(ledger, _FINDINGS, recent_days(days))).items():
        rules[labels[:3]].append((tally, labels[3:]))
    counts = []
    for (key, code, severity), parts in rules.items():
        examples = [example for _, example in sorted(parts, reverse=True) if example]
        place, help = examples[0] if examples else ("", "")
        others = list({other: None for other, _ in examples if other != place})
        requests, last_s = sum(t.amount for t, _ in parts), max(t.last_s for t, _ in parts)
        counts.append(FindingCount(key, code, severity, place, help, others, requests, last_s))
    return counts


async def read_refusals(ledger: Ledger, days: int) -> list[RefusalCount]:
    """The latest first."""
    counts = dict[Labels, RefusalCount]()
    for day in recent_days(days):
        for labels, (amount, last_s) in (await read_tallies(ledger, _REFUSALS, [day])).items():
            key, reason, scope, limit, first = labels
            before = counts.get(row := (day, key, reason, scope, limit))
            requests, first_s, latest_s = before[4:] if before else (0, int(first), 0)
            times = min(first_s, int(first)), max(latest_s, last_s)
            counts[row] = RefusalCount(key, reason, scope, limit, requests + amount, *times)
    return sorted(counts.values(), key=lambda count: -count.last_s)
