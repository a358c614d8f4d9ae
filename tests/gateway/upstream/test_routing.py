"""Aliases, and where a conversation goes."""

import json
import re
from collections import Counter

import anthropic
import pytest

from tests.support import clouds, wire
from tests.support.conversations import MARK, assistant, chat, text, thought, user
from tests.support.upstream import DROP, Reply, error_reply, json_reply, stream_reply
from thinwire.gateway.config.errors import ConfigError
from thinwire.gateway.config.file import parse_config

OPUS, SONNET, NEWER, HAIKU = (
    "claude-opus-5-5",
    wire.MODEL,
    "claude-opus-5-6",
    "claude-haiku-4-5-20251001",
)
OVERLOADED = error_reply(529, "overloaded_error")


@pytest.fixture(autouse=True)
def answers(upstream, second_upstream):
    upstream.default = second_upstream.default = clouds.answering


@pytest.fixture
def aliased(gateway, upstream):
    def aliased(*models, canary=None, **settings):
        alias = {"models": list(models)} | ({"canary": canary} if canary else {})
        return gateway.configure(upstream.url, aliases={"coding": alias}, **settings)

    return aliased


def turn(topic, number=1, *blocks, **fields):
    """The cache marker moves as the conversation grows, so the first message changes its form."""
    later = [assistant(*blocks, text("Yes")), user("More")] * (number - 1)
    first = user(f"About {topic}") if later else user(text(f"About {topic}", **MARK))
    return chat(first, *later, **fields)


def models_sent(upstream):
    return [each.json["model"] for each in upstream.requests]


def where(gateway, request, header="upstream", **headers):
    return gateway.send(request, headers=headers).headers[f"x-thinwire-{header}"]


def overload(upstream, model):
    upstream.default = lambda r: OVERLOADED if r.json["model"] == model else clouds.answering(r)


def test_an_alias_changes_only_the_model_and_says_so(aliased, upstream):
    body = b' { "max_tokens":9 ,\n"model" : "coding", "system":"coding" }\n'
    gateway = aliased(OPUS, SONNET)
    headers = gateway.send(body).headers
    assert upstream.requests[0].body == body.replace(b'"coding",', f'"{OPUS}",'.encode())
    assert (headers["x-thinwire-model"], headers["x-thinwire-changes"]) == (
        OPUS,
        f"model:coding>{OPUS}",
    )
    line = gateway.audit()[0]
    assert (line["asked_for"], line["model"], line["usd"]) == (
        "coding",
        OPUS,
        0.00014,
    )
    assert where(aliased(SONNET), wire.request(model="coding"), "model") == SONNET


def test_a_repeated_model_member_cannot_hide_the_real_one(aliased, upstream):
    aliased(SONNET).send(
        b'{"model":"claude-fable-5","max_tokens":9,"model":"coding","messages":[]}'
    )
    assert (
        upstream.requests[0].body == f'{{"model":"{SONNET}","max_tokens":9,"messages":[]}}'.encode()
    )


def test_scopes_and_checks_use_the_real_model(aliased, upstream):
    refusal = aliased(OPUS, key={"models": ["coding"]}).send(wire.request(model="coding"))
    assert (refusal.status, f"{OPUS}, which coding stands for" in refusal.data.decode()) == (
        403,
        True,
    )
    gateway = aliased(HAIKU, key={"check": "reject"})
    assert gateway.send(wire.request(model="coding", max_tokens=100_000)).status == 400
    overload(upstream, SONNET)
    canary = {"model": NEWER, "percent": 100}
    gateway = aliased(OPUS, SONNET, HAIKU, canary=canary, key={"models": [SONNET]})
    assert (gateway.send(wire.request(model="coding")).status, models_sent(upstream)) == (
        529,
        [SONNET],
    )


def test_the_hold_covers_the_dearest_way(aliased, upstream):
    def hold(*models, **settings):
        gateway = aliased(*models, key={"usd_per_day": 0.0001}, **settings)
        message = gateway.send(wire.request(model="coding")).json()["error"]["message"]
        return float(re.search(r"a hold of \$([\d.]+\d)", message)[1])

    upstreams = [clouds.upstream_on("anthropic", upstream, price_multiple=each) for each in (1, 2)]
    assert hold(SONNET, OPUS) == hold(OPUS) == hold(SONNET, upstreams=upstreams) > hold(SONNET)


