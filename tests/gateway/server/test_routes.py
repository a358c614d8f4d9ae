"""Only the known paths are forwarded."""

import pytest

from tests.support import wire
from tests.support.upstream import json_reply


@pytest.fixture(autouse=True)
def answers(upstream):
    upstream.default = lambda _: json_reply(wire.message())


@pytest.mark.parametrize(
    "target",
    [
        "/v1/complete",
        "/v1/chat/completions",
        "/v1/messages/",
        "//v1/messages",
        "/v1/%6dessages",
        "/v1/models/../messages",
        "/v1/messages/count_tokens/..",
        "/v1/messages/batches/%2e%2e/cancel",
        "/v1/messages/batches",
        "/v1/files",
        "/metrics",
    ],
)
def test_no_other_route_is_free(gateway, upstream, target):
    gateway.configure(upstream.url, key={"usd_per_day": 5})
    with gateway.raw_request(wire.request(), target) as connection:
        assert connection.recv(12)[-3:] in (b"403", b"404")
    assert not upstream.requests


@pytest.mark.parametrize(
    ("method", "path", "words"),
    [
        (
            "POST",
            "/messages",
            "POST /messages. Did you mean /v1/messages? If your client does not add /v1",
        ),
        ("POST", "/v1/v1/messages", "Did you mean /v1/messages? An SDK's base URL"),
        ("POST", "/anthropic/v1/messages/count_tokens", "Did you mean /v1/messages/count_tokens?"),
        ("GET", "/v1/messages", "That path takes POST"),
        ("POST", "/v1/responses", "POST /v1/responses. This gateway forwards"),
        ("GET", "/sk-a-secret-pasted-here", "GET ?."),
        ("GET", "/", "GET /."),
    ],
)
def test_a_wrong_path_is_named_with_its_fix_and_is_no_bad_key(
    gateway, upstream, method, path, words
):
    before = gateway.configure(upstream.url).metric("thinwire_refusals_total", reason="key")
    response = gateway.send(None, path, {"x-api-key": None}, method)
    assert (response.status, words in response.json()["error"]["message"]) == (404, True)
    assert gateway.metric("thinwire_refusals_total", reason="key") == before


def test_claude_codes_hello_is_no_refusal(gateway, upstream):
    before = gateway.configure(upstream.url).metric("thinwire_refusals_total")
    assert gateway.send(None, "/api/hello", {"x-api-key": None}, "HEAD").status == 404
    assert gateway.metric("thinwire_refusals_total") == before
