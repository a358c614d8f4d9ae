"""Through the gateway to a cloud: what is changed, what is kept, and what it costs."""

import json

import pytest

from tests.support import clouds, wire
from tests.support.commands import run
from tests.support.conversations import MARK, WEB_SEARCH, chat, text, tool, user
from tests.support.upstream import HANG, Reply, error_reply, json_reply

ARN = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/a1b2"
COUNTING = "/v1/messages/count_tokens"
PASSING = ["claude-code-20250219", "context-management-2025-06-27", "brand-new-2027-01-01"]
BRIDGED = [
    *("oauth-2025-04-20", "prompt-caching-scope-2026-01-05", "fast-mode-2026-02-01"),
    *("effort-2025-11-24", "advanced-tool-use-2025-11-20"),
]
SCOPED = {"cache_control": {"type": "ephemeral", "scope": "global"}}


@pytest.fixture
def on(gateway, upstream, second_upstream):
    """Configures the gateway with one platform on each upstream."""
    upstream.default = second_upstream.default = clouds.answering

    def on(first, second=None, *, config=None, **settings):
        upstreams = [clouds.upstream_on(first, upstream, **settings)]
        upstreams += [clouds.upstream_on(second, second_upstream)] if second else []
        gateway.configure(upstreams=upstreams, **config or {})
        gateway.upstreams = [each["name"] for each in upstreams]
        return gateway

    return on


def betas(*names):
    return {"anthropic-beta": ",".join(names)}


def betas_sent(received):
    return received.json.get("anthropic_beta") or received.headers.get("anthropic-beta", "").split(
        ","
    )


@pytest.mark.parametrize("platform", clouds.CLOUDS)
def test_every_platform_serves_messages_counts_and_models(platform, gateway, play):
    table = clouds.upstream_on(platform, play(platform))
    gateway.configure(upstreams=[table])
    reply = gateway.send(wire.request(stream=True), "/v1/messages?beta=true")
    assert (reply.status, reply.headers["content-type"]) == (
        200,
        "text/event-stream; charset=utf-8",
    )
    assert b"event: message_stop" in reply.data
    assert (reply.headers["x-thinwire-upstream"], reply.headers["x-thinwire-model"]) == (
        table["name"],
        wire.MODEL,
    )
    assert gateway.send({"model": wire.MODEL, "messages": [user("Hi")]}, COUNTING).json()[
        "input_tokens"
    ]
    assert wire.MODEL in [model["id"] for model in gateway.get("/v1/models").json()["data"]]
    assert gateway.get(f"/v1/models/{wire.MODEL}").json()["id"] == wire.MODEL
    assert gateway.audit()[0]["ending"] == "complete"


@pytest.mark.parametrize("platform", clouds.CLOUDS)
def test_system_tools_and_messages_keep_their_bytes(platform, on, upstream):
    kept = b"""
      "tools" : [ {"input_schema":{ "type":"object","x":1.0 }, "name":"t"} ],
      "system": "caf\\u00e9 \\"model\\": \\/",
      "messages":[ {"content":"\xc3\xa9","role":"user"} ]"""
    on(platform).send(
        b'{"model": "claude-haiku-4-5-20251001", "stream": true,%b, "max_tokens": 9}' % kept
    )
    assert kept in upstream.requests[0].body


def test_a_quiet_bedrock_stream_gets_pings(on, upstream):
    upstream.script(clouds.binary_reply(clouds.chunks(wire.start()), HANG))
    with on("bedrock", config={"timeouts": {"ping_s": 0.05}}).open_stream() as stream:
        assert stream.read(len(wire.start()) + 11) == wire.start() + b"event: ping"


@pytest.mark.parametrize(
    ("platform", "kept", "speed"),
    [("bedrock", ["effort-2025-11-24"], None), ("vertex", ["fast-mode-2026-02-01"], "fast")],
)
def test_c1_refused_betas_are_renamed_or_removed_with_their_fields(
    platform, kept, speed, on, upstream
):
    def request(marker):
        system = [text("a"), text('"scope"', **marker)]
        return chat(
            user(text(**marker)),
            system=system,
            tools=[tool(scope=1) | marker],
            model="claude-opus-5",
        )

    gateway = on(platform, "anthropic")
    reply = gateway.send(request(SCOPED) | {"speed": "fast"}, headers=betas(*PASSING, *BRIDGED))
    (sent,) = upstream.requests
    assert betas_sent(sent) == [*PASSING, *kept, "tool-search-tool-2025-10-19"]
    assert sent.json.get("speed") == speed
    assert all(sent.json[name] == request(MARK)[name] for name in ("system", "tools", "messages"))
    changes = reply.headers["x-thinwire-changes"].split(", ")
    assert changes == gateway.audit()[0]["changes"]
    assert {
        f"envelope:{platform}",
        "beta-removed:oauth-2025-04-20",
        "beta-renamed:advanced-tool-use-2025-11-20>tool-search-tool-2025-10-19",
        "field-removed:system.*.cache_control.scope",
    } <= set(changes)