@pytest.mark.parametrize(
    "fault",
    [OVERLOADED, error_reply(404, "not_found_error"), stream_reply(wire.start(OPUS), wire.error())],
)
def test_a_fault_before_content_falls_back_and_is_priced_there(fault, aliased, upstream):
    upstream.script(fault)
    gateway = aliased(OPUS, SONNET)
    reply = gateway.send(wire.request(model="coding", stream=True))
    assert (reply.data, reply.headers["x-thinwire-model"]) == (wire.text_stream("Hi"), SONNET)
    line = gateway.audit()[0]
    assert (line["model"], line["attempts"], line["usd"]) == (SONNET, 2, 0.00007)


def test_there_is_no_fallback_after_content_or_for_the_callers_own_fault(aliased, upstream):
    begun = stream_reply(wire.start(OPUS), wire.open_text(), wire.text("a"), wire.error())
    upstream.script(begun, error_reply(400, "invalid_request_error"))
    gateway = aliased(OPUS, SONNET)
    assert [gateway.send(wire.request(model="coding")).status for _ in range(2)] == [200, 400]
    assert models_sent(upstream) == [OPUS, OPUS]


@pytest.mark.parametrize("check", ["observe", "off"])
@pytest.mark.parametrize(
    "fields",
    [{"thinking": {"type": "adaptive"}}, {"system": "word " * 200_000}],
    ids=["thinking", "window"],
)
def test_a_fallback_that_would_refuse_the_request_is_passed_over(check, fields, aliased, upstream):
    overload(upstream, OPUS)
    assert (
        aliased(OPUS, HAIKU, SONNET, key={"check": check})
        .send(wire.request(model="coding", **fields))
        .status
        == 200
    )
    assert models_sent(upstream) == [OPUS, SONNET]


def test_a_fallbacks_own_refusal_does_not_hide_the_first_error(aliased, upstream):
    upstream.script(OVERLOADED, error_reply(400, "invalid_request_error"))
    reply = aliased(OPUS, SONNET).send(wire.request(model="coding"))
    assert (reply.status, reply.headers["x-thinwire-model"]) == (529, OPUS)


def test_signed_thinking_goes_only_to_a_model_that_reads_it(aliased, upstream):
    overload(upstream, OPUS)
    request = turn("a", 2, thought(), model="coding")
    assert aliased(OPUS, SONNET, "claude-opus-5").send(request).status == 529
    assert aliased(OPUS, SONNET, NEWER).send(request).status == 200
    assert models_sent(upstream) == [OPUS, OPUS, NEWER]


def test_an_overloaded_model_that_opens_the_breaker_does_not_stop_its_fallback(aliased, upstream):
    overload(upstream, OPUS)
    gateway = aliased(OPUS, SONNET, failover={"failures": 1})
    assert {gateway.send(wire.request(model="coding")).status for _ in range(4)} == {200}


@pytest.mark.parametrize("is_stream", [False, True])
def test_a_conversation_stays_with_the_model_that_signed_its_thinking(is_stream, aliased, upstream):
    signed = wire.frame(
        "content_block_delta", index=0, delta={"type": "signature_delta", "signature": "sonnets"}
    )
    streamed = stream_reply(wire.start(), wire.open_block("thinking"), signed, wire.finish())
    upstream.script(
        OVERLOADED,
        streamed if is_stream else json_reply(wire.message(content=[thought("sonnets")])),
    )
    gateway = aliased(OPUS, SONNET)
    ours, alike = turn("a", 2, thought("sonnets")), turn("a", 2, thought("opuss"))
    requests = [turn("a"), turn("a", 2), alike, ours, turn("b", 2), turn("a"), turn("a", 2), ours]
    models = [where(gateway, each | {"model": "coding"}, "model") for each in requests]
    assert models == [SONNET, SONNET, OPUS, SONNET, OPUS, OPUS, OPUS, SONNET]


def test_redacted_thinking_names_its_signer_too(aliased, upstream):
    hidden = {"type": "redacted_thinking", "data": "sonnets"}
    upstream.script(OVERLOADED, json_reply(wire.message(content=[hidden])))
    gateway = aliased(OPUS, SONNET)
    turns = turn("a", model="coding"), turn("a", 2, hidden, model="coding")
    assert [where(gateway, each, "model") for each in turns] == [SONNET, SONNET]


def test_a_turn_that_its_model_cannot_serve_does_not_take_its_thinking_elsewhere(aliased, upstream):
    gateway = aliased(
        "claude-opus-4-6", SONNET, upstreams=[clouds.upstream_on("bedrock", upstream)]
    )
    assert gateway.send(turn("a", 2, thought(), model="coding", **MARK)).status == 400
    assert where(gateway, turn("a", 2, model="coding", **MARK), "model") == SONNET


