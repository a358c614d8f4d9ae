"""Both transports, through the two clients."""

from base64 import b64encode

import pytest

import thinwire
from tests.support import wire
from tests.support.upstream import Upstream, json_reply


def test_connections_are_reused_and_stale_ones_replaced(client, upstream):
    upstream.default = lambda _: json_reply(wire.message())
    for _ in range(3):
        client.messages.create(**wire.request())
    assert len({request.client_port for request in upstream.requests}) == 1
    upstream.drop_connections()
    assert client.messages.create(**wire.request()).text == "Hi there"


def test_a_redirect_is_not_followed(client, upstream, second_upstream):
    upstream.script(json_reply({}, 307, {"location": second_upstream.url}))
    with pytest.raises(thinwire.APIStatusError, match="not followed"):
        client.messages.create(**wire.request())
    assert not second_upstream.requests


def test_a_proxy_is_used(connect, upstream, second_upstream, monkeypatch):
    monkeypatch.setenv("http_proxy", upstream.url.replace("//", "//me:pw@"))
    upstream.script(json_reply(wire.message()))
    connect(second_upstream).messages.create(**wire.request())
    (sent,) = upstream.requests
    assert sent.target == f"{second_upstream.url}/v1/messages"
    assert sent.headers["proxy-authorization"] == f"Basic {b64encode(b'me:pw').decode()}"


def test_a_private_ca_is_trusted_only_when_named(connect, tmp_path):
    with Upstream().use_tls(tmp_path / "ca.pem") as server:
        server.script(json_reply(wire.message()))
        with pytest.raises(thinwire.APIConnectionError, match="ca_file"):
            connect(server.url, max_retries=0).messages.create(**wire.request())
        assert (
            connect(server.url, ca_file=tmp_path / "ca.pem").messages.create(**wire.request()).text
        )
