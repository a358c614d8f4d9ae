"""The prefixes that a process has checked, and a check that makes use of them."""

import os
import re
from collections.abc import Mapping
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
from thinwire.contract.abridging.index import MOST_BYTES, Entry, PrefixIndex
from thinwire.contract.abridging.plain import is_exact, require_enough, stretches_of
from thinwire.contract.checker import Unreadable, errors_first, judge, view_of
from thinwire.contract.description import REQUESTS
from thinwire.contract.findings import Finding
from thinwire.contract.policy import DEFAULT_POLICY
from thinwire.contract.vetting import Vetting
from thinwire.contract.view import Terms, View
from thinwire.protocol.api import JSONObject

WORTH_IT_BYTES: Final = range(4096, 10_000_000)
"""A larger body is mostly media, which is parsed every time."""
_MESSAGES: Final = re.compile(rb'"messages"\s*+:\s*+\[\s*+')
_TOOLS: Final = re.compile(rb'"tools"\s*+:\s*+\[\s*+')
_ITEM_BYTES: Final = 160
"""What Python takes for an item of a `Stretch`'s `kept` or `sizes`."""


class Recalled(NamedTuple):
    """What was known of one body."""

    text: Abridgement
    owner: str = ""
    seed: int = 0
    entries: Mapping[Member, Entry[Stretch] | None] = {}


class CheckedPrefixes:
    def __init__(self, most_bytes: int = MOST_BYTES) -> None:
        self.index = PrefixIndex[Stretch](most_bytes)
        # With these a caller can neither forge the token nor make two prefixes hash alike.
        self._token, self._secret = os.urandom(16).hex(), int.from_bytes(os.urandom(8))

    def recall(self, owner: str, body: bytes, terms: Terms | None, vetting: Vetting) -> Recalled:
        """What was checked for another owner, or under other terms or rules, is not known."""
        is_worth_it = terms and terms.endpoint != "batch" and len(body) in WORTH_IT_BYTES
        if not (terms and is_worth_it and (messages := _MESSAGES.search(body))):
            return Recalled(Abridgement(body, len(body)))
        platform = terms.hosting and terms.hosting.name
        case = owner, terms.version, tuple(terms.betas or ()), terms.endpoint, platform, vetting
        seed, view = self._secret ^ hash(case) % 2**64, memoryview(body)
        known = self.index.find(owner, view[messages.end() :], seed)
        starts: dict[Member, int] = {"messages": messages.end()}
        entries: dict[Member, Entry[Stretch] | None] = {"messages": known}
        after = messages.end() + (known.size_bytes if known else 0)
        if tools := _TOOLS.search(body, 0, messages.start()) or _TOOLS.search(body, after):
            starts["tools"] = tools.end()
            entries["tools"] = self.index.find(owner, view[tools.end() :], seed ^ 1)
        found = {m: (starts[m], entry.value if entry else NOTHING) for m, entry in entries.items()}
        return Recalled(abridged(body, found, self._token), owner, seed, entries)

    def begin_again(self, recalled: Recalled, body: bytes) -> Recalled:
        """For after `NeedsWhole`. What did not help is forgotten, or it would be tried each time."""
        for entry in filter(None, recalled.entries.values()):
            self.index.forget(recalled.owner, entry)
        found = {member: (cut.start, NOTHING) for member, cut in recalled.text.cuts.items()}
        return recalled._replace(text=abridged(body, found, self._token))

    def learn(self, recalled: Recalled, body: bytes, stretches: Mapping[Member, Stretch]) -> None:
        for member, stretch in stretches.items():
            start = recalled.text.cuts[member].start
            rest = stretch.outlines, stretch.call_ids, stretch.model, stretch.notes
            self.index.keep(
                recalled.owner,
                memoryview(body)[start : start + stretch.size_bytes],
                recalled.seed ^ (member == "tools"),
                stretch,
                len(msgspec.msgpack.encode(rest))
                + _ITEM_BYTES * (len(stretch.kept) + len(stretch.sizes)),
                recalled.entries[member],
            )

    def check(
        self, request: JSONObject, body: bytes, terms: Terms, vetting: Vetting
    ) -> list[Finding]:
        """The findings of `request`, which is `body` as sound JSON."""
        recalled = self.recall("", body, terms, vetting)
        try:
            if not recalled.text.is_whole:
                with suppress(NeedsWhole):
                    return self._check(recalled.text.parse()[0], recalled, body, terms, vetting)
                recalled = self.begin_again(recalled, body)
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
