"""For every rule, a request that breaks it. And the requests that only look wrong.

Rules with many causes have their cases in `causes/`.
"""

import copy
import json

import pytest

from tests.contract.causes import CAUSES
from tests.support.conversations import (
    JPEG,
    MARK,
    MARK_1H,
    PNG,
    WEB_SEARCH,
    assistant,
    call,
    chat,
    closed,
    found,
    image,
    result,
    search,
    system,
    text,
    thought,
    tool,
    user,
)
from tests.support.wire import request
from thinwire import Policy, check, repair
from thinwire.contract.policy import RULES

OLD = {"version": "2023-06-01"}
HAIKU, SONNET_4_6, OPUS_5 = "claude-haiku-4-5-20251001", "claude-sonnet-4-6", "claude-opus-5"
BUDGET = {"type": "enabled", "budget_tokens": 1024}
FORMAT = {"format": {"type": "json_schema", "schema": {"type": "object", **closed()}}}
DOCUMENT = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "d"}}
HI, CALLED = user("Hi"), (user("Hi"), assistant(call()))


def deep(levels):
    return {"a": deep(levels - 1)} if levels else 1


# Code, path, request, and what else `check` is given.
BAD = [
    ("invalid-json", "", b'{"model": ', {}),
    ("too-deep", "messages.1.content.0.input", chat(HI, assistant(call(input=deep(200)))), {}),
    ("lone-surrogate", "messages.0.content", request("half \ud83d"), {}),
    ("foreign-field", "functions", request(functions=[]), {}),
    ("wrong-type", "max_tokens", request(max_tokens=16.0), {}),
    ("wrong-type", "system", request(system=None), {}),
    ("missing-field", "max_tokens", {"model": OPUS_5, "messages": [HI]}, {}),
    ("invalid-value", "messages.0.role", chat({"role": "bot", "content": "x"}), {}),
    ("out-of-range", "temperature", request(model=SONNET_4_6, temperature=2), OLD),
    ("uncountable-field", "max_tokens", request(), {"endpoint": "count_tokens"}),
    ("unknown-field", "stop_sequence", request(stop_sequence=["x"]), {}),
    ("unknown-block", "messages.0.content.0", request([{"type": "txt", "text": "x"}]), {}),
    ("unknown-value", "service_tier", request(service_tier="gold"), {}),
    ("unknown-version", "", request(), {"version": "2020-01-01"}),
    ("missing-beta", "context_management", request(context_management={}), {"betas": []}),
    (
        "compaction-conflict",
        "context_management",
        request(compaction={"type": "summarize"}, context_management={"edits": []}),
        {},
    ),
    (
        "invalid-batch",
        "requests.1.custom_id",
        {"requests": [{"custom_id": "a", "params": request()}] * 2},
        {"endpoint": "batch"},
    ),
    ("unknown-model", "model", request(model="claude-3-5-sonnet-20241022-v2"), {}),
    ("retired-model", "model", request(model="claude-3-5-sonnet-20241022"), {}),
    ("model-alias", "model", request(model="claude-haiku-4-5"), {}),
    ("max-tokens-too-large", "max_tokens", request(max_tokens=128_001), {}),
    ("prompt-too-long", "messages", request("word " * 200_000, model=HAIKU), {}),
    ("misplaced-system-message", "messages.0", chat(system("Be brief"), HI), {}),
    ("misplaced-system-message", "messages.2", chat(HI, assistant("a"), system("s")), {}),
    ("misplaced-system-message", "messages.1", chat(HI, system("s"), HI), {}),
    ("unsupported-system-role", "messages.1.role", chat(HI, system("s"), model=SONNET_4_6), {}),
    ("message-count", "messages", chat(), {}),
    ("block-in-wrong-role", "messages.0.content.0", request([thought(), text()]), {}),
    ("assistant-document", "messages.1.content.0", chat(HI, assistant(DOCUMENT), HI), {}),
    ("user-citations", "messages.0.content.0.citations", request([text(citations=[{}])]), {}),
    ("empty-text", "system.0", request(system=[text("")]), {}),
    ("whitespace-text", "messages.0.content", request(" \n"), {}),
    ("empty-content", "messages.0.content", request([]), {}),
    ("unsupported-prefill", "messages.1", chat(HI, assistant("{")), {}),
    (
        "prefill-trailing-whitespace",
        "messages.1.content",
        chat(HI, assistant("a "), model=HAIKU),
        {},
    ),
    (
        "invalid-base64",
        "messages.0.content.0.source.data",
        request([image(f"data:image/png;base64,{PNG}")]),
        {},
    ),
    ("wrong-media-type", "messages.0.content.0.source.media_type", request([image(JPEG)]), {}),
    (
        "insecure-url",
        "messages.0.content.0.source.url",
        request([{"type": "image", "source": {"type": "url", "url": "http://example.com/a"}}]),
        {},
    ),
    ("image-too-large", "messages.0.content.0", request([image(PNG[:64] + "A" * 10_500_000)]), {}),
    (
        "invalid-tool-use-id",
        "messages.1.content.0.id",
        chat(HI, assistant(call("a:1")), user(result("a:1"))),
        {},
    ),
    (
        "duplicate-tool-use-id",
        "messages.1.content.1",
        chat(HI, assistant(call(), call()), user(result())),
        {},
    ),
    ("missing-tool-result", "messages.1.content.0", chat(*CALLED, HI), {}),
    ("orphan-tool-result", "messages.0.content.0", request([result()]), {}),
    ("duplicate-tool-result", "messages.2.content.1", chat(*CALLED, user(result(), result())), {}),
    ("tool-result-not-first", "messages.2.content.1", chat(*CALLED, user(text(), result())), {}),
    (
        "tool-result-status",
        "messages.2.content.0",
        chat(*CALLED, user(result(status="failed", is_error=True))),
        {},
    ),
    (
        "invalid-error-result",
        "messages.2.content.0",
        chat(*CALLED, user(result(content="", is_error=True))),
        {},
    ),
    (
        "missing-server-tool-result",
        "messages.1.content.0",
        chat(HI, assistant(search()), HI),
        {},
    ),
    ("unsupported-thinking", "thinking.type", request(thinking=BUDGET, max_tokens=2000), {}),
    (
        "thinking-budget-too-large",
        "thinking.budget_tokens",
        request(model=HAIKU, thinking=BUDGET),
        {},
    ),
    ("unsigned-thinking", "messages.1.content.0", chat(HI, assistant(thought(""), text()), HI), {}),
    (
        "duplicate-thinking",
        "messages.1.content.1",
        chat(HI, assistant(thought(), thought(), text()), HI),
        {},
    ),
    ("trailing-thinking", "messages.1.content.1", chat(HI, assistant(text(), thought())), {}),
    ("invalid-tool-name", "tools.0.name", request(tools=[tool("files.read")]), {}),
    ("duplicate-tool-name", "tools.1.name", request(tools=[tool(), tool()]), {}),
    ("all-tools-deferred", "tools", request(tools=[tool() | {"defer_loading": True}]), {}),
    (
        "unknown-tool-choice",
        "tool_choice.name",
        request(model=OPUS_5, tools=[tool()], tool_choice={"type": "tool", "name": "x"}),
        {},
    ),
    (
        "unsupported-forced-tool",
        "tool_choice.type",
        request(tools=[tool()], tool_choice={"type": "any"}),
        {},
    ),
    (
        "unsupported-forced-tool",
        "tool_choice.type",
        request(
            model=HAIKU,
            max_tokens=2000,
            thinking=BUDGET,
            tools=[tool()],
            tool_choice={"type": "any"},
        ),
        {},
    ),
    ("schema-too-large", "tools.0.input_schema", request(tools=[tool(title="x" * 1_100_000)]), {}),
    (
        "invalid-schema",
        "tools.0.input_schema.properties.a.type",
        request(tools=[tool(properties={"a": {"type": "str"}})]),
        {},
    ),
    ("root-combinator", "tools.0.input_schema.anyOf", request(tools=[tool(anyOf=[{}])]), {}),
    (
        "invalid-property-name",
        "tools.0.input_schema.properties.$top",
        request(tools=[tool(properties={"$top": {}})]),
        {},
    ),
    (
        "outside-strict-subset",
        "tools.0.input_schema.properties.n.minimum",
        request(tools=[tool(strict=True, **closed(n={"type": "number", "minimum": 1}))]),
        {},
    ),
    (
        "outside-strict-subset",
        "tools.0.input_schema.properties.next.$ref",
        request(tools=[tool(strict=True, **closed(next={"$ref": "#"}))]),
        {},
    ),
    (
        "strict-limits",
        "tools.20.input_schema",
        request(tools=[tool(f"t{n}", strict=True, **closed()) for n in range(21)]),
        {},
    ),
    ("unsupported-sampling", "top_k", request(model=HAIKU, top_k=5), {}),
    ("unsupported-sampling", "temperature", request(temperature=0.3), OLD),
    ("unsupported-sampling", "top_p", request(model=HAIKU, temperature=1, top_p=0.5), OLD),
    (
        "unsupported-sampling",
        "temperature",
        request(model=SONNET_4_6, temperature=0, thinking={"type": "adaptive"}),
        OLD,
    ),
    (
        "unsupported-effort",
        "output_config.effort",
        request(model=OPUS_5, thinking={"type": "disabled"}, output_config={"effort": "max"}),
        {},
    ),
    ("invalid-stop-sequence", "stop_sequences.0", request(stop_sequences=["\n"]), {}),
    ("invalid-user-id", "metadata.user_id", request(metadata={"user_id": "a@example.com"}), {}),
    ("unsupported-inference-geo", "inference_geo", request(model=HAIKU, inference_geo="us"), {}),
    ("zero-max-tokens", "max_tokens", request(max_tokens=0, stream=True), {}),
    (
        "format-conflict",
        "messages.1",
        chat(HI, assistant("{"), model=HAIKU, output_config=FORMAT),
        {},
    ),
    (
        "misplaced-cache-marker",
        "messages.1.content.0.cache_control",
        chat(HI, assistant(thought(**MARK), text()), HI),
        {},
    ),
    (
        "too-many-cache-markers",
        "messages.0.content.2.cache_control",
        request([text(**MARK)] * 3, tools=[tool() | MARK], system=[text(**MARK)]),
        {},
    ),
    (
        "cache-ttl-order",
        "system.0.cache_control.ttl",
        request(system=[text(**MARK_1H)], tools=[tool() | MARK]),
        {},
    ),
    ("cache-prefix-too-short", "system.0.cache_control", request(system=[text(**MARK)]), {}),
    ("uncached-system", "system", request(system="word " * 2000), {}),
    ("require-system", "system", request(), {}),
    ("require-block-content", "messages.0.content", request(), {}),
    ("require-pinned-model", "model", request(model="claude-haiku-4-5"), {}),
    ("require-closed-schemas", "tools.0.input_schema", request(tools=[tool()]), {}),
]
WAIT = {"type": "wait_20261101", "name": "wait"}
ACCEPTED = [
    chat(assistant("I go first"), HI, HI),
    chat(HI, assistant(call("a"), call("call_abc")), user(result("call_abc")), user(result("a"))),
    chat(*CALLED, user({"type": "tool_result", "tool_use_id": "a"}, text())),
    chat(HI, assistant(""), HI, assistant()),
    chat(HI, assistant(text(), thought(), text()), HI),
    chat(HI, assistant(thought(), call()), user(result(content=""))),
    chat(HI, system("Be brief"), system("And kind"), assistant("a"), HI, system("s")),
    chat({"role": "system", "content": [], "output_config": {"effort": "low"}}, HI),
    chat(HI, assistant(search(), found()), system("s")),
    chat(HI, assistant(text(), search()), tools=[WEB_SEARCH]),
    chat(
        *CALLED,
        user(result(status="running")),
        assistant("Waiting"),
        user(result(status="completed")),
        tools=[tool(), WAIT],
    ),
    chat(user(result()), thread={"type": "continue", "previous_message_id": "m"}),
    chat(HI, assistant("{"), model=HAIKU, max_tokens=2000, thinking=BUDGET),
    request(system=""),
    request(system=[], stop_sequences=[], tools=[tool()], max_tokens=0),
    request([text(cache_control=None, citations=None)]),
    request(thinking={"type": "auto"}, temperature=1),
    request(tools=[{"type": "computer_toolset_20260801"}]),
    request(tools=[tool(strict=True, **closed(s={"type": "string", "minLength": 1}))]),
    b'{"model":"x","model":"claude-opus-5","max_tokens":1,"messages":[{"role":"user","content":"a"}]}',
]


