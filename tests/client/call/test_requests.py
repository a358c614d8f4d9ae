import json

import anthropic
import pytest

import thinwire
from tests.support import wire
from tests.support.upstream import error_reply, json_reply
from thinwire.simulator import Error


def test_the_request_arrives_as_written(client, upstream):
    upstream.script(json_reply(wire.message(novelty={"a": 1})))
    message = client.messages.create(
        **wire.request(), betas=["a", "b"], extra_body={"new": 1}, extra_headers={"X-Team": "t"}
    )
    (sent,) = upstream.requests
    assert sent.json == wire.request(new=1)
    assert sent.headers["authorization"] == "Bearer test-key"
    assert (sent.headers["anthropic-beta"], sent.headers["x-team"]) == ("a,b", "t")
    assert sent.headers["anthropic-version"] == "2026-10-21"
    assert message.content[0].text == "Hi there"
    assert message.to_dict() == wire.message(novelty={"a": 1})


def test_a_beta_field_and_its_header_survive_a_retry(client, upstream):
    busy = error_reply(529, "overloaded_error", headers={"retry-after-ms": "1"})
    upstream.script(busy, json_reply(wire.message()))
    request = wire.request(context_management={"edits": []})
    client.messages.create(**request, betas=["context-management-2025-06-27"])
    assert [(r.json, r.headers["anthropic-beta"]) for r in upstream.requests] == [
        (request, "context-management-2025-06-27")
    ] * 2


def test_blocks_from_a_reply_go_straight_back(client, upstream):
    blocks = [{"type": "thinking", "thinking": "", "signature": "s"}, {"type": "new", "x": [1]}]
    upstream.default = lambda _: json_reply(wire.message(content=blocks))
    first = client.messages.create(**wire.request())
    theirs = anthropic.types.TextBlock(type="text", text="from the official SDK")
    for turn in (first.to_param(), {"role": "assistant", "content": [*first.content, theirs]}):
        history = [*wire.request()["messages"], turn, {"role": "user", "content": "More"}]
        client.messages.create(**wire.request(messages=history))
        assert upstream.requests[-1].json["messages"][1]["content"][:2] == blocks


def test_headers_and_rate_limits_are_at_hand(client, upstream):
    prefix = "anthropic-ratelimit-input-tokens-"
    headers = {"Request-Id": "req_7", prefix + "limit": "900", prefix + "remaining": "800"}
    upstream.default = lambda _: json_reply(wire.message(), headers=headers)
    response = client.messages.create(**wire.request()).response
    assert (response.request_id, response.rate_limits.input_tokens.remaining) == ("req_7", 800)
    raw = client.messages.with_raw_response.create(**wire.request())
    assert (raw.headers["request-id"], raw.parse().text) == ("req_7", "Hi there")


def test_every_recorded_reply_and_error_comes_through_whole(connect, upstream, recordings):
    client, count = connect(upstream, check="off", max_retries=0), 0
    for exchange in recordings:
        if exchange["path"].split("?")[0] != "/v1/messages" or exchange["response"][:1] != "{":
            continue
        upstream.script(json_reply(exchange["response"].encode(), exchange["status"]))
        try:
            body = client.messages.create(**wire.request()).to_dict()
        except thinwire.APIStatusError as error:
            body = error.body
        assert body == json.loads(exchange["response"])
        count += 1
    assert count > 1000


@pytest.mark.parametrize("option", ["api_key", "auth_token"])
def test_a_key_that_an_error_quotes_is_masked(connect, simulator, option):
    client = connect(simulator, **{"api_key": None, option: "secret-0123"})
    for after_deltas in (None, 1):
        simulator.script(Error(400, "No route for secret-0123.", after_deltas))
        with pytest.raises(thinwire.BadRequestError, match=r"No route for \*{8}\.") as caught:
            client.messages.stream(**wire.request()).get_final_message()
        assert "secret-0123" not in str(caught.value.body)


def test_a_key_that_is_a_plain_word_is_left_in_an_error(thinwire_simulator):
    thinwire_simulator.script(Error(400, "A simulated failure."))
    with pytest.raises(thinwire.BadRequestError, match="A simulated failure"):
        thinwire.Client().messages.create(**wire.request())
