"""What the console says, read as text. test_console_in_a_browser.py drives it."""

import csv
import io
import re
import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.support import wire
from tests.support.commands import eventually, free_port
from tests.support.gateway import HTTP, sha256
from tests.support.history import spend_at
from tests.support.money import costing
from tests.support.upstream import DROP, HANG, Reply, error_reply, stream_reply

PAGES = """overview spend savings keys teams requests refusals findings misses rehearsal
    upstreams""".split()  # noqa: SIM905
FAILURES = {
    "401": (error_reply(401, "authentication_error"), "It answered 401 authentication_error"),
    "529": (error_reply(529, "overloaded_error", "Overloaded"), "529 overloaded_error"),
    "402": (error_reply(402, "billing_error"), "It answered 402"),
    "no credit": (
        error_reply(400, "invalid_request_error", "Your credit balance is too low"),
        "credit balance is too low",
    ),
    "cut streams": (stream_reply(wire.start(), wire.open_text(), DROP), "stream"),
    "stream errors": (stream_reply(wire.start(), wire.error()), "Its stream ended with"),
}


@pytest.mark.parametrize("failure", FAILURES)
def test_an_upstream_that_fails_is_an_alarm_until_it_serves(gateway, upstream, failure):
    reply, words = FAILURES[failure]
    upstream.default = lambda _: reply
    (name,) = gateway.configure(upstream.url).upstreams
    for _ in range(3):
        gateway.send(wire.request(stream=True))
    assert words in gateway.shows(f"Alarm: Upstream {name} is failing")
    assert f"{name} failing" in gateway.console("upstreams")

    upstream.default = lambda _: costing(1)
    eventually(lambda: gateway.send().status == 200)
    assert "is failing" not in gateway.shows(f"Warning: Upstream {name} has errors")


def test_refusals_that_another_upstream_serves_are_failures(gateway, upstream, second_upstream):
    upstream.default = lambda _: error_reply(403, "permission_error")
    second_upstream.default = lambda _: costing(1)
    first, _ = gateway.configure(upstream.url, second_upstream.url).upstreams
    assert gateway.send().status == 200
    gateway.shows(f"Alarm: Upstream {first} is failing")
    assert gateway.shows("Served", "requests", failed_at=first).count(gateway.name) == 1


def test_an_upstream_that_hangs_or_serves_nothing_is_a_warning(gateway, upstream):
    upstream.default = lambda _: error_reply(404, "not_found_error")
    gateway.configure(upstream.url)
    for _ in range(3):
        gateway.send()
    gateway.shows("None of its last attempts was served. It answered 404")

    upstream.default = lambda _: Reply([], before_headers=[HANG])
    gateway.configure(upstream.url)
    callers = [gateway.raw_request(wire.request()) for _ in range(3)]
    eventually(lambda: len(upstream.requests) == 6)
    time.sleep(1)
    for caller in callers:
        caller.close()
    gateway.shows("None of its last attempts was served. The caller gave up")


def test_one_replica_that_fails_is_named(new_gateway, upstream, tmp_path):
    def reply(request):
        return (
            error_reply(401, "authentication_error")
            if "wrong" in str(request.headers)
            else costing(1)
        )

    upstream.default = reply
    broken, sound = (
        new_gateway(ledger=f"sqlite:///{tmp_path}/l.db", env=env).configure(upstream.url, name="k")
        for env in ({"UPSTREAM_KEY": "wrong"}, None)
    )
    for each in [broken] * 3 + [sound] * 70:
        each.send()
    sound.shows(f"process {broken.process.pid} all failed. It answered 401")


def test_a_dead_spare_is_an_alarm_and_a_callers_mistake_is_none(gateway, upstream, second_upstream):
    dead = f"http://127.0.0.1:{free_port()}"
    used, idle, spare = gateway.configure(upstream.url, second_upstream.url, dead).upstreams
    assert {gateway.send().status for _ in range(3)} == {400}
    gateway.shows(f"Alarm: Upstream {spare} is unreachable")
    shown = gateway.console("upstreams")
    assert f"{used} working" in shown and f"{idle} idle" in shown
    assert second_upstream.requests == []


