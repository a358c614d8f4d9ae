"""Checking only what is new finds the same, within a bound on memory, and for one owner."""

import json
import tracemalloc

import pytest

from tests.contract.causes.cause import HAIKU
from tests.support.conversations import MARK, assistant, call, chat, result, text, tool, user
from tests.support.growing import growing
from thinwire import check
from thinwire.contract.abridging.memory import CheckedPrefixes
from thinwire.contract.abridging.plain import stretches_of
from thinwire.contract.checker import terms_of, view_of
from thinwire.contract.description import REQUESTS
from thinwire.contract.vetting import Vetting

TERMS, REJECT = terms_of("2023-06-01", None, "messages"), Vetting("reject", None, False)
TOOLS = [tool(f"t{n}") | {"description": "Does it. " * 100} for n in range(5)]


def history(turns, topic="a"):
    messages = [user(f"On {topic}")]
    for n in range(turns):
        messages += assistant(call(f"c{n}")), user(result(f"c{n}", content=f"{topic} " * 500))
    return messages


def body_of(messages, **fields):
    return json.dumps(chat(*messages, **fields)).encode()


def teach(checked, owner, body):
    recalled = checked.recall(owner, body, TERMS, REJECT)
    view = view_of(recalled.text.parse()[0], REQUESTS["messages"], TERMS)
    checked.learn(recalled, body, stretches_of(view, recalled.text, []))


def share_read(checked, body, owner="", terms=TERMS, vetting=REJECT):
    return len(checked.recall(owner, body, terms, vetting).text.content) / len(body)


def findings_of(checked, body):
    return checked.check(json.loads(body), body, TERMS, REJECT)


def test_findings_are_those_of_a_whole_check_under_edits_anywhere():
    abridged = 0
    for seed in range(60):
        checked = CheckedPrefixes()
        for body, given in growing(seed):
            if b"\\ud83d" in body:
                continue  # which a client checks whole
            expected, vetting = check(body, **given), Vetting("reject", given.pop("policy"), False)
            terms = terms_of(**given)
            abridged += share_read(checked, body, "", terms, vetting) < 1
            assert checked.check(json.loads(body), body, terms, vetting) == expected, seed
    assert abridged > 100


def test_a_number_past_64_bits_changes_no_estimate_of_the_turns_around_it():
    checked, messages = CheckedPrefixes(), [user("Hi")]
    for n in range(14):
        asked = call(f"c{n}", input={"n": 1 if n else 10**20})
        messages += assistant(asked), user(result(f"c{n}", content="漢" * 220))
        request = chat(*messages, assistant("Yes"), user(text(**MARK)), tools=[tool()], model=HAIKU)
        body = json.dumps(request, ensure_ascii=False).encode()
        assert findings_of(checked, body) == check(body)
    assert share_read(checked, body) < 1


def test_what_is_read_does_not_grow_with_a_conversation_whose_marker_moves():
    checked, sizes = CheckedPrefixes(), []
    for turns in range(1, 100):
        *earlier, last = history(turns)
        body = body_of([*earlier, user(last["content"][0] | MARK)], tools=TOOLS)
        sizes.append(round(share_read(checked, body) * len(body)))
        assert findings_of(checked, body) == []
    assert max(sizes[10:]) < 6000 < len(body) / 20


def test_after_an_edit_half_of_what_precedes_it_is_still_known():
    checked = CheckedPrefixes()
    for turns in range(1, 100):
        findings_of(checked, body_of(history(turns)))
    messages = history(100)
    messages[160] = user(result("c79"), text(""))
    assert share_read(checked, body := body_of(messages)) < 0.6
    assert [f.path for f in findings_of(checked, body)] == ["messages.160.content.1"]


def test_a_warning_in_the_history_is_given_every_time_and_costs_no_whole_check():
    checked, messages = CheckedPrefixes(), history(50)
    messages[40]["content"].append({"type": "new"})
    for end in range(81, 101, 2):
        found = findings_of(checked, body := body_of(messages[:end]))
        assert [(f.code, f.path[:21]) for f in found] == [
            ("unknown-block", "messages.40.content.1")
        ]
    assert share_read(checked, body) < 0.15


BAD = json.dumps([user(text(""))])


@pytest.mark.parametrize(
    "spell",
    [
        '{{"messages": {known}, "messages": {bad}, {rest}',
        '{{"messages": {known}, "m\\u0065ssages": {bad}, {rest}',
        '{{"metadata": {{"messages": {known}}}, "messages": {bad}, {rest}',
        '{{"x\\"messages": {known}, "messages": {bad}, {rest}',
    ],
)
def test_known_bytes_in_another_place_hide_nothing_and_teach_nothing(spell):
    rest, good = '"model": "claude-sonnet-4-6", "max_tokens": 9}', history(20)
    checked = CheckedPrefixes()
    assert findings_of(checked, body_of(good)) == []
    body = spell.format(known=json.dumps(good), bad=BAD, rest=rest).encode()
    assert "empty-text" in [finding.code for finding in findings_of(checked, body)]

    spoilt = json.loads(json.dumps(good).replace('"a a', '"a_a').replace('"c3"', '"c:"'))
    findings_of(
        checked, spell.format(known=json.dumps(spoilt), bad=json.dumps(good), rest=rest).encode()
    )
    assert [f.code for f in findings_of(checked, body_of(spoilt))] == ["invalid-tool-use-id"]


def test_nothing_is_known_to_another_owner_or_under_other_terms():
    checked, body = CheckedPrefixes(), body_of(history(20), tools=TOOLS)
    teach(checked, "one", body)
    assert share_read(checked, body, "one") < 0.1
    assert share_read(checked, body, "other") == 1
    assert share_read(checked, body, "one", terms_of("2026-10-21", None, "messages")) == 1
    assert share_read(checked, body, "one", vetting=Vetting("off", None, False)) == 1


def test_a_flood_stays_within_the_bound_and_pushes_out_only_its_own_entries():
    checked, quiet = CheckedPrefixes(100_000), body_of(history(20))
    teach(checked, "quiet", quiet)
    flood = [body_of(history(6, f"topic{n}")) for n in range(300)]
    tracemalloc.start()
    for body in flood:
        teach(checked, "loud", body)
        assert share_read(checked, body, "loud") < 0.5
    kept = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, "*/abridging/*")])
    tracemalloc.stop()
    assert sum(trace.size for trace in kept.traces) < 100_000
    assert share_read(checked, flood[0], "loud") == 1
    assert share_read(checked, quiet, "quiet") < 0.1


def test_histories_that_never_return_are_seldom_remembered_but_a_conversation_soon_is():
    checked = CheckedPrefixes()
    bodies = [body_of(history(4, f"topic{n}")) for n in range(160)]
    for body in bodies:
        findings_of(checked, body)
    assert checked.index.held_bytes < 100 * 1600
    for turns in range(20, 30):
        findings_of(checked, body := body_of(history(turns)))
    assert share_read(checked, body) < 0.2
