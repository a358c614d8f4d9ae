"""Every recorded exchange with a cloud, replayed through the client and through the gateway."""

import base64
import json
import re
from urllib.parse import unquote

import pytest
from botocore.eventstream import EventStreamBuffer

import thinwire
from tests.support import clouds, wire
from tests.support.upstream import Reply

ERRORS = {
    400: ("invalid_request_error", thinwire.BadRequestError),
    403: ("permission_error", thinwire.PermissionDeniedError),
    404: ("not_found_error", thinwire.NotFoundError),
    503: ("overloaded_error", thinwire.OverloadedError),
}


def is_count(exchange):
    return exchange["path"].endswith("count-tokens")


def first_party(exchange):
    """The request as a caller would write it, with the platform's id for the model."""
    request = dict(exchange["request"])
    if is_count(exchange):
        request = json.loads(base64.b64decode(request["input"]["invokeModel"]["body"]))
    request.pop("anthropic_version", None)
    if found := re.search(r"/models?/(.+)(?:/[a-z-]+|:\w+Predict)$", exchange["path"]):
        request["model"] = unquote(found[1])
    return request | ({"stream": True} if exchange["path"].endswith("-stream") else {})


def reply_of(exchange):
    binary = exchange.get("response_base64")
    body = base64.b64decode(binary) if binary else exchange["response"].encode()
    pieces = [body[at : at + 701] for at in range(0, len(body), 701)]
    return Reply(pieces, exchange["status"], exchange["response_headers"])


def as_sent(exchange):
    """What the first party would have sent. botocore decodes a binary stream."""
    if not exchange.get("response_base64"):
        return exchange["response"]
    buffer = EventStreamBuffer()
    buffer.add_data(base64.b64decode(exchange["response_base64"]))
    events = [base64.b64decode(json.loads(each.payload)["bytes"]).decode() for each in buffer]
    return "".join(f"event: {json.loads(data)['type']}\ndata: {data}\n\n" for data in events)


def tokens_of(holder):
    return [(holder or {}).get(name) or 0 for name in wire.TOKEN_COUNTS]


def recorded_tokens(exchange):
    return tokens_of(wire.recorded_usage({"response": as_sent(exchange)}))


def recorded_content(exchange):
    """Each block's text, thinking or input."""
    text = as_sent(exchange)
    if not text.startswith("event:"):
        return [
            b.get("text") or b.get("thinking") or b.get("input") or ""
            for b in json.loads(text)["content"]
        ]
    blocks = {}
    for event in (json.loads(line[5:]) for line in text.split("\n") if line.startswith("data:")):
        if "index" in event:
            delta, fragments = event.get("delta", {}), blocks.setdefault(event["index"], ["", ""])
            fragments[0] += delta.get("text") or delta.get("thinking") or ""
            fragments[1] += delta.get("partial_json", "")
    return [said or json.loads(source or "{}") or "" for said, source in blocks.values()]


def request_id(exchange):
    names = ("request-id", "x-amzn-requestid", "apim-request-id")
    return next(filter(None, map(exchange["response_headers"].get, names)), None)


def test_the_client_gives_the_recorded_content_tokens_and_errors(
    cloud_recordings, connect, upstream
):
    options = {"version": "2023-06-01", "check": "off", "max_retries": 0}
    clients = {
        name: connect(upstream, name, **options) for name in ("bedrock", "vertex", "foundry")
    }
    replayed = 0
    for exchange in (each for each in cloud_recordings if not is_count(each)):
        request, messages = first_party(exchange), clients[exchange["platform"]].messages
        upstream.script(reply_of(exchange))
        if exchange["status"] != 200:
            with pytest.raises(ERRORS[exchange["status"]][1]) as caught:
                messages.create(**request)
            assert caught.value.api_message == json.loads(exchange["response"])["message"]
            assert (caught.value.status_code, caught.value.request_id) == (
                exchange["status"],
                request_id(exchange),
            )
        else:
            reply = messages.create(**request)
            reply = reply.get_final_message() if request.get("stream") else reply
            content = [
                b.get("text") or b.get("thinking") or b.get("input") or "" for b in reply.content
            ]
            assert content == recorded_content(exchange), exchange["id"]
            assert tokens_of(reply.usage) == recorded_tokens(exchange)
            assert reply.response.request_id == request_id(exchange)
        sent = upstream.requests[-1]
        assert sent.json == exchange["request"]
        assert unquote(sent.target).split("/")[-2:] == unquote(exchange["path"]).split("/")[-2:]
        replayed += 1
    assert replayed >= 580


@pytest.mark.parametrize("platform", ["bedrock", "vertex", "foundry"])
def test_the_gateway_relays_and_books_each_recorded_exchange(
    platform, cloud_recordings, gateway, upstream
):
    exchanges = [e for e in cloud_recordings if e["platform"] == platform and not is_count(e)]
    gateway.configure(upstreams=[clouds.upstream_on(platform, upstream)])
    for exchange in exchanges:
        upstream.script(reply_of(exchange))
        response = gateway.send(first_party(exchange))
        assert response.status == exchange["status"], response.data
        assert upstream.requests[-1].json == exchange["request"]
        assert response.headers.get("request-id") == request_id(exchange)
        if response.status == 200:
            assert response.data.decode() == as_sent(exchange)
        else:
            error = {"type": ERRORS[response.status][0], **json.loads(exchange["response"])}
            assert response.json()["error"] == error
    lines = gateway.audit(len(exchanges))
    answered = [(e, line) for e, line in zip(exchanges, lines, strict=True) if e["status"] == 200]
    assert len(answered) > 50
    for exchange, line in answered:
        counts = (f"x-amzn-bedrock-{side}-token-count" for side in ("input", "output"))
        in_headers = [int(exchange["response_headers"].get(name, 0)) for name in counts] + [0, 0]
        expected = recorded_tokens(exchange) if '"usage"' in as_sent(exchange) else in_headers
        assert (tokens_of(line), line["ending"]) == (expected, "complete")
        assert line["usd"] > 0


def test_each_recorded_count(cloud_recordings, connect, upstream):
    client, outcomes = connect(upstream, "bedrock", check="off", version="2023-06-01"), []
    for exchange in filter(is_count, cloud_recordings):
        upstream.script(reply_of(exchange))
        try:
            count = client.messages.count_tokens(**first_party(exchange))
            outcomes.append("estimated" if count.get("estimated") else count.input_tokens)
        except thinwire.BadRequestError as error:
            outcomes.append(error.api_message[:18])
        inner = upstream.requests[-1].json["input"]["invokeModel"]["body"]
        recorded = exchange["request"]["input"]["invokeModel"]["body"]
        assert json.loads(base64.b64decode(inner)) == json.loads(base64.b64decode(recorded))
    assert outcomes == ["estimated", 18, "tools.0: Input tag"]


def test_no_recorded_request_that_was_accepted_gets_an_error(cloud_recordings):
    accepted = [
        e for e in cloud_recordings if e["status"] == 200 and not (is_count(e) or e.get("scrubbed"))
    ]
    assert len(accepted) > 500
    for exchange in accepted:
        found = thinwire.check(
            first_party(exchange), version="2023-06-01", platform=exchange["platform"]
        )
        assert [str(each) for each in found if each.severity == "error"] == []
