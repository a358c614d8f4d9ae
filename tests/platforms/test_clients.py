"""The cloud clients: ids, errors, counting and the list of models."""

import asyncio
import json

import pytest

import thinwire
from tests.support import clouds, wire
from tests.support.conversations import WEB_SEARCH
from tests.support.upstream import DROP, Reply, json_reply
from thinwire.http.deadlines import Deadlines, Timeout
from thinwire.http.transport import Request
from thinwire.platforms import open_platform
from thinwire.platforms.base import Access, Account
from thinwire.platforms.replies import Whole
from thinwire.simulator import Error

ARN = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/a1b2"
PROMPT = {"messages": [{"role": "user", "content": "word " * 400}]}
HAIKU = "claude-haiku-4-5-20251001"
NOT_COUNTED = json_reply({"message": "The provided model doesn't support counting tokens."}, 400)


@pytest.mark.parametrize("platform", clouds.CLOUDS)
def test_a_caller_speaks_plain_messages_on_every_platform(platform, connect, play):
    simulator = play(platform)
    client, request = (
        connect(simulator, platform, max_retries=0),
        wire.request(model="claude-haiku-4-5"),
    )
    simulator.script("One", "Two", Error(429), Error(529, after_deltas=1))
    reply = client.messages.create(**request)
    assert (reply.text, reply.model, reply.response.request_id) == (
        "One",
        HAIKU,
        simulator.requests[0].request_id,
    )
    assert client.messages.stream(**request).get_final_text() == "Two"
    with pytest.raises(thinwire.RateLimitError) as caught:
        client.messages.create(**request)
    assert caught.value.type == "rate_limit_error"
    with pytest.raises(thinwire.OverloadedError):
        client.messages.stream(**request).get_final_text()
    assert client.messages.count_tokens(model=HAIKU, **PROMPT).input_tokens > 400
    listed = [model.id for model in client.models.list(limit=4)]
    assert {HAIKU, wire.MODEL} <= set(listed)
    assert ("claude-fable-5-2" in listed) == (platform != "bedrock-mantle")
    assert client.models.retrieve("claude-haiku-4-5").id == HAIKU


@pytest.mark.parametrize("platform", clouds.CLOUDS[:3])
def test_the_simulator_refuses_a_wrong_signature(platform, connect, play):
    with pytest.raises(thinwire.PermissionDeniedError, match="signature does not match"):
        connect(play(platform), platform, aws_secret_key="wrong").messages.create(**wire.request())
    with pytest.raises(thinwire.PermissionDeniedError, match="security token"):
        connect(play(platform, aws_keys={}), platform).messages.create(**wire.request())


@pytest.mark.parametrize(
    ("platform", "options", "model", "id"),
    [
        ("bedrock", {}, "claude-opus-4-6", "us.anthropic.claude-opus-4-6-v1"),
        (
            "bedrock",
            {"aws_region": "eu-west-3"},
            "claude-opus-4-5",
            "eu.anthropic.claude-opus-4-5-20251101-v1:0",
        ),
        (
            "bedrock",
            {"aws_region": "ap-northeast-1"},
            "claude-sonnet-4-6",
            "jp.anthropic.claude-sonnet-4-6",
        ),
        ("bedrock", {"aws_region": "sa-east-1"}, "claude-opus-6", "global.anthropic.claude-opus-6"),
        ("bedrock", {"inference_profile": "global"}, wire.MODEL, f"global.anthropic.{wire.MODEL}"),
        ("bedrock-mantle", {}, HAIKU, "anthropic.claude-haiku-4-5"),
        ("bedrock-mantle", {"model_ids": {"claude-fable-5-2": "new"}}, "claude-fable-5-2", "new"),
        ("vertex", {}, "claude-haiku-4-5", "claude-haiku-4-5@20251001"),
        ("foundry", {}, HAIKU, "claude-haiku-4-5"),
        ("foundry", {"model_ids": {"claude-haiku-4-5": "mine"}}, HAIKU, "mine"),
        ("anthropic-aws", {}, "claude-haiku-4-5", "claude-haiku-4-5"),
    ],
)
def test_a_first_party_id_becomes_the_platforms(platform, options, model, id, connect, upstream):
    upstream.default = clouds.answering
    connect(upstream, platform, **options).messages.create(**wire.request(model=model))
    (sent,) = upstream.requests
    assert sent.json.get("model") == id or f"/{id}/" in sent.target.replace(":raw", "/")


def test_bedrocks_older_models_get_the_version_that_they_take(connect, upstream):
    upstream.default = clouds.answering
    client = connect(upstream, "bedrock")
    client.messages.create(**wire.request(model="claude-sonnet-4-6", temperature=0.5))
    client.messages.create(**wire.request(model=ARN))
    client.messages.create(**wire.request())
    versions = [each.json["anthropic_version"] for each in upstream.requests]
    assert versions == ["bedrock-2023-05-31", "bedrock-2023-05-31", "2026-10-21"]