def test_a_thread_that_goes_on_under_a_clouds_id_is_held_as_what_is_sent(gateway, upstream):
    foundry = clouds.upstream_on("foundry", upstream, model_ids={"claude-fable-5": "big"})
    gateway.configure(upstreams=[foundry], key={"usd_per_day": 0.2})
    gateway.send(wire.request(model=HAIKU, thread={"type": "create"}))
    thread = {"type": "continue", "previous_message_id": "msg_1"}
    assert gateway.send(wire.request(model="big", max_tokens=20_000, thread=thread)).status == 429


def test_thinking_is_taken_to_be_from_the_first_model_that_an_upstream_has(aliased, upstream):
    gateway = aliased(
        "claude-fable-5-2", OPUS, upstreams=[clouds.upstream_on("bedrock-mantle", upstream)]
    )
    assert where(gateway, turn("a", 2, thought(), model="coding"), "model") == OPUS


def test_a_repaired_model_is_the_one_that_is_sent(aliased, upstream):
    key = {
        "check": "repair",
        "unsafe_repairs": True,
        "promote": ["retired-model"],
        "usd_per_day": 9,
    }
    gateway = aliased(OPUS, key=key)
    for model in ("claude-opus-4-1", "claude-\ud800", SONNET):
        assert gateway.send(wire.request(model=model)).status == 200
    assert models_sent(upstream) == [OPUS, "claude-\ufffd", SONNET]
    assert gateway.usage()["requests"] == 3


def test_model_ids_steer_no_first_party_name_and_widen_no_scope(gateway, upstream):
    upstreams = [
        clouds.upstream_on("foundry", upstream, name="big", model_ids={OPUS: "prod"}),
        clouds.upstream_on(
            "foundry", upstream, name="small", model_ids={HAIKU: "prod", SONNET: SONNET}
        ),
    ]
    gateway.configure(upstreams=upstreams, key={"models": [HAIKU, SONNET]})
    assert (where(gateway, wire.request()), gateway.send(wire.request(model="prod")).status) == (
        "big",
        403,
    )


def test_a_turn_that_is_tied_to_its_upstream_keeps_the_home(gateway, upstream, second_upstream):
    upstream.script(OVERLOADED)
    second_upstream.script(json_reply(wire.message(container={"id": "container_tied"})))
    gateway.configure(upstream.url, second_upstream.url)
    turns = turn("a"), turn("a", 2, container="container_tied"), turn("a", 3)
    assert {where(gateway, each) for each in turns} == {gateway.upstreams[1]}


def test_no_answer_is_told_before_a_refusal_and_the_audit_line_agrees(
    gateway, upstream, second_upstream
):
    refusal = error_reply(400, "invalid_request_error", "Your credit balance is too low.")
    dropped = Reply([], before_headers=[DROP])
    upstream.script(refusal, dropped)
    second_upstream.script(dropped, refusal)
    gateway.configure(upstream.url, second_upstream.url)
    assert [gateway.send().status for _ in range(2)] == [502, 502]
    assert [line["upstream"] for line in gateway.audit(2)] == gateway.upstreams[::-1]


def test_settings_that_are_probably_not_meant_are_logged(aliased, upstream):
    upstreams = tables(upstream, heavy={"weight": 9})
    gateway = aliased("claude-opus-55", upstreams=upstreams, key={"models": ["coding"]})
    gateway.send()
    warnings = (
        "weight of heavy does nothing",
        "Did you mean claude-opus-5",
        "has the alias coding",
    )
    assert all(each in gateway.log.read_text() for each in warnings)


def test_a_thread_keeps_its_model(aliased, upstream):
    beta = {"anthropic-beta": "message-threads-2026-08-12"}
    upstream.script(OVERLOADED)
    gateway = aliased(OPUS, SONNET)
    gateway.send(wire.request(model="coding", thread={"type": "create"}), headers=beta)
    later = wire.request(
        "More", model="coding", thread={"type": "continue", "previous_message_id": "msg_1"}
    )
    assert where(gateway, later, "model") == SONNET


def test_a_canary_takes_its_share_of_whole_conversations(aliased):
    gateway = aliased(OPUS, canary={"model": NEWER, "percent": 25}, name="canaried")
    seen = [
        {where(gateway, turn(topic, n, model="coding"), "model") for n in (1, 3)}
        for topic in range(120)
    ]
    assert {len(models) for models in seen} == {1}
    assert 18 <= seen.count({NEWER}) <= 42


def test_the_model_list_has_the_aliases_that_the_key_can_use(gateway, simulator):
    aliases = {"coding": {"models": [OPUS, SONNET]}, "best": {"models": [NEWER]}}
    gateway.configure(simulator.url, aliases=aliases, key={"models": [SONNET, HAIKU]})
    sdk = anthropic.Anthropic(base_url=gateway.url, api_key=gateway.secret)
    listed = list(sdk.models.list(limit=1))
    assert [model.id for model in listed] == ["coding", SONNET, HAIKU]
    assert (listed[0].display_name, listed[0].max_tokens) == ("coding (Claude Sonnet 5.5)", 128_000)
    assert sdk.models.retrieve("coding").id == SONNET
    assert sdk.messages.count_tokens(model="coding", messages=[user("Hi")]).input_tokens
    assert gateway.get("/v1/models?limit=0").status == 400