def test_without_its_ledger_every_figure_is_unknown(new_gateway, upstream, redis_server):
    upstream.default = lambda _: costing(150_000)
    gateway = new_gateway(ledger=redis_server.url).configure(upstream.url)
    for page in PAGES:
        assert gateway.view(page).status == 200
    assert "Nothing is wrong" in gateway.console()
    gateway.send()
    gateway.shows("Cost today $1.50")
    redis_server.stop()
    assert "Cost today Unknown" in gateway.shows("The ledger is down")
    for page in [*PAGES, "key", "team", "request", "spend.csv"]:
        shown = gateway.console(page, name=gateway.name, id="req_1")
        assert "The ledger is down" in shown and "$" not in shown
    redis_server.start()
    gateway.shows("Cost today $1.50")


def test_a_keys_429s_are_explained_after_a_restart(new_gateway, upstream, ledger_url):
    teams = {"ads": {"usd_per_day": 2}}
    gateway = new_gateway(ledger=ledger_url).configure(
        upstream.url, key={"team": "ads"}, teams=teams
    )
    upstream.script(costing(120_000), stream_reply(wire.PING, HANG))
    gateway.send()
    with gateway.open_stream(wire.request(max_tokens=30_000, stream=True)):
        refused = [gateway.send(wire.request(max_tokens=100_000)) for _ in range(12)]
    assert {each.status for each in refused} == {429}
    gateway.stop()
    shown = gateway.start().console("key", name=gateway.name)
    for expected in (
        r"budget-limited",
        r"Too little was left of the daily budget of team ads \(usd_per_day\) 12 \d\d:\d\d:\d\d",
        r"Limit \$2.00: the daily budget",
        r"Used \$1.20 Held for others \$0.30",
        r"Hold needed \$1.00",
        r"Try again at \d+ \w+( \d+)?, 00:00:00 \(in ",
    ):
        assert re.search(expected, shown), expected
    assert f"{gateway.name} has been refused" in gateway.console()
    assert gateway.console("requests", reason="budget").count("Refused here, 429") == 12


def test_a_finding_has_its_key_severity_place_and_remedy(gateway, upstream):
    gateway.configure(upstream.url).send(wire.request(stop_sequence=["zebra"]))
    shown = gateway.shows("unknown-field", "findings", key=gateway.name)
    assert re.search(rf"{gateway.name} (error|warning) unknown-field at \S+ .*Remedy: \w", shown)
    assert "unknown-field" in gateway.shows(
        "400", "requests", key=gateway.name, rule="unknown-field"
    )


def test_keys_that_do_not_work_are_marked(new_gateway, upstream):
    upstream.default = lambda _: costing(200_000)
    settings = {
        "fine": {},
        "gone": {},
        "old": {"expires": datetime.now(UTC) - timedelta(1)},
        "off": {"disabled": True},
        "hasty": {"requests_per_minute": 1},
        "spent": {"usd_per_day": 1, "enforce": "soft"},
    }
    keys = {name: {"sha256": sha256(name), **each} for name, each in settings.items()}
    gateway = new_gateway().configure(upstream.url, keys=keys)
    for name in ("gone", "hasty", "hasty", "spent"):
        gateway.send(headers={"x-api-key": name})
    del keys["gone"]
    gateway.configure(upstream.url, keys=keys).send()
    shown = gateway.shows("hasty rate-limited 1 $2.00 $2.00 1 requests a minute", "keys")
    for row in ("fine active", "gone removed", "old expired", "off revoked", "spent over budget"):
        assert row in shown
    assert "fine active" not in gateway.console("keys", state="expired")


def test_spend_over_time_its_projection_and_its_csv(new_gateway, upstream, ledger_url):
    now, name = datetime.now(UTC), "=cmd|' /C calc'!A0"
    earlier = now.replace(day=1) - timedelta(40)
    teams = {"ads": {"usd_per_month": 31}, "search": {}}
    gateway = new_gateway(ledger=ledger_url).configure(upstream.url, teams=teams)
    spends = [(now, "a", "ads", 30), (now, name, "search", 2), (earlier, "a", "ads", 100)]
    spend_at(ledger_url, [(when.timestamp(), *rest) for when, *rest in spends])

    next_month = (now.replace(day=28) + timedelta(4)).date().replace(day=1)
    days_left = (next_month - now.date()).days - time.time() % 86_400 / 86_400
    projected = re.search(
        r"ads 1 15 0% \$30.00 \$([\d.]+) \S+ of \$31.00", gateway.console("spend")
    )
    assert float(projected[1]) == pytest.approx(30 + 30 * days_left, abs=0.02)
    assert "The monthly budget of team ads is 97% used" in gateway.console()
    assert "Cost $100.00" in gateway.console("spend", period=f"{earlier:%Y-%m-%d}")
    assert "Cost $130.00" in gateway.console("spend", period="year", key="a")

    spend_at(ledger_url, [(earlier.timestamp(), "a", "ads", 5)])  # as a batch that ends late does
    answer = gateway.view("spend.csv", period="year", by="team,key")
    rows = csv.DictReader(io.StringIO(answer.data.decode("utf-8-sig")))
    assert [(row["team"], row["key"], float(row["usd"])) for row in rows] == [
        ("ads", "a", 135),
        ("search", f"'{name}", 2),
    ]
    over_time = gateway.view("spend.csv", period="year", by="team", team="ads", over="time")
    assert over_time.data.decode().splitlines() == [
        "team,usd,period",
        f"ads,105.000000000,{earlier:%Y-%m}",
        f"ads,30.000000000,{now:%Y-%m}",
    ]
    assert answer.headers["content-disposition"].startswith("attachment")


