"""A request that begins like an earlier one is read in part, and comes to the same."""

import json
from collections import Counter

import pytest
from msgspec.structs import asdict, replace

from tests.contract.test_recordings import judged
from tests.support.conversations import assistant, user
from tests.support.growing import growing
from thinwire.contract.abridging.cutting import NeedsWhole
from thinwire.contract.abridging.memory import CheckedPrefixes
from thinwire.contract.checker import terms_of
from thinwire.contract.vetting import Vetting
from thinwire.contract.waste.fingerprint import fingerprint_of
from thinwire.gateway.admit.choice import Chooser
from thinwire.gateway.admit.inspection import inspect_body
from thinwire.gateway.config.naming import Naming
from thinwire.gateway.config.schema import Alias

ALIASES = {"claude-opus-5": Alias(models=("claude-opus-5-5",))}
CHOOSER = Chooser(Naming(ALIASES, {}, ()), "key", None, "")


def comparable(inspection):
    return asdict(replace(inspection, stretches={}, files=set(inspection.files)))


def assert_the_same(checked, body, terms, vetting):
    """Gives the members that were abridged."""
    job, recalled = (terms, vetting, CHOOSER, 7), checked.recall("key", body, terms, vetting)
    try:
        found, changed = inspect_body(recalled.text, *job)
    except NeedsWhole:
        recalled = checked.begin_again(recalled, body)
        found, changed = inspect_body(recalled.text, *job)
    checked.learn(recalled, body, found.stretches)
    whole, whole_changed = inspect_body(body, *job)
    assert comparable(found) == comparable(whole)
    sent = recalled.text.restored(changed, body) if changed else None
    assert sent == whole_changed
    if found.fingerprint:
        assert found.fingerprint == fingerprint_of(json.loads(sent or body), 7)
    return [member for member, cut in recalled.text.cuts.items() if cut.filler]


@pytest.mark.parametrize("mode", ["observe", "repair", "off"])
def test_findings_holds_routes_and_fingerprints_are_those_of_the_whole(mode, seeds=range(100)):
    abridged = Counter()
    for seed in seeds:
        checked = CheckedPrefixes()
        for body, terms in growing(f"{mode} {seed}"):
            vetting = Vetting(mode, terms.pop("policy"), False)
            abridged.update(assert_the_same(checked, body, terms_of(**terms), vetting))
    assert min(abridged["messages"], abridged["tools"]) > len(seeds)


def test_so_it_is_with_recorded_requests_that_go_on(recordings):
    vetting, abridged, checked = Vetting("observe", None, False), Counter(), CheckedPrefixes()
    for exchange, terms in judged(recordings, 200):
        request = exchange["request"]
        if len(request.get("messages", ())) > 2 and len(repr(request)) < 100_000:
            for more in range(1, 4):
                messages = request["messages"] + [assistant("Yes. " * 2000), user("Go on")] * more
                body = json.dumps(request | {"messages": messages}).encode()
                abridged.update(assert_the_same(checked, body, terms_of(**terms), vetting))
    assert abridged["messages"] > 250
