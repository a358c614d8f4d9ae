"""What a client's `check` mode does with a faulty request."""

import pytest

import thinwire
from tests.support import wire
from tests.support.upstream import error_reply, json_reply
from thinwire import Policy

ORPHAN = {"type": "tool_result", "tool_use_id": "toolu_9", "content": "42"}


def test_reject_raises_before_any_io(client, upstream):
    with pytest.raises(thinwire.ContractError) as caught:
        client.messages.create(**wire.request([ORPHAN]))
    assert [finding.code for finding in caught.value.findings] == ["orphan-tool-result"]
    assert not upstream.requests


@pytest.mark.parametrize(("mode", "findings"), [("observe", 1), ("off", 0)])
def test_observe_and_off_send_the_request_as_it_is(connect, upstream, mode, findings):
    upstream.script(json_reply(wire.message()))
    message = connect(upstream, check=mode).messages.create(**wire.request([ORPHAN]))
    assert upstream.requests[0].json == wire.request([ORPHAN])
    assert len(message.findings) == findings


def test_repair_reports_its_changes_and_is_unsafe_only_on_request(connect, upstream):
    upstream.default = lambda _: json_reply(wire.message())
    client = connect(upstream, check="repair")
    message = client.messages.create(**wire.request("half \ud83d"))
    assert [change.code for change in message.changes] == ["lone-surrogate"]
    assert upstream.requests[0].json == wire.request("half \ufffd")
    with pytest.raises(thinwire.ContractError):
        client.messages.create(**wire.request([ORPHAN]))
    client.with_options(unsafe_repairs=True).messages.create(**wire.request([ORPHAN]))
    assert upstream.requests[1].json == wire.request([{"type": "text", "text": "42"}])


def test_a_policy_applies(connect, upstream):
    client = connect(upstream, policy=Policy(house_rules=["require-system"]))
    with pytest.raises(thinwire.ContractError, match="no system prompt"):
        client.messages.create(**wire.request())


def test_an_unforeseen_400_is_repaired_and_retried_once(connect, upstream):
    said = {"type": "text", "text": "Hello"}
    turn = {
        "role": "assistant",
        "content": [{"type": "thinking", "thinking": "", "signature": "x"}],
    }
    turn["content"].append(said)
    history = [*wire.request()["messages"], turn, {"role": "user", "content": "More"}]
    wording = "messages.1.content.0: Invalid `signature` in `thinking` block"
    upstream.default = lambda _: error_reply(400, "invalid_request_error", wording)
    upstream.script(upstream.default(None), json_reply(wire.message()))
    client = connect(upstream, check="repair")
    message = client.messages.create(**wire.request(messages=history))
    assert [change.code for change in message.changes] == ["stale-thinking"]
    assert upstream.requests[1].json["messages"][1]["content"] == [said]
    with pytest.raises(thinwire.BadRequestError):
        client.messages.create(**wire.request(messages=history))
    assert len(upstream.requests) == 4


def test_a_400_teaches_what_a_new_model_refuses(connect, upstream):
    wording = "max_tokens: 100 > 64, which is the maximum allowed number of output tokens"
    upstream.script(error_reply(400, "invalid_request_error", wording), json_reply(wire.message()))
    connect(upstream, check="repair").messages.create(**wire.request(model="claude-next"))
    assert upstream.requests[1].json["max_tokens"] == 64