def errors(findings):
    return [finding for finding in findings if finding.severity == "error"]


def test_every_rule_has_a_case():
    tested_elsewhere = {"retiring-model", "stale-thinking", "edited-history"}
    tested_elsewhere |= {code for code, rule in RULES.items() if rule.group == "platforms"}
    assert {code for code, *_ in [*BAD, *CAUSES]} | tested_elsewhere == set(RULES)


@pytest.mark.parametrize(("code", "path", "bad", "terms"), BAD, ids=[case[0] for case in BAD])
def test_a_rule_finds_its_fault_and_its_fix_removes_it(code, path, bad, terms):
    rule, before = RULES[code], copy.deepcopy(bad)
    house = Policy(house_rules=[code] if rule.activation == "house" else [])
    finding = next(f for f in check(bad, policy=house, **terms) if f.code == code)
    assert (finding.path, finding.severity) == (path, rule.severity)
    assert finding.message
    assert finding.help

    promoted = Policy(promote=[code])
    done = repair(bad, unsafe=True, policy=promoted, **terms)
    assert bad == before
    assert (code in [f.code for f in done.remaining]) == (rule.fix_safety is None)
    if rule.fix_safety:
        assert not errors(done.remaining)
        assert rule.fix_safety in ("depends", "safe" if finding.fix_is_safe else "unsafe")
        assert bool(repair(bad, policy=promoted, **terms).changes) == finding.fix_is_safe


