"""Teams: pooled limits, a model scope, and a chargeback."""

import csv
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import wire
from tests.support.commands import eventually, run
from tests.support.gateway import sha256
from tests.support.money import costing, usage_by
from tests.support.upstream import json_reply

DIME = wire.request(max_tokens=10_000)


def test_200_parallel_calls_by_20_members_never_pass_the_teams_hard_budget(company, issuer):
    def reply(_):
        (answer := costing(10_000)).before_headers = [0.05]
        return answer

    company.upstream.default, company.upstream.requests = reply, []
    grant = {"claims": {"sub": "repo:acme/*"}, "team": "pool", "usd_per_day": 1, "enforce": "soft"}
    keys = {f"member-{n}": {"sha256": sha256(f"m{n}"), "team": "pool"} for n in range(10)}
    settings = {"teams": {"pool": {"usd_per_day": 3.05}}, "issuers": [issuer.table(grant)]}
    for replica in company.replicas:
        replica.configure(company.upstream.url, keys=keys, **settings)
    members = [f"m{n}" for n in range(10)] + [issuer.token(sub=f"repo:acme/{n}") for n in range(10)]
    with ThreadPoolExecutor(200) as pool:
        answers = list(
            pool.map(lambda n: company.replicas[n % 2].send_as(members[n // 10], DIME), range(200))
        )
    refused = [answer for answer in answers if answer.status != 200]
    assert len(company.upstream.requests) == 200 - len(refused) == 30
    assert all(b"the team pool's daily budget" in answer.data for answer in refused)
    (pooled,) = company.first.me("m0").json()["budgets"]
    assert (pooled["scope"], pooled["spent"], pooled["held"]) == ("team", 3, 0)
    rows = company.second.admin("GET", "/usage?by=team,key").json()
    assert sum(row["usd"] for row in rows if row["team"] == "pool") == pytest.approx(3)


@pytest.mark.parametrize(
    ("scope", "limit", "words"),
    [
        ("key", {"usd_per_day": 0.15}, "Your daily budget"),
        ("team", {"tokens_per_month": 15_000}, "the team {}'s monthly budget"),
        ("team", {"requests_per_minute": 1}, "the team {}'s requests_per_minute"),
        ("total", {"usd_per_day": 0.15}, "the gateway's total daily budget"),
    ],
)
def test_a_refusal_names_the_scope_that_ran_out_and_holds_nothing(
    gateway, upstream, scope, limit, words
):
    upstream.default, team = lambda _: costing(10_000), f"t{time.time_ns()}"
    limits = {name: {"usd_per_month": 10**6} for name in ("key", "team", "total")}
    limits[scope] |= limit
    key = limits["key"] | {"team": team}
    gateway.configure(upstream.url, key=key, teams={team: limits["team"]}, total=limits["total"])
    gateway.send(DIME)
    assert words.format(team) in gateway.send(DIME).json()["error"]["message"]
    own = gateway.get("/thinwire/me").json()
    assert (own["team"], {b["held"] for b in own["budgets"] if b["scope"] != "total"}) == (
        team,
        {0},
    )


def test_a_model_must_be_both_the_keys_and_the_teams(gateway, upstream):
    upstream.default = lambda _: json_reply(wire.message())
    key = {"team": "t", "models": [wire.MODEL, "claude-opus-5-5", "claude-haiku-*"]}
    gateway.configure(
        upstream.url, key=key, teams={"t": {"models": ["claude-sonnet-*", "claude-haiku-4-5"]}}
    )
    models = (wire.MODEL, "claude-haiku-4-5", "claude-opus-5-5", "claude-sonnet-4-6")
    assert [gateway.send(wire.request(model=m)).status for m in models] == [200, 200, 403, 403]
    assert gateway.get("/thinwire/me").json()["models"] == [wire.MODEL, "claude-haiku-4-5"]


def test_spend_stays_with_the_team_and_the_labels_of_its_time(new_gateway, ledger_url, upstream):
    upstream.default, gateway = lambda _: costing(100_000), new_gateway(ledger=ledger_url)
    for team, teams in (
        (None, {}),
        ("old", {"old": {"labels": {"cost_center": "=1+1"}}}),
        ("new", {"new": {}}),
        ("new", {"new": {"labels": {"cost_center": "4711"}}}),
    ):
        gateway.configure(
            upstream.url, name="mover", key={"team": team} if team else {}, teams=teams
        )
        gateway.send()
    assert [(row["key"], row["usd"]) for row in usage_by(gateway, "key")] == [("mover", 4)]
    report = csv.DictReader(usage_by(gateway, "team,label:cost_center", "--csv").splitlines())
    month = time.strftime("%Y-%m", time.gmtime())
    assert [(r["month"], r["team"], r["label:cost_center"], float(r["usd"])) for r in report] == [
        (month, "(none)", "(none)", 1),
        (month, "new", "4711", 2),
        (month, "old", "'=1+1", 1),
    ]
    misspelt = run("usage", "-c", gateway.config, "--by", "label:costcenter")
    assert (misspelt.returncode, "They have: cost_center" in misspelt.stderr) == (2, True)
    assert gateway.metric("thinwire_team_cost_usd_total", team="new") == 2


def test_teams_and_people_get_alerts_and_raises(new_gateway, issuer, upstream, second_upstream):
    upstream.default, second_upstream.default = lambda _: costing(100_000), lambda _: json_reply({})
    limits = {"usd_per_day": 1, "enforce": "soft"}
    grant = {"claims": {"sub": "alice"}, "team": "t", **limits}
    gateway = new_gateway(env={"HOOK": second_upstream.url}).configure(
        upstream.url,
        teams={"t": limits},
        issuers=[issuer.table(grant)],
        alerts={"webhook_env": "HOOK", "at_percent": [100]},
    )
    token = issuer.token(sub="alice")
    assert [gateway.send_as(token).status for _ in "ab"] == [200, 429]
    eventually(lambda: len(second_upstream.requests) == 2)
    alerts = {(each.json["key"], each.json["team"]) for each in second_upstream.requests}
    assert alerts == {("ci:alice", None), (None, "t")}
    for name, status in (("ci:alice", 429), ("team:t", 200)):
        assert "is $2.00" in run("keys", "raise", name, "--usd", 1, "-c", gateway.config).stdout
        assert gateway.send_as(token).status == status
    assert gateway.metric("thinwire_budget_used", key="team:t") == 2
    gateway.configure(
        upstream.url, teams={"t": {}}, issuers=[issuer.table(grant | {"usd_per_day": 50})]
    )
    assert "is $50.00" in run("keys", "raise", "ci:alice", "--undo", "-c", gateway.config).stdout


def test_what_callers_say_of_themselves_is_written_down_and_decides_nothing(gateway, upstream):
    upstream.default = lambda _: json_reply(wire.message())
    gateway.configure(upstream.url, key={"team": "t"}, teams={"t": {}})
    said = {"x-claude-code-session-id": "s1", "x-claude-code-agent-id": "other-key"}
    gateway.send(headers=said | {"x-thinwire-tag": f'"{gateway.secret}' + "x" * 999})
    (line,) = gateway.audit()
    assert (line["team"], line["session_id"], line["agent_id"]) == ("t", "s1", "other-key")
    assert (line["key"], line["tag"]) == (gateway.name, '"********'.ljust(256, "x"))
    assert "x-thinwire-tag" not in upstream.requests[0].headers