def test_the_entries_of_a_batch_may_name_an_alias(aliased, upstream):
    entries = [
        {"custom_id": name[:6], "params": wire.request(model=name)} for name in ("coding", SONNET)
    ]
    body = json.dumps({"requests": entries}, separators=(",", ":")).encode()
    upstream.script(json_reply({"id": "msgbatch_routed"}))
    assert (
        aliased(OPUS, key={"batches": True, "models": [OPUS, SONNET]})
        .send(body, "/v1/messages/batches")
        .status
        == 200
    )
    assert upstream.requests[0].body == body.replace(
        b'"model":"coding"', f'"model":"{OPUS}"'.encode()
    )


def tables(server, **places):
    return [
        clouds.upstream_on("anthropic", server, name=name, **each) for name, each in places.items()
    ]


def test_priority_and_weight_spread_conversations_the_same_way_on_every_replica(
    gateway, new_gateway, upstream
):
    places = {
        "spare": {"priority": 2},
        "big": {"priority": 1, "weight": 3},
        "small": {"priority": 1},
    }
    shared = {"name": "spread", "secret": "spread-secret"}
    gateway.configure(upstreams=tables(upstream, **places), **shared)
    other = new_gateway().configure(upstreams=tables(upstream, **places)[::-1], **shared)
    first = [where(gateway, turn(topic)) for topic in range(120)]
    assert [where(other, turn(topic, 2)) for topic in range(120)] == first
    assert (set(first), 75 <= first.count("big") <= 105) == ({"big", "small"}, True)

    session = {"x-claude-code-session-id": "one"}
    assert (
        len({where(each, turn(n), **session) for n in range(10) for each in (gateway, other)}) == 1
    )
    places |= {"new": {"priority": 1}, "drained": {"priority": 1, "weight": 0}}
    gateway.configure(upstreams=tables(upstream, **places), name="spread")
    moves = Counter((was, where(gateway, turn(topic, 2))) for topic, was in enumerate(first))
    assert {now for was, now in moves if now != was} == {"new"}


def test_a_conversation_that_failed_over_stays_there_on_other_replicas(
    new_gateway, upstream, second_upstream, ledger_url
):
    upstreams = [*tables(upstream, first={}), *tables(second_upstream, second={})]
    one, other = (
        new_gateway(ledger=ledger_url).configure(upstreams=upstreams, name="k", secret="s")
        for _ in "ab"
    )
    upstream.script(OVERLOADED)
    assert [where(each, turn("a", n)) for n, each in enumerate((one, other, one), 1)] == [
        "second"
    ] * 3
    assert where(other, turn("b", 2)) == "first"
    second_upstream.script(OVERLOADED)
    assert [where(each, turn("a", 4)) for each in (other, one)] == ["first", "first"]


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ('[aliases]\ncoding = "claude-opus-5"', "write [aliases.NAME]"),
        ("[aliases.coding]\nmodels = []", "aliases.coding.models"),
        ('[aliases.coding]\nmodels = ["claude-*"]', "exact ids"),
        ('[aliases.coding]\nmodel = ["m"]', "did you mean `models`"),
        ('[aliases.a]\nmodels = ["b"]\n[aliases.b]\nmodels = ["m"]', "names the alias b"),
        ('[aliases.a]\nmodels = ["m"]\ncanary = { model = "n", percent = 101 }', "canary.percent"),
        ('[[upstreams]]\nplatform = "aws"', "bedrock-mantle"),
        ('[[upstreams]]\nregion = "us-east-1"', "has no such setting"),
        ('[[upstreams]]\nplatform = "bedrock"\nregion = "us east"', "upstreams.0.region"),
        ('[[upstreams]]\nplatform = "vertex"\nauth = "caller"', "only at Anthropic"),
        ('[aliases.a]\nmodels = ["us.anthropic.claude-opus-5"]', "first party's id"),
        ('[[upstreams]]\nmodel_ids = { claude-opus-5 = "claude-sonnet-5" }', "another model"),
        ("[[upstreams]]\nweight = -1", "upstreams.0.weight"),
    ],
)
def test_a_mistake_in_the_routing_is_named(config, words, tmp_path):
    with pytest.raises(ConfigError) as caught:
        parse_config(config, tmp_path / "thinwire.toml")
    assert words in str(caught.value)
