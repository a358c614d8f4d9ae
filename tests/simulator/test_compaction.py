"""The simulator's compaction, beside the real API's and under the official SDK."""

import json

import anthropic
import pytest
import urllib3

from thinwire.simulator import Reply, Simulator

MODEL = "claude-opus-5-6"
ON_DEMAND = {"model": MODEL, "max_tokens": 500, "betas": ["compact-2026-09-04"]}
SUMMARIZE = {"compaction": {"type": "summarize"}}
THINKING = {"thinking": {"type": "adaptive"}}


def said(words):
    return {"role": "user", "content": words}


def turn(message):
    return {"role": "assistant", "content": [block.to_dict() for block in message.content]}


def at_threshold(**edit):
    edit |= {"type": "compact_20260112", "trigger": {"type": "input_tokens", "value": 50_000}}
    return ON_DEMAND | {"betas": ["compact-2026-01-12"], "context_management": {"edits": [edit]}}


@pytest.fixture(scope="module")
def simulator():
    with Simulator().serve() as served:
        yield served


@pytest.fixture(scope="module")
def sdk(simulator):
    with anthropic.Anthropic(base_url=simulator.url, api_key="any", max_retries=0) as client:
        yield client.beta.messages


@pytest.fixture(params=["whole", "streamed"])
def ask(request, sdk):
    def streamed(**fields):
        with sdk.stream(**fields) as stream:
            return stream.get_final_message()

    return sdk.create if request.param == "whole" else streamed


def outline(body):
    """All that a reply says of compaction, but for its words and exact counts."""

    def of_usage(usage):
        sizes = [usage, *usage.get("iterations", ())]
        counts = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
        return [(u.get("type"), sum(u[name] for name in counts) > 50_000) for u in sizes]

    if not body.startswith("event:"):
        reply = json.loads(body)
        blocks, passes = reply["content"], reply["usage"]["iterations"]
        fields = [(each["type"], sorted(each)) for each in (*blocks, *passes)]
        return fields, of_usage(reply["usage"]), reply["stop_reason"], reply["context_management"]
    events = [json.loads(line[5:]) for line in body.splitlines() if line.startswith("data:")]
    return [
        (
            sorted(event),
            event.get("content_block"),
            sorted(event.get("delta", ())) if "index" in event else None,
            (usage := event.get("message", event).get("usage")) and of_usage(usage),
        )
        for event in events
        if event.get("delta", {}).get("type") != "text_delta"
    ]


def test_it_answers_as_the_real_api_did(simulator, recordings):
    real = [each for each in recordings if "compact_20260112" in str(each["request"])]
    headers = {"x-api-key": "any", "anthropic-version": "2023-06-01"}
    headers["anthropic-beta"] = "compact-2026-01-12"
    for exchange in real:
        url = f"{simulator.url}/v1/messages"
        ours = urllib3.request("POST", url, json=exchange["request"], headers=headers)
        assert outline(ours.data.decode()) == outline(exchange["response"])
    assert len(real) >= 5


def test_a_threshold_compacts_and_what_precedes_the_summary_is_not_read(ask):
    history = [said("word " * 50_000)]
    first = ask(**at_threshold(), **THINKING, messages=history)
    assert [block.type for block in first.content] == ["compaction", "thinking", "text"]
    assert first.usage.iterations[0].input_tokens > 50_000 > first.usage.input_tokens
    later = [turn(first), said("And?")]
    whole, trimmed = (ask(**at_threshold(), messages=old + later) for old in (history, []))
    assert whole.usage.input_tokens == trimmed.usage.input_tokens < 200


def test_a_threshold_can_pause(ask):
    request = at_threshold(pause_after_compaction=True)
    paused = ask(**request, messages=[said("word " * 50_000)])
    assert (paused.stop_reason, [b.type for b in paused.content]) == ("compaction", ["compaction"])
    assert ask(**request, messages=[turn(paused)]).stop_reason == "end_turn"


def test_a_signed_summary_stands_in_for_the_messages_before_kept_thinking(ask):
    older = [said("My name is Ann. " * 100)]
    kept = [turn(ask(**ON_DEMAND, **THINKING, messages=older)), said("Who am I?")]
    summary = ask(**ON_DEMAND, **SUMMARIZE, messages=older)
    (used,) = summary.usage.iterations
    assert (summary.stop_reason, summary.usage.input_tokens) == ("compaction", 0)
    assert (used.type, used.input_tokens > 400) == ("compaction", True)
    assert ask(**ON_DEMAND, messages=[turn(summary), *kept]).usage.input_tokens < 150

    other = ask(**ON_DEMAND, **SUMMARIZE, messages=[said("My name is Bob.")])
    for changed in ({"messages": [turn(other), *kept]}, {"system": "New."}):
        with pytest.raises(anthropic.BadRequestError, match="different conversation"):
            ask(**ON_DEMAND | {"messages": [turn(summary), *kept]} | changed)


@pytest.mark.parametrize(
    ("field", "code"),
    [("content", "compaction_content_mismatch"), ("signature", "compaction_signature_invalid")],
)
def test_a_changed_summary_is_refused(sdk, field, code):
    summary = turn(sdk.create(**ON_DEMAND, **SUMMARIZE, messages=[said("Hi")]))
    summary["content"][0][field] += "AAAA"
    with pytest.raises(anthropic.BadRequestError) as raised:
        sdk.create(**ON_DEMAND, messages=[summary, said("And?")])
    assert raised.value.error_code == code


def test_a_script_gives_the_summary_or_its_failure(simulator, sdk):
    simulator.script("In short.", Reply(stop_reason="refusal"))
    request = ON_DEMAND | SUMMARIZE | {"messages": [said("Hi")]}
    good, refused, cut = (sdk.create(**request | {"max_tokens": n}) for n in (50, 50, 1))
    assert good.content[0].content == "In short."
    assert [(each.content, each.stop_reason) for each in (refused, cut)] == [
        ([], "refusal"),
        ([], "max_tokens"),
    ]


@pytest.mark.parametrize("thread", [anthropic.omit, False])
def test_the_sdks_runner_compacts_and_goes_on(sdk, thread):
    @anthropic.beta_tool
    def look() -> str:
        """Look."""
        runner.compact_before_next_turn()
        return "seen"

    runner = sdk.tool_runner(**ON_DEMAND, messages=[said("Look.")], tools=[look], thread=thread)
    assert [each.stop_reason for each in runner] == ["tool_use", "compaction", "end_turn"]
