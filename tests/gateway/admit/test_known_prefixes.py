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
    system,
    text,
    tool,
    user,
)
from tests.support.growing import SAMPLES, growing
from thinwire.contract.checker import terms_of
from thinwire.contract.vetting import Vetting
from thinwire.contract.waste.fingerprint import fingerprint_of
from thinwire.gateway.admit.choice import Chooser
from thinwire.gateway.admit.inspection import inspect_body
from thinwire.gateway.admit.inspector import Inspector
from thinwire.gateway.config.naming import Naming
from thinwire.gateway.config.schema import Alias

pytestmark = pytest.mark.anyio
ALIASES = {"claude-opus-5": Alias(models=("claude-opus-5-5",))}
CHOOSER = Chooser(Naming(ALIASES, {}, ()), "key", None, "")


def comparable(inspection):
    return asdict(replace(inspection, stretches={}, files=set(inspection.files)))


async def assert_the_same(inspector, key, body, terms, vetting):
    """Gives the members that it could abridge."""
    job, cuts = (terms, vetting, CHOOSER, 7), inspector.checked.recall(key, body, terms, vetting)
    early, sent, finish = await inspector.begin_job(key, body, job)
    found = await finish() if finish else early
    whole, changed = inspect_body(body, *job)
    assert (comparable(found), sent) == (comparable(whole), changed or body)
    assert comparable(
        replace(early, findings=found.findings, fingerprint=found.fingerprint)
    ) == comparable(found)
    if found.fingerprint:
        assert found.fingerprint == fingerprint_of(json.loads(sent), 7)
    return [member for member, cut in cuts.text.cuts.items() if cut.filler]


@pytest.fixture(autouse=True)
def all_inline(monkeypatch):
    monkeypatch.setattr("thinwire.gateway.admit.inspector._INLINE_CPU_S", 60)


@pytest.mark.parametrize("mode", ["observe", "repair", "off"])
async def test_findings_holds_routes_and_fingerprints_are_those_of_the_whole(mode, seeds=range(60)):
    abridged, inspector = Counter(), Inspector()
    for seed in seeds:
        for body, terms in growing(f"{mode} {seed}"):
            vetting = Vetting(mode, terms.pop("policy"), False)
            abridged.update(
                await assert_the_same(inspector, f"key {seed}", body, terms_of(**terms), vetting)
            )
    assert min(abridged["messages"], abridged["tools"]) > len(seeds)


async def test_so_it_is_with_recorded_requests_that_go_on(recordings):
    vetting, abridged, inspector = Vetting("observe", None, False), Counter(), Inspector()
    for exchange, terms in judged(recordings, 200):
        request = exchange["request"]
        if len(request.get("messages", ())) > 2 and len(repr(request)) < 100_000:
            for more in range(1, 4):
                messages = request["messages"] + [assistant("Yes. " * 2000), user("Go on")] * more
                body = json.dumps(request | {"messages": messages}).encode()
                abridged.update(
                    await assert_the_same(
                        inspector, exchange["id"], body, terms_of(**terms), vetting
                    )
                )
    assert abridged["messages"] > 200


def talk(count, words="Go on. " * 1200):
    return [assistant("Yes"), user(words)] * count


async def assert_the_same_throughout(requests, **terms):
    """Gives the codes that the last has."""
    inspector, vetting = Inspector(), Vetting("observe", terms.pop("policy", None), False)
    terms = terms_of(**{"version": "2023-06-01", "betas": None, "endpoint": "messages"} | terms)
    for request in requests:
        await assert_the_same(
            inspector, "key", body := json.dumps(request).encode(), terms, vetting
        )
    return [finding.code for finding in inspect_body(body, terms, vetting)[0].findings]


async def test_so_it_is_with_each_rules_example_in_an_old_turn_and_in_a_new_one():
    for sample, terms in SAMPLES:
        if isinstance(messages := sample.get("messages"), list):
            old = [sample | {"messages": messages + talk(count)} for count in (2, 3)]
            new = sample | {"messages": [user("Hi"), *talk(2), assistant("Yes"), *messages]}
            before = chat(user("Hi"), *talk(2), model=sample.get("model", HAIKU))
            await assert_the_same_throughout([*old, before, new], **terms)


RUNNING = [assistant(call()), user(result(status="running"))]
STRICT = [tool(f"s{n}", True, **closed()) | {"description": "a" * 99} for n in range(21)]
FOUND = result(content=[{"type": "tool_reference", "tool_name": "t4"}])
OF_THE_BROWSER = {"toolset_name": "browser"}
STATE = result("b", content=[{"type": "browser_state", "tabs": []}], **OF_THE_BROWSER)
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
        "invalid-browser-state",
        [assistant(call(name="list_tabs", **OF_THE_BROWSER)), user(result(**OF_THE_BROWSER))],
        {},
        {"more": [assistant(call("b", **OF_THE_BROWSER)), user(STATE)]},
    ),
    (
        "orphan-tool-result",
        [*RUNNING, assistant("Well?"), user(result())],
        {"tools": [tool(), WAIT]},
        {"more": [assistant("Well?"), user(result())]},
    ),
]


@pytest.mark.parametrize(("code", "start", "fields", "change"), LATER, ids=lambda x: str(x)[:20])
async def test_so_it_is_when_a_new_part_puts_an_old_one_in_the_wrong(code, start, fields, change):
    first = chat(user("Hi"), *start, *talk(10, "Go on. " * 100), **{"tools": TOOLS} | fields)
    last = first | {name: value for name, value in change.items() if name != "more"}
    last["messages"] = first["messages"] + change.get("more", talk(1))
    assert code not in await assert_the_same_throughout([first])
    assert code in await assert_the_same_throughout([first, last])


async def test_so_it_is_with_the_size_that_a_cache_marker_follows():
    requests = [chat(*history(n), *ONE_MARKED, model=HAIKU) for n in range(1, 20)]
    assert "cache-prefix-too-short" in await assert_the_same_throughout(requests[:9])
    assert not await assert_the_same_throughout(requests)


async def test_so_it_is_when_a_clouds_body_drops_a_beta():
    scoped = system("Be brief") | {"clear_at": "next_user_message"}
    messages = [user("Hi"), system("Be good"), *talk(1), scoped, *talk(3)]
    last = chat(*messages, model="claude-opus-5-6")
    first = last | {"anthropic_beta": ["mid-conversation-system-clear-at-2026-08-21"]}
    assert "missing-beta" in await assert_the_same_throughout(
        [first, last], betas=(), platform="vertex"
    )


@pytest.mark.parametrize("mode", ["observe", "off"])
def test_a_schema_that_only_just_parses_is_refused(mode):
    terms, vetting = terms_of("2023-06-01", (), "messages"), Vetting(mode, None, False)
    for depth in range(850, 1000, 3):
        request = json.dumps(chat(user("Hi. " * 2000), tools=[tool(enum="deep")]))
        body = request.replace('"deep"', "[" * depth + "]" * depth).encode()
        found, _ = inspect_body(body, terms, vetting)
        assert mode == "off" or found.findings[0].code in ("too-deep", "schema-too-large")