def test_what_a_platform_lacks_is_refused_before_it_is_sent(connect, upstream):
    client = connect(upstream, "bedrock")
    with pytest.raises(thinwire.ContractError, match="Bedrock does not have web search"):
        client.messages.create(**wire.request(tools=[WEB_SEARCH]))
    with pytest.raises(thinwire.NotFoundError, match="Bedrock does not have batches"):
        client.messages.batches.retrieve("msgbatch_1")
    assert upstream.requests == []


@pytest.mark.parametrize(
    ("status", "kind", "expected", "expected_status"),
    [
        (400, "ServiceQuotaExceededException", thinwire.RateLimitError, 429),
        (408, "ModelTimeoutException", thinwire.GatewayTimeoutError, 504),
        (424, "ModelErrorException", thinwire.InternalServerError, 500),
        (429, "ThrottlingException", thinwire.RateLimitError, 429),
        (429, "ModelNotReadyException", thinwire.RateLimitError, 429),
        (500, "InternalServerException", thinwire.InternalServerError, 500),
    ],
)
def test_each_of_bedrocks_errors_is_a_first_party_one(
    status, kind, expected, expected_status, connect, upstream
):
    upstream.script(clouds.aws_error(status, kind, "The model returned the following errors: No."))
    with pytest.raises(expected) as caught:
        connect(upstream, "bedrock", max_retries=0).messages.create(**wire.request())
    error = caught.value
    assert (error.status_code, error.api_message, error.request_id) == (
        expected_status,
        "No.",
        "aws-1",
    )


@pytest.mark.parametrize(
    "reply", [Reply([b"<html>Bad gateway</html>"], 502), Reply([b"{", DROP], 502)]
)
def test_an_error_that_is_not_json_still_has_the_first_partys_shape(reply, connect, upstream):
    upstream.script(reply)
    with pytest.raises(thinwire.InternalServerError) as caught:
        connect(upstream, "vertex", max_retries=0).messages.create(**wire.request())
    assert (caught.value.status_code, caught.value.type) == (502, "api_error")


def test_c6_throttling_after_a_200_is_retried_and_is_never_a_clean_end(connect, upstream):
    throttled, begun = (
        clouds.exception("throttlingException"),
        (wire.start(), wire.open_text(), wire.text("a")),
    )
    upstream.script(
        clouds.binary_reply(throttled), clouds.binary_reply(clouds.chunks(*begun), throttled)
    )
    with pytest.raises(thinwire.RateLimitError) as caught:
        connect(upstream, "bedrock").messages.stream(**wire.request()).get_final_text()
    assert (caught.value.partial.text, len(upstream.requests)) == ("a", 2)


@pytest.mark.parametrize("rest", [clouds.chunks(wire.STOP)[:-1], b"\0" * 20])
def test_a_cut_or_damaged_frame_is_an_incomplete_stream(rest, connect, upstream):
    upstream.script(
        clouds.binary_reply(clouds.chunks(wire.start(), wire.open_text(), wire.text("a")) + rest)
    )
    with pytest.raises(
        thinwire.IncompleteStreamError, match="a frame of its event stream"
    ) as caught:
        connect(upstream, "bedrock").messages.stream(**wire.request()).get_final_text()
    assert caught.value.partial.text == "a"


def test_c8_googles_error_in_an_array(connect, upstream):
    error = {"code": 429, "message": "Quota exceeded.", "status": "RESOURCE_EXHAUSTED"}
    upstream.script(json_reply([{"error": error}], 429))
    with pytest.raises(thinwire.RateLimitError) as caught:
        connect(upstream, "vertex", max_retries=0).messages.stream(
            **wire.request()
        ).get_final_text()
    assert (caught.value.type, caught.value.api_message) == ("rate_limit_error", "Quota exceeded.")


def test_c9_foundrys_limits_are_the_first_partys_and_minus_one_is_unknown(connect, upstream):
    client, buckets = connect(upstream, "foundry", max_retries=0), []
    for count in ("-1", "500"):
        headers = {f"x-ratelimit-{part}-tokens": count for part in ("limit", "remaining")}
        upstream.script(json_reply(wire.message(), headers=headers))
        buckets.append(client.messages.create(**wire.request()).response.rate_limits.tokens)
    assert (buckets[0], buckets[1].remaining) == (None, 500)
    error = {"code": "RateLimitReached", "message": "Please wait 12 seconds before retrying."}
    upstream.script(json_reply({"error": error}, 429))
    with pytest.raises(thinwire.RateLimitError) as caught:
        client.messages.create(**wire.request())
    assert caught.value.response.retry_after_s == 12


def test_c2_vertex_counts_with_only_the_betas_that_counting_takes(connect, play):
    betas = [
        "web-search-2025-03-05",
        "context-management-2025-06-27",
        "tool-search-tool-2025-10-19",
    ]
    client = connect(simulator := play("vertex"), "vertex")
    client.messages.create(**wire.request(), betas=betas)
    assert client.messages.count_tokens(model=wire.MODEL, **PROMPT, betas=betas).input_tokens
    assert [list(each.betas) for each in simulator.requests] == [betas, betas[1:2]]


