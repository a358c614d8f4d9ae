"""How the gateway reaches an upstream: its address, credential, proxy, TLS and deadlines."""

from base64 import b64encode

import pytest
import urllib3

from tests.support import wire
from tests.support.commands import free_port
from tests.support.gateway import UPSTREAM_KEY
from tests.support.upstream import DROP, HANG, Reply, Upstream, json_reply, stream_reply


def reach(gateway, base_url, **settings):
    upstream = {"base_url": base_url, "api_key_env": "UPSTREAM_KEY", **settings}
    return gateway.configure(upstreams=[upstream])


def test_the_path_key_and_workspace_are_the_upstreams_own(gateway, upstream):
    upstream.script(json_reply(wire.message()))
    reach(gateway, f"{upstream.url}/a=b/é/", auth="x-api-key", workspace_id="wrkspc_ours")
    headers = urllib3.HTTPHeaderDict([("anthropic-beta", "one"), ("anthropic-beta", "two")])
    headers.update({"x-api-key": gateway.secret, "anthropic-workspace-id": "wrkspc_theirs"})
    urllib3.request(
        "POST", f"{gateway.url}/v1/messages?a=%2F", json=wire.request(), headers=headers
    )
    (sent,) = upstream.requests
    assert sent.target == "/a=b/%C3%A9/v1/messages?a=%2F"
    assert (sent.headers["x-api-key"], sent.headers["authorization"]) == (UPSTREAM_KEY, None)
    assert sent.headers.get_all("anthropic-workspace-id") == ["wrkspc_ours"]
    assert sent.headers.get_all("anthropic-beta") == ["one", "two"]


def test_only_the_configs_proxy_is_used(new_gateway, upstream, second_upstream):
    upstream.default = second_upstream.default = lambda _: json_reply(wire.message())
    gateway = new_gateway(env={"http_proxy": f"http://127.0.0.1:{free_port()}"})
    assert reach(gateway, upstream.url).send().status == 200
    reach(gateway, upstream.url, proxy=second_upstream.url.replace("//", "//me:p%40w@")).send()
    (proxied,) = second_upstream.requests
    assert proxied.target == f"{upstream.url}/v1/messages"
    assert proxied.headers["proxy-authorization"] == f"Basic {b64encode(b'me:p@w').decode()}"


def test_a_private_ca_is_trusted_only_when_named(new_gateway, gateway, tmp_path):
    with Upstream().use_tls(tmp_path / "ca.pem") as server:
        server.script(json_reply(wire.message()))
        refusal = gateway.configure(server.url).send()
        assert (refusal.status, server.requests) == (502, [])
        assert "127.0.0.1" not in refusal.json()["error"]["message"]
        trusting = new_gateway(env={"SSL_CERT_FILE": str(tmp_path / "ca.pem")})
        assert trusting.configure(server.url).send().status == 200


def test_a_connection_outlives_a_reload_and_a_stream_that_ends_late(gateway, upstream):
    upstream.script(stream_reply(wire.text_stream("a"), 0.1), json_reply(wire.message()))
    assert gateway.configure(upstream.url).open_stream().read() == wire.text_stream("a")
    gateway.configure(upstream.url).send()
    assert len({request.client_port for request in upstream.requests}) == 1


def test_a_body_that_never_ends_does_not_hold_up_a_whole_stream(gateway, upstream):
    upstream.script(stream_reply(wire.text_stream("a"), HANG))
    assert gateway.configure(upstream.url).open_stream().read() == wire.text_stream("a")
    assert upstream.requests[0].caller_left.wait(10)
    assert gateway.audit()[0]["ending"] == "complete"


@pytest.mark.parametrize(
    "reply", [Reply([], before_headers=[HANG]), Reply([b"{", *[0.1, b" "] * 200])]
)
def test_a_reply_that_is_not_whole_in_time_is_a_504_and_an_estimate(gateway, upstream, reply):
    upstream.script(reply)
    response = gateway.configure(upstream.url, timeouts={"first_byte_s": 0.4}).send()
    assert (response.status, response.json()["error"]["type"]) == (504, "timeout_error")
    (line,) = gateway.audit()
    assert (line["ending"], line["estimated"], line["usd"] > 0) == ("unreachable", True, True)


def test_each_deadline_ends_where_the_next_begins(gateway, upstream):
    upstream.script(stream_reply(wire.start(), 1.5, wire.finish()), Reply([b"{", 0.6, b"}"]))
    gateway.configure(upstream.url, timeouts={"first_byte_s": 1})
    assert gateway.open_stream().read() == wire.start() + wire.finish()
    assert gateway.configure(upstream.url, timeouts={"idle_s": 0.2}).send().data == b"{}"


@pytest.mark.parametrize("end", [DROP, HANG])
def test_a_download_that_is_cut_is_not_passed_off_as_whole(gateway, upstream, end):
    upstream.script(Reply([b"half a file", end]))
    gateway.configure(upstream.url, key={"files": True}, timeouts={"idle_s": 0.4, "ping_s": 0.05})
    response = gateway.get("/v1/files/file_1/content", preload_content=False)
    assert response.read1() == b"half a file"
    with pytest.raises(urllib3.exceptions.ProtocolError):
        response.read1()
    assert gateway.audit()[0]["ending"] == "cut"