@pytest.mark.parametrize("good", ACCEPTED, ids=range(len(ACCEPTED)))
def test_what_only_looks_wrong_passes_and_is_left_alone(good):
    assert not errors(check(good, **OLD))
    done = repair(good, unsafe=True, **OLD)
    assert (done.request, done.changes) == (json.loads(good) if type(good) is bytes else good, [])


def test_findings_name_the_cause():
    def says(request, **terms):
        finding = check(request, **terms)[0]
        return f"{finding.message} {finding.help}"

    assert "claude-opus-4-8" in says(request(model="claude-opus-4-8", temperature=0.3), **OLD)
    assert "2026-10-21" in says(request(model=HAIKU, temperature=0.3))
    retired = says(request(model="claude-3-5-sonnet-20241022"))
    assert "2025-10-28" in retired
    assert "claude-sonnet-5-5" in retired
    assert "2027-01-22" in says(request(model="claude-opus-4-5-20251101"))
    assert "`stop_sequences`" in says(request(stop_sequence=[]))
    assert "thinwire migrate" in says(request(prompt="x"))
    assert "99% of the input" in says(request(system="word " * 2000))


def test_a_policy_ignores_promotes_and_checks_its_codes():
    assert not check(request(""), policy=Policy(ignore=["empty-content"]))
    assert errors(check(request(model="new"), policy=Policy(promote=["unknown-model"])))
    with pytest.raises(ValueError, match="Did you mean `empty-content`"):
        Policy(ignore=["empty-contents"])