def test_c11_counting_takes_the_base_id_then_mantle_then_an_estimate(connect, upstream):
    upstream.default = clouds.answering
    messages = connect(upstream, "bedrock").messages
    thinking = {"type": "enabled", "budget_tokens": 5000}
    counts = [
        messages.count_tokens(model=f"us.anthropic.{HAIKU}-v1:0", thinking=thinking, **PROMPT)
    ]
    for script in ([NOT_COUNTED], [NOT_COUNTED, json_reply({}, 404)]):
        upstream.script(*script)
        counts.append(messages.count_tokens(model=wire.MODEL, **PROMPT))
    assert [each.target for each in upstream.requests[:3]] == [
        f"/model/anthropic.{HAIKU}-v1:0/count-tokens",
        f"/model/anthropic.{wire.MODEL}/count-tokens",
        "/anthropic/v1/messages/count_tokens",
    ]
    assert all(map(clouds.is_well_signed, upstream.requests))
    assert counts[:2] == [{"input_tokens": 7}] * 2
    assert (counts[2].estimated, counts[2].response.headers["x-thinwire-estimated"]) == (
        True,
        "true",
    )
    assert 500 < counts[2].input_tokens < 800


def test_c11_with_no_base_url_mantle_is_asked_at_its_own_host():
    sent = []

    class Transport:
        async def send(self, request, deadlines):
            sent.append((request.origin, request.target))
            return (
                Whole(200, {"input_tokens": 3})
                if request.origin
                else Whole(400, NOT_COUNTED.parts[0])
            )

    platform = open_platform(Account(platform="bedrock", region="eu-west-1"), Access("a-key"))
    body = json.dumps({"model": wire.MODEL, **PROMPT}).encode()
    request = Request("POST", "/v1/messages/count_tokens", [], body)
    assert (
        asyncio.run(platform.send(Transport(), request, Deadlines(Timeout()))).body
        == b'{"input_tokens":3}'
    )
    assert sent[1] == (
        "https://bedrock-mantle.eu-west-1.api.aws",
        "/anthropic/v1/messages/count_tokens",
    )


def test_c14_an_arn_is_checked_and_priced_as_its_declared_model(connect, upstream):
    upstream.default = clouds.answering
    client = connect(upstream, "bedrock", model_ids={wire.MODEL: ARN})
    with pytest.raises(thinwire.ContractError, match="max-tokens-too-large"):
        client.messages.create(**wire.request(model=ARN, max_tokens=200_000))
    assert client.messages.create(**wire.request(model=ARN)).cost.nanousd == 77_000
    everywhere = client.with_options(inference_profile="global")
    assert everywhere.messages.stream(**wire.request()).get_final_message().cost.nanousd == 70_000


def test_a_key_can_go_as_x_api_key(connect, upstream):
    upstream.script(json_reply(wire.message()))
    connect(upstream, auth="x-api-key").with_options(timeout=5).messages.create(**wire.request())
    headers = upstream.requests[0].headers
    assert (headers["x-api-key"], headers["authorization"]) == ("test-key", None)


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("AnthropicBedrock", {}, "AWS_REGION"),
        ("AnthropicBedrock", {"aws_region": "evil.example/"}, "region"),
        ("AnthropicAWS", {"aws_region": "us-east-1"}, "ANTHROPIC_AWS_WORKSPACE_ID"),
        ("AnthropicVertex", {}, "CLOUD_ML_REGION"),
        ("AnthropicGoogleCloud", {}, "ANTHROPIC_GOOGLE_CLOUD_WORKSPACE_ID"),
        ("AnthropicFoundry", {"api_key": "k"}, "ANTHROPIC_FOUNDRY_RESOURCE"),
        ("AnthropicFoundry", {"resource": "r"}, "ANTHROPIC_FOUNDRY_API_KEY"),
    ],
)
def test_a_missing_setting_is_named(name, options, words):
    with pytest.raises(thinwire.AnthropicError, match=words):
        getattr(thinwire, name)(**options)


def test_a_count_is_not_estimated_for_a_fault_in_the_request(connect, upstream):
    messages = connect(upstream, "bedrock").messages
    upstream.script(json_reply({"message": "The provided model identifier is invalid."}, 400))
    with pytest.raises(thinwire.BadRequestError, match="identifier"):
        messages.count_tokens(model="claude-haiko-9", **PROMPT)
    upstream.script(NOT_COUNTED, json_reply({"message": "messages.0: bad image"}, 400))
    with pytest.raises(thinwire.BadRequestError, match="bad image"):
        messages.count_tokens(model=wire.MODEL, **PROMPT)


def test_a_copy_that_goes_elsewhere_is_made_as_its_class_makes_one(upstream):
    class Own(thinwire.Client):
        def __init__(self, **options):
            super().__init__(**options)
            self.mark = 1

    assert Own(api_key="k").with_options(base_url=upstream.url).mark == 1
