"""A running gateway, which has seen the earlier turns of each request."""

import json

import pytest

from tests.contract.test_abridging import TOOLS, history
from tests.support import wire
from tests.support.commands import free_port
from tests.support.conversations import chat, text
from tests.support.upstream import json_reply


def spelt(messages, **fields):
    return json.dumps(chat(*messages, tools=TOOLS, **fields), indent=1).encode()


@pytest.fixture
def talk(gateway, upstream):
    """Sends twenty turns, and gives the messages of the next."""

    def talk(key=(), model=wire.MODEL, **settings):
        upstream.default = lambda _: json_reply(wire.message())
        gateway.configure(upstream.url, key=dict(key), **settings)
        for turns in range(10, 21, 5):
            assert gateway.send(spelt(history(turns), model=model)).status == 200
        return history(21)

    return talk


def test_an_alias_changes_no_other_byte(talk, gateway, upstream):
    messages = talk(model="coding", aliases={"coding": {"models": [wire.MODEL]}})
    gateway.send(spelt(messages, model="coding"))
    assert upstream.requests[-1].body == spelt(messages)


@pytest.mark.parametrize(("mode", "status"), [("observe", 200), ("reject", 400)])
@pytest.mark.parametrize("place", [4, 42])
def test_a_fault_is_found_in_an_old_turn_as_in_a_new_one(talk, gateway, mode, status, place):
    messages = talk({"check": mode})
    messages[place]["content"].append(text(""))
    response = gateway.send(spelt(messages))
    assert (response.status, response.headers["x-thinwire-findings"]) == (status, "empty-text")
    assert gateway.audit(4)[-1]["findings"] == ["empty-text"]


def test_a_model_that_is_named_in_an_old_turn_is_refused_every_time(talk, gateway, upstream):
    messages = talk({"models": [wire.MODEL]})
    advisor = {"type": "advisor_20260301", "name": "advisor", "model": "claude-opus-5"}
    added = {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": advisor}}
    messages.insert(5, {"role": "system", "content": [added]})
    assert [gateway.send(spelt(messages)).status for _ in range(3)] == [403] * 3
    assert len(upstream.requests) == 3


def test_a_request_that_the_budget_refuses_still_has_its_findings(talk, gateway):
    messages = talk({"usd_per_day": 0.5})
    messages[-1]["content"].append(text(""))
    response = gateway.send(spelt(messages, max_tokens=64_000))
    assert (response.status, response.headers["x-thinwire-findings"]) == (429, "empty-text")
    assert gateway.line_of(response)["findings"] == ["empty-text"]


def test_a_conversation_that_grows_past_a_megabyte_is_sent_whole_and_checked(gateway, upstream):
    upstream.default = lambda _: json_reply(wire.message())
    gateway.configure(upstream.url)
    for turns in range(1, 14):
        gateway.send(body := spelt(messages := history(turns, "a long topic " * 16)))
        assert upstream.requests[-1].body == body
    assert len(body) > 1_300_000
    messages[-1]["content"].append(text(""))
    assert gateway.send(spelt(messages)).headers["x-thinwire-findings"] == "empty-text"


def test_findings_that_are_slow_to_come_are_given_with_a_failure_too(gateway):
    gateway.configure(f"http://127.0.0.1:{free_port()}")
    response = gateway.send(wire.request(**{f"temperture_{n}" * 3: 1 for n in range(900)}))
    assert (response.status, response.headers["x-thinwire-findings"]) == (502, "unknown-field")
    assert gateway.line_of(response)["findings"] == ["unknown-field"]
