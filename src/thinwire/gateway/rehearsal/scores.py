"""How a rehearsal's results are counted in the ledger, and read back as a report.

Each count's labels begin with the key, the model and the successor. Then comes one of:

    a figure's name              such as `requests` or `nanousd`
    effect, rule                 the requests that broke that rule
    effect, rule, place, help    how many of those did so there
"""

from collections import defaultdict
from typing import Final

import msgspec

from thinwire.gateway.billing.wording import timestamp
from thinwire.gateway.config.successors import Move
from thinwire.gateway.observe.tallies import (
    Labels,
    Tallies,
    Tally,
    Variety,
    read_tallies,
    recent_days,
)
from thinwire.gateway.rehearsal.repricing import Repriced
from thinwire.gateway.rehearsal.trial import Effect, Rehearsed
from thinwire.ledger import Ledger
from thinwire.ledger.pacing import in_turns
from thinwire.models.prices import NANOUSD

_TOPIC: Final = "rehearsal"
_MOST_PLACES: Final = 10
"""For one rule of one row, in one worker's day."""


class RuleScore(msgspec.Struct, frozen=True):
    requests: int
    place: str
    """The commonest. A `*` stands for an index, or for a name that the caller chose."""
    help: str
    other_places: list[str]
    other_help: list[str]
    last_seen: str


class Score(msgspec.Struct, frozen=True):
    """A row of the report. docs/rehearsal.md explains the fields."""

    key: str
    model: str
    successor: str
    requests: int
    checked: int
    sampled: bool
    would_fail: int
    already_fail: int
    rules: dict[str, RuleScore]
    repairs: dict[str, RuleScore]
    warnings: dict[str, RuleScore]
    usd: float
    successor_usd: float
    successor_usd_same_text: float
    estimated_requests: int


class Scorer:
    def __init__(self, tallies: Tallies) -> None:
        self._tallies, self._places = tallies, Variety(_MOST_PLACES, each_day=True)

    def add_trial(self, key: str, move: Move, requests: int, trial: Rehearsed) -> None:
        """A request is counted only with its result, or one that waits would look sampled out."""
        figures = {"checked": trial.checked, "would_fail": trial.would_fail}
        self._add(key, move, figures | {"requests": requests, "already_fail": trial.already_fail})
        for (effect, code), breach in trial.breaches.items():
            rule, example = (key, *move, effect, code), (breach.place, breach.help)
            self._tallies.add(_TOPIC, rule, breach.requests)
            if self._places.admits(rule, example):
                self._tallies.add(_TOPIC, rule + example, breach.requests)

    def add_cost(self, key: str, move: Move, cost: Repriced) -> None:
        self._add(key, move, cost._asdict())

    def _add(self, key: str, move: Move, figures: dict[str, int]) -> None:
        for name, amount in figures.items():
            if amount:
                self._tallies.add(_TOPIC, (key, *move, name), amount)


async def read_scores(ledger: Ledger, days: int) -> list[Score]:
    rows = defaultdict[Labels, dict[Labels, Tally]](dict)
    for labels, tally in (await read_tallies(ledger, _TOPIC, recent_days(days))).items():
        rows[labels[:3]][labels[3:]] = tally
    scores = []
    async for some in in_turns(sorted(rows), 100):
        scores += [_score(row, rows[row]) for row in some if ("requests",) in rows[row]]
    return scores


def _score(row: Labels, tallies: dict[Labels, Tally]) -> Score:
    def figure(name: str) -> int:
        return tallies.get((name,), Tally()).amount

    return Score(
        key=row[0],
        model=row[1],
        successor=row[2],
        requests=figure("requests"),
        checked=figure("checked"),
        sampled=figure("checked") < figure("requests"),
        would_fail=figure("would_fail"),
        already_fail=figure("already_fail"),
        rules=_rules("rules", tallies),
        repairs=_rules("repairs", tallies),
        warnings=_rules("warnings", tallies),
        usd=figure("nanousd") / NANOUSD,
        successor_usd=figure("successor_nanousd") / NANOUSD,
        successor_usd_same_text=figure("same_text_nanousd") / NANOUSD,
        estimated_requests=figure("estimated"),
    )


def _rules(effect: Effect, tallies: dict[Labels, Tally]) -> dict[str, RuleScore]:
    """The commonest first."""
    ours = [labels for labels in tallies if labels[0] == effect]
    ours.sort(key=lambda labels: (-tallies[labels].amount, labels))
    scores = {}
    for _, code in (labels for labels in ours if len(labels) == 2):
        examples = [labels[2:] for labels in ours if labels[1] == code and labels[2:]]
        place, help = examples[0] if examples else ("", f"see `thinwire explain {code}`")
        others = list({other: None for other, _ in examples if other != place})
        more_help = list({other: None for _, other in examples if other != help})
        requests, last_s = tallies[effect, code]
        scores[code] = RuleScore(requests, place, help, others, more_help, timestamp(last_s))
    return scores
