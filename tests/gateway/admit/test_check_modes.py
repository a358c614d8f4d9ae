"""What a key's `check` mode does with a faulty request."""

import json

from tests.support import wire
from tests.support.upstream import json_reply


def test_observe_reports_codes_and_changes_nothing(gateway, upstream):
    upstream.script(json_reply(wire.message()))
    response = gateway.configure(upstream.url).send(wire.request(""))
    assert response.headers["x-thinwire-findings"] == "empty-content"
    assert upstream.requests[0].json == wire.request("")


def test_reject_answers_in_the_apis_words(gateway, upstream):
    response = gateway.configure(upstream.url, key={"check": "reject"}).send(wire.request(""))
    error = response.json()["error"]
    assert (response.status, error["type"], upstream.requests) == (400, "invalid_request_error", [])
    assert error["message"].startswith("messages.0: user messages must have non-empty content")


def test_repair_names_its_changes_and_leaves_a_good_body_alone(gateway, upstream):
    upstream.default = lambda _: json_reply(wire.message())
    gateway.configure(upstream.url, key={"check": "repair"})
    assert gateway.send(wire.request("\ud83d")).headers["x-thinwire-repairs"] == "lone-surrogate"
    good = json.dumps(wire.request(), indent=3).encode()
    assert "x-thinwire-repairs" not in gateway.send(good).headers
    assert (upstream.requests[0].json, upstream.requests[1].body) == (wire.request("\ufffd"), good)