def test_the_api_wording_counts_every_strict_tool_and_each_extra_one_is_a_finding():
    tools = [tool(f"t{n}", strict=True, **closed()) for n in range(23)]
    findings = check(request(tools=tools))
    assert [f.path for f in findings] == [f"tools.{n}.input_schema" for n in (20, 21, 22)]
    assert findings[0].message.endswith(": too many strict tools (21)")
    assert findings[0].api_message.startswith("Too many strict tools (23). ")


@pytest.mark.parametrize(
    ("refers_to", "names"),
    [
        ({"A": "A"}, ": A -> A"),
        ({"private words": "private words"}, ": ? -> ?"),
        ({"A": "B", "B": "A"}, ""),
    ],
)
def test_the_api_wording_names_a_definition_that_refers_to_itself(refers_to, names):
    def holding(name):
        return {"type": "object"} | closed(next={"$ref": f"#/$defs/{name}"})

    schema = holding(next(iter(refers_to)))
    schema["$defs"] = {name: holding(target) for name, target in refers_to.items()}
    (finding,) = check(request(tools=[tool(strict=True, **schema)]))
    assert f"in schema definitions{names}. Self-referencing" in finding.api_message


def test_the_api_wording_for_temperature_with_top_p_is_whole():
    (finding,) = check(request(model=HAIKU, temperature=0.5, top_p=0.5), **OLD)
    assert finding.api_message.endswith("for this model. Please use only one.")
