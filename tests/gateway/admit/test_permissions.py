"""What a key may ask for."""

import gzip
import json

import anthropic
import pytest

from tests.support import wire
from tests.support.upstream import json_reply

OTHER = "claude-opus-5-5"
ADVISOR = {"type": "advisor_20260301", "name": "advisor", "model": OTHER}


@pytest.fixture(autouse=True)
def answers(upstream):
    upstream.default = lambda _: json_reply(wire.message())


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