def test_c2_counting_on_vertex_reports_the_betas_that_it_went_without(gateway, play):
    gateway.configure(upstreams=[clouds.upstream_on("vertex", play("vertex"))])
    body = {"model": wire.MODEL, "messages": [user("Hi")]}
    reply = gateway.send(body, COUNTING, betas(*PASSING, *BRIDGED))
    assert (
        reply.status,
        "beta-removed:brand-new-2027-01-01" in reply.headers["x-thinwire-changes"],
    ) == (200, True)


@pytest.mark.parametrize(
    ("platform", "message"),
    [
        ("bedrock", "The model returned the following errors: invalid beta flag"),
        ("vertex", "Unexpected value(s) `brand-new-2027-01-01` for the `anthropic-beta` header."),
    ],
)
def test_a_beta_that_is_refused_unforeseen_is_left_out_from_then_on(
    platform, message, on, upstream
):
    gateway, refusal = on(platform), json_reply({"message": message}, 400)
    upstream.default = lambda r: refusal if PASSING[2] in betas_sent(r) else clouds.answering(r)
    replies = [gateway.send(headers=betas(*PASSING)) for _ in range(2)]
    assert [betas_sent(each) for each in upstream.requests] == [PASSING, PASSING[:2], PASSING[:2]]
    assert all(
        f"beta-removed:{PASSING[2]}" in each.headers["x-thinwire-changes"] for each in replies
    )


def test_a_tool_key_stays_unless_it_is_refused(on, upstream):
    gateway, tools = (
        on("bedrock", "anthropic"),
        [tool("a"), tool("b") | {"eager_input_streaming": True}],
    )
    request = wire.request(model="claude-sonnet-4-6", tools=tools)
    refusal = "tools.1.custom.eager_input_streaming: Extra inputs are not permitted"
    upstream.script(clouds.aws_error(400, "ValidationException", refusal))
    assert "field-removed:tools.*.eager" in gateway.send(request).headers["x-thinwire-changes"]
    assert [each.json["tools"] for each in upstream.requests] == [tools, [tool("a"), tool("b")]]


def test_the_first_party_gets_every_beta_even_after_a_cloud_has_failed(
    on, upstream, second_upstream
):
    upstream.script(clouds.aws_error(503, "ServiceUnavailableException", "Busy."))
    body = json.dumps(wire.request(speed="fast")).encode()
    reply = on("bedrock", "anthropic").send(body, headers=betas(*BRIDGED))
    assert (second_upstream.requests[0].body, betas_sent(second_upstream.requests[0])) == (
        body,
        BRIDGED,
    )
    assert "x-thinwire-changes" not in reply.headers


@pytest.mark.parametrize("platform", clouds.CLOUDS)
def test_c5_a_callers_login_does_not_follow_it_to_a_cloud(platform, on, upstream, second_upstream):
    upstream.script(error_reply(529, "overloaded_error"))
    gateway = on("anthropic", platform, auth="caller")
    headers = {
        "authorization": "Bearer their-login",
        "x-amz-date": "theirs",
        **betas("oauth-2025-04-20"),
    }
    assert gateway.send(headers=headers).status == 200
    assert upstream.requests[0].headers["authorization"] == "Bearer their-login"
    (sent,) = second_upstream.requests
    assert not any(
        each in f"{sent.headers}{sent.body}" for each in ("their", gateway.secret, "oauth")
    )


def test_c6_throttling_fails_over_before_content_and_is_an_error_after(on, upstream):
    gateway, throttled = on("bedrock", "anthropic"), clouds.exception("throttlingException")
    begun = wire.start() + wire.open_text() + wire.text("a")
    upstream.script(clouds.binary_reply(clouds.chunks(wire.start()), throttled))
    upstream.script(clouds.binary_reply(clouds.chunks(begun), throttled))
    assert gateway.send(wire.request(stream=True)).data == wire.text_stream("Hi")
    assert gateway.send(wire.request(stream=True)).data == begun + wire.error(
        "rate_limit_error", "Slow down."
    )
    assert [line["ending"] for line in gateway.audit(2)] == ["complete", "error"]


