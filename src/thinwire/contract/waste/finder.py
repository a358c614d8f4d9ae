"""Shown each request in turn, it says what was wasted. The caller supplies the time."""

from typing import NamedTuple

from thinwire.contract.cache.prompt import TTL_S
from thinwire.contract.waste.lineage import Lineage, Sibling
from thinwire.contract.waste.logged import Logged
from thinwire.contract.waste.openings import (
    missed_entry,
    unmarked_prefix,
    unread_write,
    varied_head,
)
from thinwire.contract.waste.runs import CONVERSES, Runs, sign_of
from thinwire.contract.waste.sighting import Sighting, Waste
from thinwire.contract.waste.turns import waste_in_turn


class Judgement(NamedTuple):
    earlier: str
    """The name of the request that it was compared with, if any."""
    counted: list[Waste]
    """Its own waste, and what a remedy for its key's pauses would have cost it."""
    suspected: Waste | None
    """It comes back from `runs.confirmed` if it proves to be one of a run."""


class WasteFinder:
    def __init__(self) -> None:
        self._lineage, self.runs = Lineage(), Runs()

    def add(self, line: Logged) -> Judgement:
        if line.sighting:
            return self._judge(line.sighting)
        if line.read_tokens:  # its usage is a sum, or we can't see its prompt
            self.runs.saw((line.key, line.model, CONVERSES), line.ended_s)
        return Judgement("", [], None)

    def _judge(self, now: Sighting) -> Judgement:
        lineage, suspected = self._lineage, None
        lineage.forget_before(now.started_s - TTL_S["1h"])
        predecessor = lineage.predecessor(now)
        kin = predecessor or lineage.sibling(now)
        if predecessor:
            waste = waste_in_turn(now, predecessor)
        else:
            waste, suspected = self._judge_opening(now, kin if isinstance(kin, Sibling) else None)
        self._note_signs(now, waste, suspected)

        written, lost = now.use.cached_tokens, waste or suspected
        if waste and waste.cause == "no-cache-marker":
            written = now.use.tokens if predecessor else now.use.read_tokens + waste.tokens
        lineage.add(now, written)
        if predecessor and (waste or predecessor.is_sure):
            lineage.forget(predecessor.kept)
        counted = [each for each in (waste, _dearer_write(now, lost)) if each]
        return Judgement(kin.kept.sighting.name if kin else "", counted, suspected)

    def _judge_opening(
        self, now: Sighting, sibling: Sibling | None
    ) -> tuple[Waste | None, Waste | None]:
        """What is surely waste, and what is only suspected."""
        if not now.fingerprint.markers:
            return sibling and unmarked_prefix(now, sibling), None
        missed = sibling and missed_entry(now, sibling)
        if missed and missed.cause == "cache-expired":
            return missed, None
        if now.agent or now.is_warming or self.runs.converses(now):
            return None, None
        if now.use.write_tokens:
            writers = self.runs.writers_before(now)
            missed = missed or varied_head(now, writers)
        if missed := missed or (sibling and unmarked_prefix(now, sibling)):
            self.runs.suspect_miss(now, missed)
            return None, missed
        unread = unread_write(now)
        is_held = unread.tokens >= now.minimum_tokens and self.runs.suspect_write(now, unread)
        return None, unread if is_held else None

    def _note_signs(self, now: Sighting, waste: Waste | None, suspected: Waste | None) -> None:
        if waste and now.fingerprint.markers:
            self.runs.blamed(now, counts=waste.cause in ("tools-changed", "system-changed"))
        elif now.use.read_tokens and not (waste or suspected):
            if now.fingerprint.has_reply:
                self.runs.saw((now.key, now.model, CONVERSES), now.started_s)
            elif not now.use.write_tokens:
                self.runs.saw(sign_of(now), now.started_s)


def _dearer_write(now: Sighting, lost: Waste | None) -> Waste | None:
    """With 1h markers every write of its key would cost more, whether or not a pause follows."""
    tokens = now.use.write_5m_tokens - (lost.tokens if lost else 0)
    if tokens <= 0 or not now.fingerprint.markers:
        return None
    nanousd = tokens * (now.tariff.write_5m - now.tariff.write_1h)
    return Waste(now.key, "cache-expired", now.last_marked, nanousd, requests=0)
