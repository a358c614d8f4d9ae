"""For the same call, we send what the official SDK's cloud clients send."""

import base64
import json

import anthropic
import pytest

import thinwire
from tests.support import clouds, wire
from tests.support.conversations import tool

IDS = {
    "bedrock": "us.anthropic.claude-opus-5-5",
    "bedrock-mantle": "anthropic.claude-opus-5-5",
}
REQUEST = {
    "messages": [{"role": "user", "content": "Héllo"}],
    "system": "Be brief.",
    "tools": [tool()],
    # The SDK adds the second to a count by itself, although the API no longer needs it.
    "betas": ["context-management-2025-06-27", "token-counting-2024-11-01"],
    "user_profile_id": "uprof_1",
}
CALLS = {
    "create": lambda messages, request: messages.create(**request, max_tokens=9),
    "stream": lambda messages, request: list(messages.create(**request, max_tokens=9, stream=True)),
    "count": lambda messages, request: messages.count_tokens(**request),
}
OUR_OWN = ("user-agent", "accept-encoding", "x-amz-date", "content-length", "connection")


def seen(received):
    body = received.json
    if "input" in body:
        body = json.loads(base64.b64decode(body["input"]["invokeModel"]["body"]))
    headers = {name.lower(): value for name, value in received.headers.items()}
    if (proof := headers.get("authorization", "")).startswith("AWS4"):
        assert clouds.is_well_signed(received)
        scope, names, _ = proof.split(", ")
        names = [name for name in names.split("=")[1].split(";") if "stainless" not in name]
        headers["authorization"] = (scope.split("/", 2)[::2], names)
    if betas := headers.get("anthropic-beta"):
        headers["anthropic-beta"] = list(dict.fromkeys(betas.split(",")))
    kept = {k: v for k, v in headers.items() if k not in OUR_OWN and "stainless" not in k}
    return received.target.removesuffix("?beta=true"), body, kept


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("platform", clouds.CLOUDS)
def test_the_path_the_body_and_the_headers_agree(platform, call, connect, upstream):
    upstream.default = clouds.answering
    name, options = clouds.client_of(platform, upstream.url)
    model = IDS.get(platform, "claude-opus-5-5")
    request = REQUEST | {"model": model.removeprefix("us." * (call == "count"))}
    CALLS[call](getattr(anthropic, name)(**options).beta.messages, request)
    CALLS[call](connect(upstream, platform).beta.messages, request)
    theirs, ours = map(seen, upstream.requests)
    assert ours == theirs


@pytest.mark.parametrize(
    ("platform", "changes"),
    [
        *((platform, {}) for platform in clouds.CLOUDS[:3]),
        *(("vertex", {"region": region}) for region in ("global", "us", "eu", "us-east5")),
        ("foundry", {"resource": "my-resource"}),
    ],
)
def test_c13_the_default_address_agrees(platform, changes):
    name, options = clouds.client_of(platform, None)
    ours, theirs = (getattr(sdk, name)(**options | changes) for sdk in (thinwire, anthropic))
    assert ours.base_url == str(theirs.base_url).rstrip("/")
    assert "global-" not in ours.base_url


@pytest.mark.parametrize(
    ("name", "variables"),
    [
        ("AnthropicBedrock", {"AWS_DEFAULT_REGION": "eu-west-1", **clouds.AWS_ENVIRONMENT}),
        ("AnthropicBedrock", {"AWS_REGION": "eu-west-1", "AWS_BEARER_TOKEN_BEDROCK": "a-key"}),
        ("AnthropicBedrockMantle", {"ANTHROPIC_AWS_API_KEY": "a-key"}),
        ("AnthropicAWS", {"ANTHROPIC_AWS_API_KEY": "a-key", "ANTHROPIC_AWS_WORKSPACE_ID": "w"}),
        ("AnthropicFoundry", {"ANTHROPIC_FOUNDRY_API_KEY": "a-key"}),
        ("AnthropicVertex", {"CLOUD_ML_REGION": "eu", "ANTHROPIC_VERTEX_PROJECT_ID": "p"}),
    ],
)
def test_the_variables_agree_and_the_first_partys_key_stays_here(
    name, variables, upstream, monkeypatch
):
    upstream.default = clouds.answering
    for place in ("BEDROCK", "BEDROCK_MANTLE", "AWS", "FOUNDRY", "VERTEX"):
        monkeypatch.setenv(f"ANTHROPIC_{place}_BASE_URL", upstream.url)
    for variable, value in {**variables, "ANTHROPIC_API_KEY": "first-party"}.items():
        monkeypatch.setenv(variable, value)
    options = {"access_token": "a-token"} if "Vertex" in name else {}
    model = "anthropic.claude-opus-5-5" if "Bedrock" in name else wire.MODEL
    for sdk in (anthropic, thinwire):
        getattr(sdk, name)(**options).messages.create(**wire.request(model=model))
    theirs, ours = map(seen, upstream.requests)
    assert ours == theirs
    assert "first-party" not in str(ours)


@pytest.mark.parametrize("platform", clouds.CLOUDS)
def test_the_simulator_serves_the_official_clients(platform, play):
    name, options = clouds.client_of(platform, play(platform).url)
    client = getattr(anthropic, name)(**options)
    request = wire.request(model=IDS.get(platform, wire.MODEL))
    with client.messages.stream(**request) as stream:
        assert stream.get_final_text() == client.messages.create(**request).content[0].text


OWN_BETA = {
    "anthropic_beta": ["context-management-2025-06-27"],
    "context_management": {"edits": []},
}
OWN_VERSION = {"anthropic_version": "vertex-2023-10-16", "temperature": 0.2}


@pytest.mark.parametrize(
    ("platform", "options", "call"),
    [
        ("anthropic-aws", {"auth_token": "a-token"}, {}),
        ("anthropic-aws", {"auth_token": "a-token", "skip_auth": True}, {}),
        ("bedrock", {"default_headers": {"authorization": "Bearer another"}}, {}),
        ("bedrock", {"default_query": {"a": "b c"}}, {"extra_body": OWN_BETA}),
        ("vertex", {}, {"model": "claude-sonnet-4-6", "extra_body": OWN_VERSION}),
    ],
)
def test_less_usual_arguments_agree_and_a_copy_keeps_its_address(platform, options, call, upstream):
    upstream.default = clouds.answering
    name, usual = clouds.client_of(platform, upstream.url)
    for sdk in (anthropic, thinwire):
        client = getattr(sdk, name)(**usual | options).with_options(base_url=None)
        client.messages.create(**wire.request(model=IDS.get(platform, wire.MODEL)) | call)
    theirs, ours = map(seen, upstream.requests)
    assert ours == theirs