def test_the_pace_is_that_of_seven_days_whichever_month_they_are_in(
    new_gateway, upstream, tmp_path
):
    """A `sitecustomize` moves the gateway's clock to 06:00 on the first of a month."""
    start, url = datetime(2026, 12, 1, 6, tzinfo=UTC).timestamp(), f"sqlite:///{tmp_path}/l.db"
    shift = f"import time\nnow = time.time\ntime.time = lambda: now() + {start - time.time()}"
    (tmp_path / "sitecustomize.py").write_text(shift)
    gateway = new_gateway(ledger=url, env={"PYTHONPATH": str(tmp_path)})
    gateway.configure(upstream.url, teams={"ads": {"usd_per_month": 2000}})
    spend_at(url, [(start - 86_400 * ago, "a", "ads", 100 if ago else 25) for ago in range(20)])
    shown = gateway.console()
    assert re.search(
        r"team ads will not last the month At this pace it reaches \$3,(099|100)", shown
    )
    assert "Cost this month $25.00" in shown and "Cost $25.00" in gateway.console("spend")


def test_a_large_report_says_how_old_it_is_and_catches_up(new_gateway, upstream, tmp_path):
    url = f"sqlite:///{tmp_path}/ledger.db"
    gateway = new_gateway(ledger=url).configure(upstream.url)
    spend_at(url, [(time.time(), f"a-key-with-a-long-name-{n}", "ads", 1) for n in range(1500)])
    gateway.shows("Cost $1,500.00", "spend")
    spend_at(url, [(time.time(), "late", "ads", 1)])
    assert "added up in the background" in gateway.console("spend")
    assert b",1501," in gateway.view("spend.csv", by="team").data
    gateway.shows("Cost $1,501.00", "spend")


@pytest.mark.parametrize(
    ("page", "query", "status", "words"),
    [
        ("spend", {"period": "2026-13"}, 400, "period takes a month such as"),
        ("spend", {"period": "9999-01"}, 400, "can't be in the future"),
        ("spend.csv", {"by": "colour"}, 400, "by takes team, key or model"),
        ("savings", {"month": "x"}, 400, "Earlier totals are not kept"),
        ("key", {"name": "nobody"}, 404, "no such key"),
        ("key", {}, 404, "no such key"),
        ("team", {"name": "\0\n"}, 404, "no such team"),
        ("request", {"id": "x" * 5000}, 404, "No record has that id"),
        ("keys", {"sort": "__class__", "at": "-1", "q": ""}, 200, "active"),
        ("keys", {"at": "²", "q": "%_[("}, 200, "Nothing matches"),
        ("requests", {"before": "\0", "key": "*\n"}, 200, "None is on record"),
    ],
)
def test_an_odd_view_gets_an_explanation(gateway, upstream, page, query, status, words):
    assert gateway.configure(upstream.url).view(page, **query).status == status
    assert words in gateway.console(page, **query)


@pytest.mark.parametrize("page", ["", "keys", "spend.csv", "request?id=x"])
def test_without_a_token_only_loopback_names_are_served(gateway, upstream, page):
    url = f"{gateway.configure(upstream.url).admin_url}/{page}"
    assert HTTP.request("GET", url, headers={"host": "127.0.0.1.example.com"}).status == 403
    policy = HTTP.request("GET", url).headers["content-security-policy"]
    assert "default-src 'none'" in policy and "script-src 'unsafe" not in policy