def test_a_cut_last_frame_is_an_error_event(on, upstream):
    upstream.script(clouds.binary_reply(clouds.chunks(wire.text_stream("a"))[:-3]))
    gateway = on("bedrock")
    assert b"event: error" in gateway.send(wire.request(stream=True)).data.split(b"\n\n")[-2]
    assert gateway.audit()[0]["ending"] == "cut"


def test_c7_bedrocks_metrics_never_replace_the_usage(on, upstream):
    metrics = {"inputTokenCount": 3, "outputTokenCount": 1, "cacheReadInputTokenCount": 1000}
    stop = wire.frame("message_stop", **{"amazon-bedrock-invocationMetrics": metrics})
    events = wire.start(cache_read_input_tokens=1000) + wire.finish().replace(wire.STOP, stop)
    upstream.script(clouds.binary_reply(clouds.chunks(events)))
    gateway = on("bedrock", inference_profile="global")
    assert gateway.send(wire.request(stream=True)).data == events
    line = gateway.audit()[0]
    assert ([line[name] for name in wire.TOKEN_COUNTS], line["usd"]) == ([10, 5, 0, 1000], 0.00017)


def test_c10_an_overflow_reaches_the_caller_in_both_wordings(on, upstream, second_upstream):
    upstream.script(
        clouds.aws_error(400, "ValidationException", "Input is too long for requested model.")
    )
    reply = on("bedrock", "anthropic").send()
    assert (reply.status, second_upstream.requests) == (400, [])
    assert (
        reply.json()["error"]["message"]
        == "prompt is too long: Input is too long for requested model."
    )


def test_c14_an_arn_has_the_scope_rules_and_price_of_its_declared_model(on, upstream):
    upstream.script(*[json_reply(wire.message(model=ARN))] * 3)
    key = {"models": [wire.MODEL], "check": "reject"}
    gateway = on("bedrock", model_ids={wire.MODEL: ARN}, config={"key": key})
    assert [gateway.send(wire.request(model=name)).status for name in (ARN, wire.MODEL)] == [
        200,
        200,
    ]
    assert {each.target for each in upstream.requests} == {
        f"/model/{ARN.replace('/', '%2F')}/invoke"
    }
    assert gateway.send(wire.request(model=ARN, max_tokens=200_000)).status == 400
    assert [(line["usd"], line["estimated"]) for line in gateway.audit(2)[:2]] == [
        (0.000077, False)
    ] * 2
    assert on("bedrock").send(wire.request(model=ARN)).status == 200
    assert (gateway.audit()[0]["usd"] > 0.000077, gateway.audit()[0]["estimated"]) == (True, True)


def test_a_clouds_own_id_goes_as_it_is_and_only_there(on, second_upstream):
    gateway, id = (
        on("anthropic", "bedrock", config={"key": {"models": [wire.MODEL]}}),
        f"eu.anthropic.{wire.MODEL}",
    )
    assert gateway.send(wire.request(model=id)).headers["x-thinwire-model"] == wire.MODEL
    assert second_upstream.requests[0].target == f"/model/{id}/invoke"
    assert gateway.send(wire.request(model="us.anthropic.claude-opus-5")).status == 403


@pytest.mark.parametrize(
    ("platform", "settings", "fields"),
    [
        ("bedrock", {}, {"tools": [WEB_SEARCH]}),
        ("bedrock", {}, MARK),
        ("bedrock", {}, {"system": "x" * 21_000_000}),
        ("bedrock-mantle", {}, {"model": "claude-sonnet-4-6"}),
        (
            "vertex",
            {},
            {"messages": [user({"type": "image", "source": {"type": "url", "url": "https://a"}})]},
        ),
        ("vertex", {"region": "us-east5"}, {}),
        ("foundry", {}, {"fallbacks": [{"model": "claude-opus-5"}]}),
    ],
    ids=range(7),
)
def test_a_request_goes_only_to_an_upstream_that_can_serve_it(
    platform, settings, fields, on, upstream
):
    gateway = on(platform, "anthropic", **settings)
    assert (
        gateway.send(wire.request(**fields)).headers["x-thinwire-upstream"] == gateway.upstreams[1]
    )
    assert upstream.requests == []
    assert (
        gateway.send(wire.request(model="claude-haiku-4-5")).headers["x-thinwire-upstream"]
        == gateway.upstreams[0]
    )


