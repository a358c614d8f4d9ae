"""`/v1/chat/completions`: relayed as it is, and scoped and metered like a message."""

import json

import openai
import pytest

from tests.support import clouds, wire
from tests.support.gateway import UPSTREAM_KEY
from tests.support.money import budget
from tests.support.upstream import DROP, error_reply, json_reply, stream_reply

PATH = "/v1/chat/completions"
KEY = {"chat_completions": True, "usd_per_day": 1}
USAGE = {"prompt_tokens": 50_000, "completion_tokens": 10_000, "total_tokens": 60_000}
HEAD = {"id": "c", "created": 1, "model": wire.MODEL}
ANSWER = {"index": 0, "message": {"role": "assistant", "content": "Hi"}, "finish_reason": "stop"}
DONE = b"data: [DONE]\n\n"


def chunk(delta=None, finish_reason=None, **members):
    choices = (
        [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
    )
    return b"data: %b\n\n" % json.dumps({**HEAD, "choices": choices, **members}).encode()


TEXT = [chunk({"role": "assistant"}), chunk({"content": "Hi "}), chunk({"content": "there"})]


def chat(gateway, **fields):
    client = openai.OpenAI(base_url=f"{gateway.url}/v1", api_key=gateway.secret, max_retries=0)
    return client.chat.completions.create(**wire.request() | fields)


def test_i10_it_keeps_its_bytes_and_is_charged_until_the_budget_refuses(gateway, upstream):
    reply = json.dumps({**HEAD, "choices": [ANSWER], "usage": USAGE}, indent=1).encode()
    upstream.default, body = (
        lambda _: json_reply(reply),
        json.dumps(wire.request(n=1), indent=3).encode(),
    )
    assert gateway.configure(upstream.url).send(body, PATH).status == 403
    gateway.configure(upstream.url, key=KEY | {"usd_per_day": 0.4})
    assert gateway.send_as(gateway.secret, body, PATH).data == reply
    (received,) = upstream.requests
    assert (received.target, received.body) == (PATH, body)
    assert received.headers["authorization"] == f"Bearer {UPSTREAM_KEY}"
    assert (budget(gateway)["spent"], gateway.audit()[0]["endpoint"]) == (0.2, "chat_completions")
    for limits in (
        {"max_completion_tokens": 30_000},
        {"max_completion_tokens": 3e4},
        {"max_tokens": None},
    ):
        with pytest.raises(openai.RateLimitError, match="daily budget"):
            chat(gateway, **limits)
    assert chat(gateway).choices[0].message.content == "Hi"


@pytest.mark.parametrize("asks", [True, False])
@pytest.mark.parametrize(
    "ending", [[chunk({}, "stop"), chunk(usage=USAGE)], [chunk({}, "stop", usage=USAGE)]]
)
def test_a_stream_is_charged_its_usage_whether_or_not_its_caller_asked(
    gateway, upstream, asks, ending
):
    upstream.script(stream_reply(*TEXT, b"".join([*ending, DONE])))
    options = {"stream_options": {"include_usage": True}} if asks else {}
    answer = gateway.configure(upstream.url, key=KEY).send(
        wire.request(stream=True, **options), PATH
    )
    assert answer.data == b"".join([*TEXT, *(ending if asks else ending[:1]), DONE])
    assert upstream.requests[0].json == wire.request(
        stream=True, stream_options={"include_usage": True}
    )
    (line,) = gateway.audit()
    assert (line["usd"], line["estimated"], line["ending"], bool(line["changes"])) == (
        0.2,
        False,
        "complete",
        not asks,
    )


@pytest.mark.parametrize("ending", [DROP, b'data: {"error": {"message": "Overloaded"}}\n\n'])
def test_a_quiet_stream_that_breaks_is_an_error_and_is_estimated(gateway, upstream, ending):
    upstream.script(stream_reply(*TEXT, 0.15, ending))
    gateway.configure(upstream.url, key=KEY, timeouts={"ping_s": 0.05})
    seen = []
    with pytest.raises(openai.APIError, match=r"incomplete|Overloaded"):
        seen.extend(each.choices[0].delta.content for each in chat(gateway, stream=True))
    (line,) = gateway.audit()
    assert (seen, line["estimated"], line["output_tokens"] >= 2) == (
        [None, "Hi ", "there"],
        True,
        True,
    )


@pytest.mark.parametrize("end", [b"\r\n\r\n", b"\r\r", b"\n\r\n"])
def test_only_the_usage_chunk_is_left_out_however_lines_end(gateway, upstream, end):
    *kept, usage = (each.strip() + end for each in (*TEXT, chunk({}, "stop"), chunk(usage=USAGE)))
    upstream.script(stream_reply(b"".join([*kept, usage, DONE])))
    answer = gateway.configure(upstream.url, key=KEY).send(wire.request(stream=True), PATH)
    assert (answer.data, budget(gateway)["spent"]) == (b"".join([*kept, DONE]), 0.2)


def test_models_are_scoped_and_a_body_that_cannot_be_read_is_refused(gateway, upstream):
    gateway.configure(upstream.url, key=KEY | {"models": [wire.MODEL]})
    other = "claude-opus-5-5"
    twice = b'{"model": "%b", "mod\\u0065l": "%b"}' % (wire.MODEL.encode(), other.encode())
    bodies = [
        wire.request(model=other),
        wire.request(fallbacks=[{"model": other}]),
        twice,
        {},
        b"{",
    ]
    assert [gateway.send(body, PATH).status for body in bodies] == [403, 403, 403, 403, 400]
    assert upstream.requests == []


def test_an_alias_fails_over_past_a_cloud(gateway, upstream, second_upstream, play):
    upstream.script(error_reply(529, "overloaded_error"))
    second_upstream.script(stream_reply(*TEXT, chunk({}, "stop"), chunk(usage=USAGE), DONE))
    upstreams = [clouds.upstream_on("bedrock", bedrock := play("bedrock"))] + [
        {"name": name, "base_url": each.url, "api_key_env": "UPSTREAM_KEY"}
        for name, each in (("busy-chat", upstream), ("spare-chat", second_upstream))
    ]
    gateway.configure(key=KEY, upstreams=upstreams, aliases={"quick": {"models": [wire.MODEL]}})
    assert len(list(chat(gateway, model="quick", stream=True))) == 4
    assert (second_upstream.requests[0].json["model"], bedrock.requests) == (wire.MODEL, [])
    assert gateway.audit()[0]["usd"] == 0.2
