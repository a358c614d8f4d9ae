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
