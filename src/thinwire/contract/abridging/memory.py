"""The prefixes that a process has checked, and a check that makes use of them."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Final, NamedTuple

import msgspec

from thinwire.contract.abridging.cutting import (
    NOTHING,
    Abridgement,
    Member,
    NeedsWhole,
    Stretch,
    abridged,
)
from thinwire.contract.abridging.index import MOST_BYTES, Filing, PrefixIndex
from thinwire.contract.abridging.plain import is_exact, require_enough, stretches_of
from thinwire.contract.bounds import ABRIDGED_BYTES
from thinwire.contract.checker import Unreadable, errors_first, judge, view_of
from thinwire.contract.description import REQUESTS
from thinwire.contract.findings import Finding
from thinwire.contract.policy import DEFAULT_POLICY
from thinwire.contract.vetting import Vetting
from thinwire.contract.view import Terms, View
from thinwire.protocol.api import JSONObject

_MESSAGES: Final = re.compile(rb'"messages"\s*+:\s*+\[\s*+')
_TOOLS: Final = re.compile(rb'"tools"\s*+:\s*+\[\s*+')
_LONGEST_HEAD_BYTES: Final = 1024 * 1024
_FALSE_LEADS: Final = 8
_PATIENCE: Final = 64
_SELDOM: Final = 8
_MOST_OWNERS: Final = 10_000
_ITEM_BYTES: Final = 160
"""What Python takes for an item of a `Stretch`'s `kept` or `sizes`."""


class Recalled(NamedTuple):
    """What was known of one body."""

    text: Abridgement
    owner: str = ""
    seed: int = 0
    entries: Mapping[Member, Filing[Stretch]] = {}


class CheckedPrefixes:
    def __init__(self, most_bytes: int = MOST_BYTES) -> None:
        self.index = PrefixIndex[Stretch](most_bytes)
        self._misses: dict[str, int] = {}
        """How many of an owner's requests in a row had no known message."""
        # With these a caller can neither forge the token nor make two prefixes hash alike.
        self._token, self._secret = os.urandom(16).hex(), int.from_bytes(os.urandom(8))

    def recall(self, owner: str, body: bytes, terms: Terms | None, vetting: Vetting) -> Recalled:
        """What was checked for another owner, or under other terms or rules, is not known."""
        is_worth_it = terms and terms.endpoint != "batch" and len(body) in ABRIDGED_BYTES
        if not (
            terms and is_worth_it and (messages := _MESSAGES.search(body, 0, _LONGEST_HEAD_BYTES))
        ):
            return Recalled(Abridgement(body, len(body)))
        platform = terms.hosting and terms.hosting.name
        case = owner, terms.version, tuple(terms.betas or ()), terms.endpoint, platform, vetting
        seed, view = self._secret ^ hash(case) % 2**64, memoryview(body)
        known = self.index.find(owner, view[messages.end() :], seed)
        found: dict[Member, tuple[int, Filing[Stretch] | None]] = {}
        if self._is_hopeful(owner, known):
            found["messages"] = messages.end(), known
        known_end = messages.end() + (known.size_bytes if known else 0)
        if start := _tools_in(body, messages.start(), known_end):
            found["tools"] = start, self.index.find(owner, view[start:], seed ^ 1)
        cuts = {m: (at, entry.value if entry else NOTHING) for m, (at, entry) in found.items()}
        entries = {member: entry for member, (_, entry) in found.items() if entry}
        return Recalled(abridged(body, cuts, self._token), owner, seed, entries)

    def _is_hopeful(self, owner: str, known: object) -> bool:
        """Remembering has a cost, so an owner whose histories never come again is seldom tried."""
        misses = self._misses.pop(owner, 0) + 1
        if len(self._misses) >= _MOST_OWNERS:
            self._misses.clear()
        if not known:
            self._misses[owner] = misses
        return bool(known) or misses <= _PATIENCE or misses % _SELDOM == 0

    def begin_again(self, recalled: Recalled, body: bytes) -> Recalled:
        """For after `NeedsWhole`. What did not help is forgotten, lest it be tried again."""
        for entry in recalled.entries.values():
            self.index.forget(recalled.owner, entry)
        return _whole(recalled, body, recalled.text.cuts)

    def learn(self, recalled: Recalled, body: bytes, stretches: Mapping[Member, Stretch]) -> None:
        for member, stretch in stretches.items():
            start = recalled.text.cuts[member].start
            rest = stretch.outlines, stretch.call_ids, stretch.terms, stretch.notes
            self.index.keep(
                recalled.owner,
                memoryview(body)[start : start + stretch.size_bytes],
                recalled.seed ^ (member == "tools"),
                stretch,
                len(msgspec.msgpack.encode(rest))
                + _ITEM_BYTES * (len(stretch.kept) + len(stretch.sizes)),
                recalled.entries.get(member),
            )

    def check(
        self, request: JSONObject, body: bytes, terms: Terms, vetting: Vetting
    ) -> list[Finding]:
        """The findings of `request`, which is `body` as sound JSON."""
        recalled = self.recall("", body, terms, vetting)
        try:
            if "messages" in recalled.entries or len(recalled.text.content) < len(body) // 2:
                with suppress(NeedsWhole):
                    return self._check(recalled.text.parse()[0], recalled, body, terms, vetting)
                recalled = self.begin_again(recalled, body)
            elif not recalled.text.is_whole:  # parsing the rest would cost more than it saves
                recalled = _whole(recalled, body, recalled.text.cuts.keys() - {"tools"})
            return self._check(request, recalled, body, terms, vetting)
        except Unreadable as unreadable:
            return [unreadable.verdict.finding()]

    def _check(
        self, request: JSONObject, recalled: Recalled, body: bytes, terms: Terms, vetting: Vetting
    ) -> list[Finding]:
        view = view_within(recalled.text, request, terms, len(body))
        findings = findings_within(recalled.text, view, vetting)
        self.learn(recalled, body, stretches_of(view, recalled.text, findings))
        return findings


def _tools_in(body: bytes, messages_start: int, known_end: int) -> int:
    """Where the first one seems to begin, or zero. It looks at the messages last."""
    if found := _TOOLS.search(body, 0, messages_start):
        return found.end()
    at = len(body)
    for _ in range(_FALSE_LEADS):
        if (at := body.rfind(b'"tools"', known_end, at)) < 0 or (found := _TOOLS.match(body, at)):
            break
    return found.end() if found else 0


def _whole(recalled: Recalled, body: bytes, to_learn: Iterable[Member]) -> Recalled:
    cuts = {member: (recalled.text.cuts[member].start, NOTHING) for member in to_learn}
    return recalled._replace(text=abridged(body, cuts, ""))


def view_within(text: Abridgement, request: JSONObject, terms: Terms, sound_bytes: int) -> View:
    """Raises `NeedsWhole`, or `Unreadable`."""
    view = view_of(request, REQUESTS[terms.endpoint], terms, sound_bytes)
    if not text.is_whole:
        require_enough(view)
    return view


def findings_within(text: Abridgement, view: View, vetting: Vetting) -> list[Finding]:
    """Raises `NeedsWhole`."""
    verdicts = () if vetting.check == "off" else judge(view, vetting.policy or DEFAULT_POLICY)
    findings = errors_first([verdict.finding() for verdict in verdicts])
    if not (text.is_whole or is_exact(findings)):
        raise NeedsWhole
    return findings
