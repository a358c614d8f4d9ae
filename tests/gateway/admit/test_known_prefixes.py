"""A request that begins like an earlier one is read in part, and comes to the same."""

import json
from collections import Counter

import pytest
from msgspec.structs import asdict, replace

from tests.contract.causes.cause import BROWSER, HAIKU, WAIT
from tests.contract.test_abridging import TOOLS, history
from tests.contract.test_recordings import judged
from tests.support.conversations import (
    MARK,
    assistant,
    call,
    chat,
    closed,
    result,
    text,
    tool,
    user,
)
from tests.support.growing import SAMPLES, growing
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
def test_findings_holds_routes_and_fingerprints_are_those_of_the_whole(mode, seeds=range(60)):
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


def talk(count, words="Go on. " * 1200):
    return [assistant("Yes"), user(words)] * count


def assert_the_same_throughout(requests, **terms):
    """Gives the codes that the last has."""
    checked, vetting = CheckedPrefixes(), Vetting("observe", terms.pop("policy", None), False)
    terms = terms_of(**{"version": "2023-06-01", "betas": None, "endpoint": "messages"} | terms)
    for request in requests:
        assert_the_same(checked, body := json.dumps(request).encode(), terms, vetting)
    return [finding.code for finding in inspect_body(body, terms, vetting)[0].findings]


def test_so_it_is_with_each_rules_example_in_an_old_turn_and_in_a_new_one():
    for sample, terms in SAMPLES:
        if isinstance(messages := sample.get("messages"), list):
            old = [sample | {"messages": messages + talk(count)} for count in (2, 3)]
            new = sample | {"messages": [user("Hi"), *talk(2), assistant("Yes"), *messages]}
            before = chat(user("Hi"), *talk(2), model=sample.get("model", HAIKU))
            assert_the_same_throughout([*old, before, new], **terms)


RUNNING = [assistant(call()), user(result(status="running"))]
STRICT = [tool(f"s{n}", True, **closed()) | {"description": "a" * 99} for n in range(21)]
FOUND = result(content=[{"type": "tool_reference", "tool_name": "t4"}])
ONE_MARKED = [assistant("Yes"), user(text(**MARK))]
# The code, the start of a history that is sound, its fields, and what a later request changes.
LATER = [
    ("tool-result-status", RUNNING, {"tools": [tool(), WAIT]}, {"tools": [tool()]}),
    ("unknown-tool-reference", [assistant(call()), user(FOUND)], {}, {"tools": TOOLS[:4]}),
    ("strict-limits", [], {"tools": STRICT[:20]}, {"tools": STRICT}),
    ("too-many-cache-markers", ONE_MARKED * 4, {}, {"system": [text(**MARK)]}),
    ("prompt-too-long", talk(90), {"model": HAIKU}, {"system": "Be good. " * 20_000}),
    (
        "invalid-toolset-result",
        [assistant(call(toolset_name="browser")), user(result())],
        {},
        {"tools": [*TOOLS, BROWSER]},
    ),
    (
        "orphan-tool-result",
        [*RUNNING, assistant("Well?"), user(result())],
        {"tools": [tool(), WAIT]},
        {"more": [assistant("Well?"), user(result())]},
    ),
]


@pytest.mark.parametrize(("code", "start", "fields", "change"), LATER, ids=lambda x: str(x)[:20])
def test_so_it_is_when_a_new_part_puts_an_old_one_in_the_wrong(code, start, fields, change):
    first = chat(user("Hi"), *start, *talk(10, "Go on. " * 100), **{"tools": TOOLS} | fields)
    last = first | {name: value for name, value in change.items() if name != "more"}
    last["messages"] = first["messages"] + change.get("more", talk(1))
    assert code not in assert_the_same_throughout([first])
    assert code in assert_the_same_throughout([first, last])


def test_so_it_is_with_the_size_that_a_cache_marker_follows():
    requests = [chat(*history(n), *ONE_MARKED, model=HAIKU) for n in range(1, 20)]
    assert "cache-prefix-too-short" in assert_the_same_throughout(requests[:9])
    assert not assert_the_same_throughout(requests)
