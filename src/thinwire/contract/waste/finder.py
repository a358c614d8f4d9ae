"""Shown each request in turn, it says what was wasted. The caller supplies the time."""

from typing import NamedTuple

from thinwire.contract.cache.prompt import TTL_S
from thinwire.contract.waste.lineage import Lineage, Predecessor, Sibling
from thinwire.contract.waste.logged import Logged
from thinwire.contract.waste.openings import (
    missed_entry,
    unmarked_prefix,
    unread_write,
    varied_opening,
)
from thinwire.contract.waste.runs import Runs
from thinwire.contract.waste.sighting import Sighting, Waste
from thinwire.contract.waste.signs import CONVERSES, Signs, sign_of
from thinwire.contract.waste.turns import may_be_meant, waste_in_turn


class Judgement(NamedTuple):
    earlier: str
    """The name of the request that it was compared with, if any."""
    counted: list[Waste]
    """Its own waste, and what a remedy for its key's pauses would have cost it."""
    suspected: Waste | None
    """It comes back from `runs.confirmed` if it proves to be one of a run."""


class _Loss(NamedTuple):
    sure: Waste | None = None
    suspected: Waste | None = None


class WasteFinder:
    def __init__(self) -> None:
        self._lineage, self.signs = Lineage(), Signs()
        self.runs = Runs(self.signs)

    def add(self, line: Logged) -> Judgement:
        if line.sighting:
            return self._judge(line.sighting)
        if line.read_tokens:  # its usage is a sum, or we can't see its prompt
            self.signs.saw((line.key, line.model, CONVERSES), line.ended_s)
        return Judgement("", [], None)

    def _judge(self, now: Sighting) -> Judgement:
        lineage = self._lineage
        lineage.forget_before(now.started_s - TTL_S["1h"])
        predecessor = lineage.predecessor(now)
        sibling = None if predecessor else lineage.sibling(now)
        loss = self._of_turn(now, predecessor) if predecessor else self._of_opening(now, sibling)
        self._note_signs(now, loss)

        written_tokens, waste = now.use.cached_tokens, loss.sure
        if waste and waste.cause == "no-cache-marker":
            written_tokens = now.use.tokens if predecessor else now.use.read_tokens + waste.tokens
        lineage.add(now, written_tokens)
        if predecessor and (waste or predecessor.is_sure):
            lineage.forget(predecessor.kept)
        kin = predecessor or sibling
        counted = [each for each in (waste, _dearer_write(now, waste)) if each]
        return Judgement(kin.kept.sighting.name if kin else "", counted, loss.suspected)

    def _of_turn(self, now: Sighting, predecessor: Predecessor) -> _Loss:
        waste = waste_in_turn(now, predecessor)
        if waste and may_be_meant(predecessor.kept.sighting.fingerprint, now.fingerprint):
            self.runs.suspect_miss(now, waste)
            return _Loss(suspected=waste)
        return _Loss(sure=waste)

    def _of_opening(self, now: Sighting, sibling: Sibling | None) -> _Loss:
        if not now.fingerprint.markers:
            return _Loss(sure=sibling and unmarked_prefix(now, sibling))
        missed = sibling and missed_entry(now, sibling)
        if missed and missed.cause == "cache-expired":
            return _Loss(sure=missed)
        if now.agent or now.is_warming:  # its user has no say in how Claude Code begins
            return _Loss()
        if now.use.write_tokens:
            writers = self.runs.writers_before(now)
            missed = missed or varied_opening(now, writers)
        if missed := missed or (sibling and unmarked_prefix(now, sibling)):
            self.runs.suspect_miss(now, missed)
            return _Loss(suspected=missed)
        unread = unread_write(now)
        if unread.tokens < now.minimum_tokens or self.signs.speak_for(sign_of(now), now.started_s):
            return _Loss()
        self.runs.suspect_write(now, unread)
        return _Loss(suspected=unread)

    def _note_signs(self, now: Sighting, loss: _Loss) -> None:
        if loss.sure and now.fingerprint.markers:
            is_of_the_head = loss.sure.cause in ("tools-changed", "system-changed")
            self.runs.blamed(now, adds_to_run=is_of_the_head)
        elif now.use.read_tokens and not any(loss):
            if now.fingerprint.has_reply:
                self.signs.saw((now.key, now.model, CONVERSES), now.started_s)
            elif not now.use.write_tokens:
                self.signs.saw(sign_of(now), now.started_s)


def _dearer_write(now: Sighting, waste: Waste | None) -> Waste | None:
    """With 1h markers every write of its key would cost more, whether or not a pause follows."""
    tokens = now.use.write_5m_tokens - (waste.tokens if waste else 0)
    if tokens <= 0 or not now.fingerprint.markers:
        return None
    nanousd = tokens * (now.tariff.write_5m - now.tariff.write_1h)
    return Waste(now.key, "cache-expired", "", nanousd, requests=0)
