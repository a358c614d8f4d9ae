import json
import ssl
import subprocess
import sys
from base64 import b64encode

import anthropic
import pytest
import trustme

import thinwire
from tests.support import wire
from tests.support.upstream import Upstream, error_reply, json_reply
from thinwire import Policy

ORPHAN = {"type": "tool_result", "tool_use_id": "toolu_9", "content": "42"}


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


def test_the_environment_gives_the_key_and_the_address(upstream, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{upstream.url}/prefix/")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "made-up-token\n")
    upstream.script(json_reply(wire.message()))
    thinwire.Anthropic().messages.create(**wire.request())
    assert upstream.requests[0].target == "/prefix/v1/messages"
    assert upstream.requests[0].headers["authorization"] == "Bearer made-up-token"


def test_a_bad_key_is_not_quoted():
    with pytest.raises(thinwire.AnthropicError, match="one line") as caught:
        thinwire.Client(api_key="top\nsecret")
    assert "secret" not in str(caught.value)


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
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    server = Upstream()
    server.socket = context.wrap_socket(server.socket, server_side=True)
    url = server.url.replace("http", "https")
    with server:
        server.script(json_reply(wire.message()))
        with pytest.raises(thinwire.APIConnectionError, match="ca_file"):
            connect(url, max_retries=0).messages.create(**wire.request())
        assert connect(url, ca_file=tmp_path / "ca.pem").messages.create(**wire.request()).text


def test_reject_raises_before_any_io(client, upstream):
    with pytest.raises(thinwire.ContractError) as caught:
        client.messages.create(**wire.request([ORPHAN]))
    assert [finding.code for finding in caught.value.findings] == ["orphan-tool-result"]
    assert not upstream.requests


@pytest.mark.parametrize(("mode", "findings"), [("observe", 1), ("off", 0)])
def test_observe_and_off_send_the_request_as_it_is(connect, upstream, mode, findings):
    upstream.script(json_reply(wire.message()))
    message = connect(upstream, check=mode).messages.create(**wire.request([ORPHAN]))
    assert upstream.requests[0].json == wire.request([ORPHAN])
    assert len(message.findings) == findings


def test_repair_reports_its_changes_and_is_unsafe_only_on_request(connect, upstream):
    upstream.default = lambda _: json_reply(wire.message())
    client = connect(upstream, check="repair")
    message = client.messages.create(**wire.request("half \ud83d"))
    assert [change.code for change in message.changes] == ["lone-surrogate"]
    assert upstream.requests[0].json == wire.request("half \ufffd")
    with pytest.raises(thinwire.ContractError):
        client.messages.create(**wire.request([ORPHAN]))
    client.with_options(unsafe_repairs=True).messages.create(**wire.request([ORPHAN]))
    assert upstream.requests[1].json == wire.request([{"type": "text", "text": "42"}])


def test_a_policy_applies(connect, upstream):
    client = connect(upstream, policy=Policy(house_rules=["require-system"]))
    with pytest.raises(thinwire.ContractError, match="no system prompt"):
        client.messages.create(**wire.request())


def test_an_unforeseen_400_is_repaired_and_retried_once(connect, upstream):
    said = {"type": "text", "text": "Hello"}
    turn = {
        "role": "assistant",
        "content": [{"type": "thinking", "thinking": "", "signature": "x"}],
    }
    turn["content"].append(said)
    history = [*wire.request()["messages"], turn, {"role": "user", "content": "More"}]
    wording = "messages.1.content.0: Invalid `signature` in `thinking` block"
    upstream.default = lambda _: error_reply(400, "invalid_request_error", wording)
    upstream.script(upstream.default(None), json_reply(wire.message()))
    client = connect(upstream, check="repair")
    message = client.messages.create(**wire.request(messages=history))
    assert [change.code for change in message.changes] == ["stale-thinking"]
    assert upstream.requests[1].json["messages"][1]["content"] == [said]
    with pytest.raises(thinwire.BadRequestError):
        client.messages.create(**wire.request(messages=history))
    assert len(upstream.requests) == 4


def test_a_400_teaches_what_a_new_model_refuses(connect, upstream):
    wording = "max_tokens: 100 > 64, which is the maximum allowed number of output tokens"
    upstream.script(error_reply(400, "invalid_request_error", wording), json_reply(wire.message()))
    connect(upstream, check="repair").messages.create(**wire.request(model="claude-next"))
    assert upstream.requests[1].json["max_tokens"] == 64


def test_models_batches_and_files(connect, simulator, tmp_path):
    client = connect(simulator)
    ids = [model.id for model in client.models.list(limit=3)]
    assert len(ids) == len(set(ids)) > 10
    assert client.models.retrieve("claude-haiku-4-5").id == "claude-haiku-4-5-20251001"
    assert client.messages.count_tokens(model=wire.MODEL, messages=wire.request()["messages"])

    entries = [{"custom_id": name, "params": wire.request(name)} for name in ("a", "b")]
    batch = client.messages.batches.create(requests=entries)
    results = {
        r.custom_id: r.result.message.text for r in client.messages.batches.results(batch.id)
    }
    assert results["b"].endswith(": b")
    assert client.messages.batches.delete(batch.id).id == batch.id

    (tmp_path / "notes.txt").write_text("hello")
    uploaded = [client.files.upload(file=tmp_path / "notes.txt") for _ in range(3)]
    assert (uploaded[0].filename, uploaded[0].size_bytes) == ("notes.txt", 5)
    assert {file.id for file in client.files.list(limit=2)} == {file.id for file in uploaded}
    client.files.delete(uploaded[0].id)
    with pytest.raises(thinwire.NotFoundError):
        client.files.retrieve_metadata(uploaded[0].id)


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


def test_importing_loads_no_heavy_library():
    code = "import sys; from thinwire import Client, AsyncClient, check; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    heavy = "aiohttp urllib3 redis starlette uvicorn typer rich prometheus_client jsonschema_rs"
    assert loaded.isdisjoint(heavy.split())
