"""Both transports, through the two clients."""

import os
import ssl
import sys
from base64 import b64encode

import pytest
import truststore

import thinwire
from tests.support import wire
from tests.support.upstream import Upstream, json_reply
from thinwire.http.aiohttp_transport import AiohttpTransport
from thinwire.http.deadlines import Deadlines, Timeout
from thinwire.http.destination import Destination
from thinwire.http.transport import Request
from thinwire.http.urllib3_transport import Urllib3Transport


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


def test_on_macos_and_windows_the_systems_own_store_is_trusted(monkeypatch):
    for variable in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(variable, raising=False)
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(sys, "platform", "darwin")
        usual = Destination("https://example.com", "", None).tls
        elsewhere.setenv("SSL_CERT_FILE", os.devnull)
        named = Destination("https://example.com", "", None).tls
    assert [isinstance(each, truststore.SSLContext) for each in (usual, named)] == [True, False]
    assert (usual.check_hostname, usual.verify_mode) == (True, ssl.CERT_REQUIRED)


@pytest.mark.anyio
@pytest.mark.parametrize("kind", [AiohttpTransport, Urllib3Transport])
async def test_a_request_can_name_another_origin(kind, upstream, second_upstream):
    transport = kind(Destination(upstream.url, "", None))
    for origin in (second_upstream.url, None):
        (await transport.send(Request("GET", "/a", [], None, origin), Deadlines(Timeout()))).close()
    await transport.close()
    assert (len(upstream.requests), len(second_upstream.requests)) == (1, 1)


@pytest.mark.parametrize("size", [128 * 1024, 3 * 1024 * 1024])
def test_a_large_body_arrives_whole(client, upstream, size):
    upstream.script(json_reply(wire.message()))
    words = os.urandom(size // 2).hex()
    client.messages.create(**wire.request(words))
    assert upstream.requests[0].json == wire.request(words)
    assert upstream.requests[0].headers["content-type"] == "application/json"


@pytest.mark.parametrize("odd", [{}, {"x-empty": ""}, {"x-name": "café"}, {"x-wide": " a"}])
def test_headers_are_read_alike_beside_an_unusual_one(client, upstream, odd):
    usual = {"Request-Id": "req_1", "x-time": "12:30: noon"}
    upstream.script(json_reply(wire.message(), headers=usual | odd))
    headers = client.messages.create(**wire.request()).response.headers
    assert (headers["request-id"], headers["x-time"]) == ("req_1", "12:30: noon")
    assert odd.keys() <= headers.keys()
