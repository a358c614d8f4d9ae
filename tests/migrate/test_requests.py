import copy
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.conversations import PNG, assistant, image, result, text, user
from tests.support.strategies import OPENAI_REQUEST, json_values, mutated_requests
from thinwire import check
from thinwire.migrate import MigrationError, from_openai, from_prompt

HAIKU = "claude-haiku-4-5-20251001"


def assert_valid(migration):
    assert not [finding for finding in check(migration.request) if finding.severity == "error"]


def test_a_whole_chat_completions_request():
    source = copy.deepcopy(OPENAI_REQUEST) | {"n": 2, "max_completion_tokens": 77}
    before, done = copy.deepcopy(source), from_openai(source, model="claude-opus-5")
    request = done.request
    assert source == before
    assert_valid(done)
    assert (request["system"], request["max_tokens"]) == ("Be brief", 77)
    assert (request["stop_sequences"], request["metadata"]) == (["END"], {"user_id": "u"})
    assert request["tool_choice"] == {"type": "tool", "name": "f"}
    assert request["output_config"]["format"]["schema"]["additionalProperties"] is False
    assert request["messages"][1]["content"][0]["input"] == {"a": []}
    assert request["messages"][4] == user(result("call_4", content="43"))
    lossy = {change.path for change in done.changes if not change.safe}
    assert {"n", "temperature", "messages.1.name", "model"} <= lossy


def test_parallel_results_share_a_turn_and_bad_arguments_are_kept():
    calls = [{"id": n, "function": {"name": "f", "arguments": "{oops"}} for n in "ab"]
    messages = [
        user({"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PNG}"}}),
        {"role": "assistant", "content": "Looking", "tool_calls": calls},
        *({"role": "tool", "tool_call_id": n, "content": "42"} for n in "ab"),
    ]
    first, second, third = from_openai({"messages": messages}).request["messages"]
    assert (first, third) == (user(image()), user(result("a"), result("b")))
    assert (second["content"][0], second["content"][1]["input"]) == (
        text("Looking"),
        {"arguments": "{oops"},
    )


def test_a_choice_that_the_target_refuses_is_reported():
    source = OPENAI_REQUEST | {"tool_choice": "required"}
    assert from_openai(source, model="claude-opus-5").request["tool_choice"] == {"type": "any"}
    assert "unsupported-forced-tool" in [change.code for change in from_openai(source).changes]


@pytest.mark.parametrize(
    ("prompt", "system", "messages", "code"),
    [
        ("\n\nHuman: a\n\nAssistant:", None, [user("a")], None),
        (
            "Human: a\r\n\r\nAssistant: b\r\n\r\nHuman: c\r\n\r\nAssistant: ",
            None,
            [user("a"), assistant("b"), user("c")],
            None,
        ),
        ("Be brief.\n\nHuman: a\n\nAssistant:", "Be brief.", [user("a")], None),
        ("<SYSTEM>Be brief.</SYSTEM>\n\nHuman: a\n\nAssistant:", "Be brief.", [user("a")], None),
        (
            "\n\nHuman: <SYSTEM>S</SYSTEM> a\n\nAssistant: { ",
            "S",
            [user("a"), assistant("{")],
            None,
        ),
        ("\n\nHuman: say Human: twice", None, [user("say Human: twice")], "missing-turn"),
        ("just a question", None, [user("just a question")], "missing-turn"),
        ("\n\nHuman: a\n\nAssistant:\n\nAssistant:", None, [user("a")], "doubled-turn"),
        ("\n\nHuman: a\n\nHuman: \n\nAssistant:", None, [user("a")], "empty-turn"),
    ],
)
def test_prompt_strings(prompt, system, messages, code):
    done = from_prompt({"prompt": prompt, "max_tokens_to_sample": 9}, model=HAIKU)
    assert (done.request.get("system"), done.request["messages"]) == (system, messages)
    assert [c.code for c in done.changes if c.code.endswith("-turn")] == ([code] if code else [])


def test_recorded_completions_convert(recordings):
    legacy = [e["request"] for e in recordings if e["path"].startswith("/v1/complete")]
    assert legacy
    for request in legacy:
        assert_valid(from_prompt(request))


@settings(max_examples=400)
@given(json_values | mutated_requests(OPENAI_REQUEST))
def test_any_input_converts_or_is_refused_in_words(source):
    with suppress(MigrationError):
        done = from_openai(source)
        assert done.remaining == check(done.request)


@given(
    st.lists(
        st.sampled_from(["\n\nHuman:", "\n\nAssistant:", "<SYSTEM>", "</SYSTEM>", " ", "word"])
    )
)
def test_any_prompt_converts_and_keeps_its_words(pieces):
    done = from_prompt("".join(pieces))
    assert_valid(done)
    assert str(done.request).count("word") == pieces.count("word")


def test_json_mode_becomes_an_instruction():
    messages = [{"role": "user", "content": "Hi"}]
    done = from_openai({"messages": messages, "response_format": {"type": "json_object"}})
    assert done.request["system"] == "Reply with one JSON object, and nothing else."
