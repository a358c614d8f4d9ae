"""Checks requests as if they named their model's successor. It runs in another process.

What it gives back has counts, rule codes, and places and remedies with no name of the caller's.
"""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Final, Literal

import msgspec

from thinwire.contract.checker import Unreadable, judge, parse_sized, parts, view_of
from thinwire.contract.findings import Finding, has_errors
from thinwire.contract.history import Binding, bindings
from thinwire.contract.policy import DEFAULT_POLICY
from thinwire.contract.shapes import Object
from thinwire.contract.vetting import Vetting, vet
from thinwire.contract.view import Terms, View
from thinwire.gateway.admit.permissions import OUR_BOUNDS
from thinwire.gateway.config.successors import Move
from thinwire.gateway.observe.valueless import place_of, remedy_of
from thinwire.gateway.offload import OutOfTime, run_within
from thinwire.protocol.api import JSONObject

Effect = Literal["rules", "repairs", "warnings"]
"""The successor would refuse the request; the gateway would first repair it; or neither."""

_TURN_CPU_S: Final = 0.05
_BODY_CPU_S: Final = 5
_NEWEST_BINDINGS: Final = 3


class Audition(msgspec.Struct, frozen=True):
    """A body as it was forwarded, and what it is to be judged under."""

    body: bytes
    terms: Terms
    vetting: Vetting
    moves: Mapping[str, Move]
    """By the ids that it names."""
    requests: Mapping[Move, int]
    """One, unless it is a batch."""

    def __repr__(self) -> str:
        return "Audition(...)"


class BrokenRule(msgspec.Struct):
    """How many requests broke one rule, and where the first of them did."""

    place: str
    help: str
    requests: int = 0


class Rehearsed(msgspec.Struct):
    """What came of one body's requests for one model."""

    checked: int = 0
    would_fail: int = 0
    already_fail: int = 0
    breaches: dict[tuple[Effect, str], BrokenRule] = {}
    bindings: list[Binding] = []


def try_some(auditions: Sequence[Audition]) -> tuple[list[dict[Move, Rehearsed]], float]:
    """The results for as many of the first as fit in one turn, and the CPU that they took."""
    began_s, results = time.process_time(), list[dict[Move, Rehearsed]]()
    for audition in auditions:
        results.append({move: Rehearsed() for move in audition.requests})
        with suppress(OutOfTime, Unreadable):  # a batch keeps the entries that were done
            run_within(_BODY_CPU_S, _try_body, audition, results[-1])
        if time.process_time() - began_s > _TURN_CPU_S:
            break
    return results, time.process_time() - began_s


def _try_body(audition: Audition, trials: dict[Move, Rehearsed]) -> None:
    body, size_bytes = parse_sized(audition.body)
    for prefix, request, shape in parts(body, audition.terms.endpoint):
        is_request = prefix or audition.terms.endpoint != "batch"
        if is_request and (move := audition.moves.get(str(request.get("model")))):
            _try_request(request, shape, 0 if prefix else size_bytes, move, audition, trials[move])


def _try_request(
    request: JSONObject, shape: Object, size: int, move: Move, audition: Audition, trial: Rehearsed
) -> None:
    terms, vetting = audition.terms, audition.vetting
    view = view_of(request | {"model": move.successor}, shape, terms, size)
    found = unrepaired = _findings(view)
    if vetting.check == "repair" and (vetted := vet(view.raw, terms, vetting)).changes:
        view = view_of(vetted.request, shape, terms)
        found = _findings(view)
    if any(finding.code in OUR_BOUNDS for finding in found):
        return  # that is no verdict of the API's
    today = _findings(view_of(request, shape, terms, size)) if found else []
    errors = {finding.code for finding in found if finding.severity == "error"}
    no_news = errors | {each.code for each in today} | (vetting.policy or DEFAULT_POLICY).ignore
    effects: dict[Effect, list[Finding]] = {
        "rules": [each for each in found if each.severity == "error"],
        "repairs": [f for f in unrepaired if f.severity == "error" and f.code not in errors],
        "warnings": [each for each in found if each.code not in no_news],
    }
    # Only a message is refused for its history. The oldest block shows an edit for the longest.
    bound = bindings(view) if terms.endpoint == "messages" else []
    trial.bindings = bound[:1] + bound[1:][-_NEWEST_BINDINGS:]
    for effect, findings in effects.items():
        for code, first in {each.code: each for each in reversed(findings)}.items():
            if (effect, code) not in trial.breaches:
                trial.breaches[effect, code] = breach_of(first)
            trial.breaches[effect, code].requests += 1
    trial.checked += 1
    trial.would_fail += bool(errors)
    trial.already_fail += bool(errors) and has_errors(today)


def _findings(view: View) -> list[Finding]:
    """A key's policy is left out, since the API does not know of it."""
    return [verdict.finding() for verdict in judge(view, DEFAULT_POLICY)]


def breach_of(finding: Finding) -> BrokenRule:
    return BrokenRule(place_of(finding.path), remedy_of(finding.help))