def test_a_caller_cannot_leave_the_profile_that_was_chosen(on, upstream):
    gateway, ids = on("bedrock", inference_profile="eu"), (f"global.anthropic.{wire.MODEL}", ARN)
    assert [gateway.send(wire.request(model=id)).status for id in ids] == [404, 404]
    assert gateway.send(wire.request(model=f"eu.anthropic.{wire.MODEL}")).status == 200
    assert len(upstream.requests) == 1


def test_what_no_upstream_can_serve_is_refused_with_each_reason(on, upstream):
    gateway = on("bedrock", "bedrock-mantle", config={"key": {"batches": True}})
    refusal = gateway.send(wire.request(model="claude-opus-4-6", tools=[WEB_SEARCH]))
    assert (refusal.status, refusal.json()["error"]["message"]) == (
        400,
        "No upstream of this gateway can serve this request: "
        f"{gateway.upstreams[0]} (Bedrock) does not have web search; "
        f"{gateway.upstreams[1]} (Bedrock's Messages endpoint) does not have claude-opus-4-6.",
    )
    assert b"does not have batches" in gateway.get("/v1/messages/batches").data
    assert (gateway.send(b"{").status, gateway.send({"model": 1}).status, upstream.requests) == (
        400,
        400,
        [],
    )


@pytest.mark.parametrize(
    "refusal",
    [
        error_reply(401, "authentication_error"),
        clouds.aws_error(403, "ExpiredTokenException", "The token has expired."),
        clouds.aws_error(403, "AccessDeniedException", "You don't have access to the model."),
        clouds.aws_error(404, "ResourceNotFoundException", "It has reached the end of its life."),
        clouds.aws_error(400, "ValidationException", "The provided model identifier is invalid."),
    ],
)
def test_what_is_wrong_with_one_account_fails_over_and_hides_no_better_error(
    refusal, on, upstream, second_upstream
):
    upstream.script(refusal, error_reply(529, "overloaded_error"))
    gateway = on("bedrock", "anthropic", api_key_env="UPSTREAM_KEY")
    assert gateway.send().status == 200
    second_upstream.script(error_reply(404, "not_found_error"))
    assert gateway.send().status == 529


@pytest.mark.parametrize(
    ("platform", "settings", "model", "multiple"),
    [
        ("bedrock", {}, wire.MODEL, 1.1),
        ("bedrock", {"price_multiple": 0.9}, wire.MODEL, 0.99),
        ("bedrock", {"model_ids": {wire.MODEL: f"global.anthropic.{wire.MODEL}"}}, wire.MODEL, 1),
        ("bedrock", {}, "claude-sonnet-4-20250514", 1.5),
        ("vertex", {}, wire.MODEL, 1),
        ("vertex", {"region": "eu"}, wire.MODEL, 1.1),
        ("anthropic", {"price_multiple": 0.5}, wire.MODEL, 0.5),
    ],
)
def test_the_price_follows_the_route(platform, settings, model, multiple, on, upstream):
    upstream.script(json_reply(wire.message(model=model)))
    gateway = on(platform, **settings)
    gateway.send(wire.request(model=model))
    assert gateway.audit()[0]["usd"] == pytest.approx(0.00007 * multiple, abs=1e-12)


def test_usage_by_upstream_books_each_attempt_where_it_is_billed(on, upstream):
    gateway = on("bedrock", "anthropic", config={"timeouts": {"first_byte_s": 0.5}})
    gateway.send()
    upstream.script(Reply([], before_headers=[HANG]))
    gateway.send()
    report = json.loads(
        run("usage", "--config", gateway.config, "--by", "upstream", "--json").stdout
    )
    cloud, first_party = (
        next(r for r in report if r["upstream"] == name) for name in gateway.upstreams
    )
    assert (cloud["requests"], first_party["requests"], first_party["usd"]) == (1, 1, 0.00007)
    assert cloud["usd"] > 0.000077
    assert (cloud["estimated_requests"], first_party["estimated_requests"]) == (1, 0)
    assert cloud["usd"] + first_party["usd"] == pytest.approx(gateway.usage()["usd"])
