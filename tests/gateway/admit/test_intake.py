"""Each limit, tried on a gateway whose memory is capped."""

import json
import os
import resource
import time
from itertools import pairwise

import pytest

from tests.support import wire
from tests.support.commands import eventually
from tests.support.gateway import Gateway
from tests.support.upstream import HANG, json_reply, stream_reply

MEMORY_CAP_BYTES = 400 * 1024 * 1024


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    gateway = Gateway(tmp_path_factory.mktemp("capped"), timeouts={"request_s": 2})
    gateway.configure("http://127.0.0.1:1")
    resource.prlimit(gateway.process.pid, resource.RLIMIT_DATA, (MEMORY_CAP_BYTES,) * 2)
    yield gateway
    gateway.stop()


def answer_on(connection):
    with connection, connection.makefile("rb") as reply:
        status = int(reply.readline().split()[1])
        headers = dict(line.split(b":", 1) for line in iter(reply.readline, b"\r\n"))
        return status, json.loads(reply.read(int(headers[b"content-length"])))["error"]


def test_a_declared_size_is_refused_before_the_body_is_sent(capped, upstream):
    status, error = answer_on(capped.configure(upstream.url).raw_request(b"", length=10**10))
    assert (status, error["type"]) == (413, "request_too_large")


def test_the_key_is_checked_before_the_body_is_read(capped, upstream):
    capped.configure(upstream.url).secret = "wrong"
    assert answer_on(capped.raw_request(b"", length=1000))[0] == 401


def test_a_connection_is_still_good_after_an_early_refusal(capped, upstream):
    upstream.default = lambda _: json_reply(wire.message())
    capped.configure(upstream.url)
    for size in (200_000, 3_000_000):
        assert capped.send(b" " * size, headers={"x-api-key": "wrong"}).status == 401
        assert capped.send().status == 200


def test_a_chunked_body_is_counted(capped, upstream):
    capped.configure(upstream.url, limits={"body_bytes": 10_000})
    chunks = (b" " * 1000 for _ in range(20))
    assert capped.send(chunks, method="POST", chunked=True).status == 413


def test_bodies_in_flight_are_bounded(capped, upstream):
    upstream.default = lambda _: json_reply(wire.message())
    capped.configure(upstream.url, limits={"bodies_in_flight_bytes": 100_000})
    request = wire.request("x" * 50_000)

    def is_crowded_out():
        with capped.raw_request(b" " * 60_000, length=70_000):
            time.sleep(0.1)  # whichever arrives second is the one that is refused
            return capped.send(request).status == 529

    eventually(is_crowded_out)
    eventually(lambda: capped.send(request).status == 200)


def test_open_requests_are_bounded(capped, upstream):
    upstream.default = lambda _: stream_reply(wire.start(), HANG)
    capped.configure(upstream.url, limits={"open_requests": 2})
    with capped.open_stream(), capped.open_stream():
        refusal = capped.send()
    assert (refusal.status, refusal.headers["x-should-retry"]) == (529, "true")


def test_a_slow_head_or_body_gets_a_408(capped, upstream):
    slow_body = capped.configure(upstream.url).raw_request(b"{", length=100)
    slow_head = capped.connect()
    slow_head.sendall(b"POST /v1/messages HTTP/1.1\r\nx-a: ")
    assert [answer_on(each)[0] for each in (slow_body, slow_head)] == [408, 408]


def test_an_endless_head_is_refused(capped):
    connection = capped.connect()
    connection.sendall(b"GET /healthz HTTP/1.1\r\nx-a: " + b"a" * 131_080)
    assert answer_on(connection)[0] == 431


def nested(levels):
    call = b'{"type":"tool_use","id":"a","name":"t","input":{"a":%b}}'
    content = call % (b"[" * levels + b"]" * levels)
    return (
        b'{"model":"m","max_tokens":1,"messages":[{"role":"assistant","content":[%b]}]}' % content
    )


def with_schema(schema, **tool):
    return wire.request(tools=[{"name": "t", "input_schema": {"type": "object", **schema}, **tool}])


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (lambda: nested(200), "nested"),
        (lambda: nested(200_000), "nested"),
        (lambda: b'{"a":[' + b"[]," * 6_000_000 + b"[]]}", "JSON values"),
        (lambda: with_schema({"properties": {f"p{n}": {} for n in range(30_000)}}), "too large"),
    ],
)
def test_json_past_a_limit_is_refused(capped, upstream, body, words):
    response = capped.configure(upstream.url).send(body())
    assert (response.status, upstream.requests) == (400, [])
    assert words in response.json()["error"]["message"]


def test_references_and_patterns_cost_nothing(capped, upstream, second_upstream):
    doubling = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(100)}
    properties = {
        "bomb": {"$ref": "#/$defs/d0"},
        "far": {"$ref": f"{second_upstream.url}/schema"},
        "slow": {"type": "string", "pattern": "^(a+)+$", "default": "a" * 60 + "b"},
    }
    schema = {"$schema": second_upstream.url, "$defs": doubling, "properties": properties}
    upstream.script(json_reply(wire.message()))
    capped.configure(upstream.url, key={"check": "repair", "unsafe_repairs": True})
    assert capped.send(with_schema(schema, strict=True)).status == 200
    assert not second_upstream.requests


def test_an_event_past_the_limit_ends_the_stream(capped, upstream):
    upstream.script(stream_reply(wire.start(), b"data: " + b"x" * 20_000, HANG))
    capped.configure(upstream.url, limits={"event_bytes": 10_000})
    assert b"over 10,000 bytes" in capped.open_stream().read()


def test_a_chunked_body_of_large_and_tiny_parts_arrives_whole(gateway, upstream):
    upstream.script(json_reply(wire.message()))
    body = json.dumps(wire.request(os.urandom(150_000).hex())).encode()
    cuts = [0, 70_000, *range(70_001, 70_500), 90_000, 200_000, len(body)]
    parts = [body[start:end] for start, end in pairwise(cuts)]
    assert gateway.configure(upstream.url).send(parts, chunked=True).status == 200
    assert upstream.requests[0].body == body
