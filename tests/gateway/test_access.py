import gzip
import json
import threading

import anthropic
import pytest

from tests.support import wire
from tests.support.commands import eventually, run
from tests.support.upstream import json_reply, stream_reply

OTHER = "claude-opus-5-5"
ADVISOR = {"type": "advisor_20260301", "name": "advisor", "model": OTHER}


@pytest.fixture(autouse=True)
def answers(upstream):
    upstream.default = lambda _: json_reply(wire.message())


@pytest.mark.parametrize(
    ("key", "headers", "status", "words"),
    [
        ({}, {"x-api-key": None}, 401, "x-api-key header is required"),
        ({}, {"x-api-key": "wrong"}, 401, "invalid x-api-key"),
        ({"disabled": True}, {}, 401, "revoked"),
        ({"expires": "2020-01-01"}, {}, 401, "expired"),
        ({"allow_ips": ["10.0.0.0/8"]}, {}, 403, "127.0.0.1"),
        ({"allow_ips": ["10.0.0.0/8"]}, {"x-forwarded-for": "10.0.0.1"}, 403, "127.0.0.1"),
        ({"allow_ips": []}, {}, 403, "127.0.0.1"),
        ({"models": []}, {}, 403, "may not use the model"),
    ],
)
def test_a_refused_request_never_goes_upstream(gateway, upstream, key, headers, status, words):
    response = gateway.configure(upstream.url, key=key).send(headers=headers)
    assert (response.status, upstream.requests) == (status, [])
    assert words in response.json()["error"]["message"]
    assert response.json()["request_id"] == response.headers["request-id"]
    assert response.headers["x-should-retry"] == "false"


@pytest.mark.parametrize(
    ("forwarded", "status"),
    [
        ("10.1.2.3", 200),
        ("2001:db8::7", 200),
        ("::ffff:10.1.2.3", 200),
        ("10.1.2.3:5000, 127.0.0.1", 200),
        ("10.1.2.3, 192.0.2.1", 403),
        ("10.1.2.3, nonsense", 403),
    ],
)
def test_only_a_trusted_proxys_own_hop_counts(gateway, upstream, forwarded, status):
    key = {"allow_ips": ["10.0.0.0/8", "2001:db8::/32"]}
    gateway.configure(upstream.url, key=key, trusted_proxies=["127.0.0.1"])
    assert gateway.send(headers={"x-forwarded-for": forwarded}).status == status


@pytest.mark.parametrize("check", ["observe", "off"])
@pytest.mark.parametrize(
    "body",
    [
        wire.request(model=OTHER),
        wire.request(model=f"{wire.MODEL}-x"),
        wire.request(model=[wire.MODEL]),
        wire.request(fallbacks=[{"model": OTHER}]),
        wire.request(fallbacks="default"),
        wire.request(tools=[ADVISOR]),
        wire.request(some_new_field={"nested": [{"model": OTHER}]}),
        wire.request([{"type": "tool_addition", "tool": {"definition": ADVISOR}}]),
        json.dumps(wire.request()).encode()[:-1] + b', "mod\\u0065l": "%b"}' % OTHER.encode(),
        json.dumps(wire.request(model=OTHER)).encode("utf-16"),
        wire.request("x" * 2_000_000, model=OTHER),
    ],
    ids=lambda _: "",
)
def test_scope_covers_wherever_a_model_can_be_named(gateway, upstream, body, check):
    gateway.configure(upstream.url, key={"models": [wire.MODEL], "check": check})
    assert gateway.send(body).status in (400, 403)
    assert not upstream.requests


def test_globs_match_and_the_users_own_data_is_no_model(gateway, upstream):
    schema = {"type": "object", "properties": {"car": {"default": {"model": "T"}}}}
    request = wire.request(tools=[{"name": "t", "input_schema": schema}])
    assert (
        gateway.configure(upstream.url, key={"models": ["claude-sonnet-*"]}).send(request).status
        == 200
    )


def test_the_model_list_is_filtered_across_pages(gateway, simulator):
    gateway.configure(simulator.url, key={"models": ["claude-haiku-*", wire.MODEL]})
    sdk = anthropic.Anthropic(base_url=gateway.url, api_key=gateway.secret)
    listed = [model.id for model in sdk.models.list(limit=1)]
    assert listed == [wire.MODEL, "claude-haiku-5-5", "claude-haiku-4-5-20251001"]
    with pytest.raises(anthropic.PermissionDeniedError):
        sdk.models.retrieve(OTHER)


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


def test_batches_and_files_are_opt_in_and_scoped(gateway, simulator):
    gateway.configure(simulator.url, key={"batches": True, "files": True, "models": [wire.MODEL]})
    sdk = anthropic.Anthropic(base_url=gateway.url, api_key=gateway.secret)
    entries = [{"custom_id": "a", "params": wire.request()}]
    batch = sdk.messages.batches.create(requests=entries)
    assert b"succeeded" in gateway.get(f"/v1/messages/batches/{batch.id}/results").data
    with pytest.raises(anthropic.PermissionDeniedError):
        sdk.messages.batches.create(
            requests=[*entries, {"custom_id": "b", "params": wire.request(model=OTHER)}]
        )
    assert sdk.files.delete(sdk.files.upload(file=("a.txt", b"hello")).id).type == "file_deleted"


def test_a_compressed_body_is_refused(gateway, upstream):
    body = gzip.compress(json.dumps(wire.request()).encode())
    response = gateway.configure(upstream.url).send(body, headers={"content-encoding": "gzip"})
    assert (response.status, upstream.requests) == (415, [])


def test_changes_are_picked_up_without_dropping_a_stream(gateway, upstream):
    go_on = threading.Event()
    upstream.script(stream_reply(wire.start(), go_on, wire.finish()))
    stream = gateway.configure(upstream.url).open_stream()
    secret = run("keys", "add", "newcomer", "--config", gateway.config).stdout.strip()
    assert gateway.send(headers={"x-api-key": secret}).status == 200
    run("keys", "revoke", gateway.name, "--config", gateway.config)
    eventually(lambda: gateway.send().status == 401)

    gateway.config.write_text("listn = 1\n")
    eventually(lambda: "did you mean `listen`" in gateway.log.read_text())
    assert gateway.send(headers={"x-api-key": secret}).status == 200
    go_on.set()
    assert stream.read().endswith(wire.STOP)
