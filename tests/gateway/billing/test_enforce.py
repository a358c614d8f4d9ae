"""`enforce`, raises, and what a caller is told of its budgets."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.support import wire
from tests.support.commands import eventually, run
from tests.support.money import budget, costing, held_for
from tests.support.upstream import HANG, stream_reply

HUGE = wire.request(max_tokens=128_000)


def said(response):
    assert response.status == 429
    return response.json()["error"]["message"]


def test_soft_admits_while_anything_is_left(gateway, upstream):
    upstream.default = lambda _: costing(6000)
    gateway.configure(upstream.url, key={"usd_per_day": 0.1, "enforce": "soft"})
    assert [gateway.send(HUGE).status for _ in range(2)] == [200, 200]
    refusal = gateway.send(HUGE)
    assert refusal.headers["x-should-retry"] == "false"
    assert re.fullmatch(
        r"Your daily budget \(usd_per_day of \$0.10\) is used up: \$0.12 is spent. "
        r"It resets in (\d+ h )?\d+ min, at \S+T00:00:00Z. A smaller max_tokens would not fit: .*",
        said(refusal),
    )


def test_soft_holds_bound_the_requests_in_flight(gateway, upstream):
    upstream.default = lambda _: stream_reply(wire.start(), HANG)
    key = {"usd_per_day": 0.015, "enforce": "soft"}
    gateway.configure(upstream.url, key=key, budgets={"wait_s": 0})
    with gateway.open_stream(HUGE), gateway.open_stream(HUGE):
        refusal = gateway.send(HUGE)
    assert (refusal.headers["x-should-retry"], len(upstream.requests)) == ("true", 2)
    assert "requests in flight hold $0.02" in said(refusal)


def test_warn_holds_and_refuses_nothing_but_its_rates(gateway, upstream):
    upstream.default = lambda _: costing(100_000)
    key = {"usd_per_day": 1, "requests_per_minute": 4, "enforce": "warn"}
    assert held_for(gateway.configure(upstream.url, key=key), upstream, HUGE) == 0
    assert [gateway.send(HUGE).status for _ in range(4)] == [200, 200, 200, 429]
    assert budget(gateway)["spent"] == pytest.approx(3, abs=0.001)


def test_each_scope_is_enforced_in_its_own_way(new_gateway, ledger_url, upstream):
    upstream.default = lambda _: stream_reply(wire.start(), HANG)
    gateway = new_gateway(ledger=ledger_url, budgets={"wait_s": 0})
    gateway.configure(
        upstream.url, key={"usd_per_day": 1, "enforce": "soft"}, total={"usd_per_day": 2}
    )
    with gateway.open_stream(HUGE):
        held = [budget(gateway, scope)["held"] for scope in ("key", "total")]
        assert held == pytest.approx([0.01, 1.28], abs=0.003)
        assert "the gateway's total" in said(gateway.send(HUGE))
    eventually(lambda: budget(gateway, "total")["held"] == 0)
    gateway.configure(
        upstream.url, key={"usd_per_day": 2}, total={"usd_per_day": 1, "enforce": "soft"}
    )
    with gateway.open_stream(HUGE):
        held = [budget(gateway, scope)["held"] for scope in ("key", "total")]
        assert held == pytest.approx([1.28, 0.01], abs=0.003)


@pytest.mark.parametrize(
    "limits",
    [{"usd_per_day": 1}, {"tokens_per_day": 9000}, {"usd_per_month": 1, "usd_per_day": 0.5}],
)
def test_the_max_tokens_that_a_429_names_is_the_largest_that_fits(gateway, upstream, limits):
    upstream.default = lambda _: costing(0)
    gateway.configure(upstream.url, key=limits)
    message = said(gateway.send(HUGE, headers={"user-agent": "claude-cli/2.1"}))
    fits = int(re.search(r"max_tokens of (\d+) or less would fit", message)[1])
    assert "CLAUDE_CODE_MAX_OUTPUT_TOKENS" in message
    statuses = [gateway.send(wire.request(max_tokens=n)).status for n in (fits + 2, fits)]
    assert statuses == [429, 200]


def test_a_caller_sees_its_own_limits(gateway, upstream):
    upstream.script(costing(25_000))
    key = {"models": [wire.MODEL], "usd_per_day": 10, "requests_per_minute": 9, "enforce": "soft"}
    gateway.configure(upstream.url, key=key).send()
    reset = f"{datetime.now(UTC) + timedelta(1):%Y-%m-%d}T00:00:00Z"
    day = {"scope": "key", "name": "usd_per_day", "limit": 10, "spent": 0.25, "held": 0}
    expected = {
        "key": gateway.name,
        "team": None,
        "models": [wire.MODEL],
        "expires": None,
        "budgets": [day | {"resets_at": reset, "raised": 0, "enforce": "soft"}],
        "rates": [{"scope": "key", "name": "requests_per_minute", "limit": 9}],
    }
    env = {"ANTHROPIC_BASE_URL": gateway.url, "ANTHROPIC_AUTH_TOKEN": gateway.secret}
    env["ANTHROPIC_API_KEY"] = "a personal key"
    assert json.loads(run("whoami", "--json", env=env).stdout) == expected
    assert gateway.get("/thinwire/me", headers={"x-api-key": "wrong"}).status == 401
    assert len(upstream.requests) == 1


def test_a_raise_is_spent_like_the_budget_and_leaves_the_config_alone(gateway, upstream):
    upstream.default = lambda _: costing(100_000)
    gateway.configure(upstream.url, key={"usd_per_day": 1, "usd_per_month": 1, "enforce": "soft"})
    assert [gateway.send().status for _ in range(2)] == [200, 429]
    config, command = (
        gateway.config.read_text(),
        ("keys", "raise", gateway.name, "-c", gateway.config),
    )
    assert "usd_per_day is $1.50" in run(*command, "--usd", "0.5").stdout
    assert gateway.send().status == 200
    assert "usd_per_month of $1.50" in said(gateway.send())
    assert gateway.metric("thinwire_budget_limit", key=gateway.name) == 3
    run(*command, "--undo")
    assert (budget(gateway)["limit"], gateway.config.read_text()) == (1, config)


@pytest.mark.parametrize(
    ("model", "usd", "is_estimate"),
    [("claude-opus-5-6", 0.00014, False), ("claude-opus-5-9", 0.00014, True)],
)
def test_a_new_model_is_served_on_ten_dollars_at_its_familys_price(
    gateway, upstream, model, usd, is_estimate
):
    upstream.script(stream_reply(wire.start(model), wire.finish()))
    gateway.configure(upstream.url, key={"usd_per_day": 10})
    before = gateway.metric("thinwire_unpriced_requests_total")
    assert gateway.send(HUGE | {"model": model}).status == 200
    (line,) = gateway.audit()
    assert (line["usd"], line["estimated"]) == (usd, is_estimate)
    told = (
        f"{model} has no price, so it pays the price of claude-opus-5-6" in gateway.log.read_text(),
        gateway.metric("thinwire_unpriced_requests_total") > before,
        model in gateway.console().partition("No price is known")[2].partition("That spend")[0],
    )
    assert told == (is_estimate,) * 3


def test_the_apis_own_fallback_is_held_as_the_dearest_current_model(gateway, upstream):
    gateway.configure(upstream.url, key={"usd_per_day": 10})
    held = held_for(gateway, upstream, HUGE | {"fallbacks": "default"})
    assert held == pytest.approx(0.128 * (10 + 50), abs=0.02)
