"""What the first release stored opens whole. `format_1/write.py` says how the files were made."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support import wire
from tests.support.commands import run
from tests.support.gateway import sha256
from tests.support.redis import RedisServer
from thinwire.ledger import open_ledger
from thinwire.ledger.limits import Limits, caps_of, settlement_of
from thinwire.ledger.periods import periods_of
from thinwire.ledger.records import TOTAL, Balance, DailyCount, Hold, Spend

pytestmark = pytest.mark.anyio
FILES = Path(__file__).with_name("format_1")
KEYS = ("support-bot", "café team: 2")
# The open hold is a request of 117 bytes with a `max_tokens` of 100.
# If it lapses, its input is put at 30 tokens.
HELD = Balance(held_tokens=1158, held_nanousd=3_116_000)


@pytest.fixture(params=["sqlite", "redis"])
def stored(request, tmp_path):
    """A copy of the ledger, with the first release's reports of it, and a clock at that moment."""
    reports = json.loads((FILES / "reports.json").read_text())[request.param]
    found = SimpleNamespace(
        reports=reports, now=reports["time_s"], periods=periods_of(reports["time_s"])
    )
    if request.param == "sqlite":
        found.url = f"sqlite:///{shutil.copy(FILES / 'ledger.db', tmp_path)}"
        yield found
    else:
        shutil.copy(FILES / "dump.rdb", tmp_path)
        with RedisServer(tmp_path, "--appendonly", "no") as server:
            found.url = server.url
            yield found


@pytest.fixture
async def ledger(stored):
    opened = open_ledger(stored.url, clock=lambda: stored.now)
    yield opened
    await opened.close()


def spend_of(record):
    counts = {name: value for name, value in record.items() if name in Spend._fields}
    return Spend(**counts, nanousd=round(record["usd"] * 1e9))


def new_hold(tokens=1):
    return Hold("new", (KEYS[0], TOTAL), KEYS[0], "m", tokens, 0, 0, 0)


async def test_every_row_is_as_that_release_reported_it(stored, ledger):
    reported = stored.reports["by key, model and day"]
    expected = [(r["day"], r["key"], r["model"], spend_of(r), "", "", ()) for r in reported]
    assert len(expected) == 3
    assert await ledger.rows([stored.periods.day]) == expected
    (hourly,) = await ledger.rows([stored.periods.hour])
    assert hourly.spend == tuple(map(sum, zip(*(row[3] for row in expected), strict=True)))


async def test_every_balance_and_the_open_hold_are_there(stored, ledger):
    expected = {}
    for record in stored.reports["by key"]:
        spend, held = spend_of(record), HELD if record["held_usd"] else Balance()
        assert held.held_nanousd == round(record["held_usd"] * 1e9)
        expected[record["key"]] = held._replace(tokens=spend.tokens, nanousd=spend.nanousd)
    expected[TOTAL] = Balance(*map(sum, zip(*expected.values(), strict=True)))
    for _ in range(2):  # reading carries a balance over, and must do that only once
        for period in (stored.periods.day, stored.periods.month):
            assert await ledger.balances([*KEYS, TOTAL], period) == expected


async def test_old_spend_and_holds_count_against_a_budget_to_the_token(stored, ledger):
    spent = next(spend_of(r) for r in stored.reports["by key"] if r["key"] == KEYS[0]).tokens
    caps = caps_of(KEYS[0], Limits(tokens_per_day=spent + HELD.held_tokens + 10))
    shortfall = await ledger.reserve(new_hold(11), caps)
    assert (shortfall.used, shortfall.held) == (spent, HELD.held_tokens)
    held = await ledger.reserve(new_hold(10), caps)
    await ledger.settle(settlement_of(held, caps, wire.MODEL, Spend(1, 3)))
    balances = await ledger.balances(KEYS, stored.periods.month)
    assert balances[KEYS[0]].tokens == spent + 3
    rows = await ledger.rows([stored.periods.day])
    assert (len(rows), sum(row.spend.tokens for row in rows if row.key == KEYS[0])) == (
        3,
        spent + 3,
    )


async def test_it_takes_counts(stored, ledger):
    count = DailyCount("topic", stored.periods.day, "name", 1, 2)
    await ledger.add_counts("writer", 1, [count])
    assert await ledger.counts("topic", stored.periods.day) == [count]


async def test_a_rate_limit_is_still_used_up(ledger):
    shortfall = await ledger.reserve(new_hold(), caps_of(KEYS[0], Limits(requests_per_minute=5)))
    assert (shortfall.cap.name, shortfall.used) == ("requests_per_minute", 5)


async def test_the_open_hold_lapses_once(stored, ledger):
    before = (await ledger.balances([TOTAL], stored.periods.month))[TOTAL]
    assert await ledger.maintain() == 0
    stored.now += 601
    assert (await ledger.maintain(), await ledger.maintain()) == (1, 0)
    after = (await ledger.balances([TOTAL], stored.periods.month))[TOTAL]
    assert after == Balance(before.tokens + 30, before.nanousd + 60_000)
    rows = await ledger.rows([stored.periods.day])
    assert sum(row.spend.nanousd for row in rows) == after.nanousd


async def test_the_usage_command_reports_what_that_release_did(stored, ledger, tmp_path):
    stored.now += 601
    await ledger.maintain()  # or the real clock would decide whether the open hold has lapsed
    config = tmp_path / "thinwire.toml"
    config.write_text(f'ledger = "{stored.url}"\n[keys.support-bot]\nsha256 = "{sha256("s")}"')
    options = ("--json", "--by", "key,model,day", "--month", stored.periods.month)
    found = json.loads(run("usage", "--config", config, *options).stdout)
    lapse = Spend(requests=1, input_tokens=30, nanousd=60_000, estimated_requests=1)
    expected = [
        spend_of(r).plus(lapse if (r["key"], r["model"]) == (KEYS[0], wire.MODEL) else Spend())
        for r in stored.reports["by key, model and day"]
    ]
    assert list(map(spend_of, found)) == expected


@pytest.mark.parametrize(("is_gateway", "version"), [(True, 2), (False, 1)])
async def test_a_gateway_upgrades_a_file_and_a_report_does_not(tmp_path, is_gateway, version):
    path = shutil.copy(FILES / "ledger.db", tmp_path)
    await open_ledger(f"sqlite:///{path}", create=is_gateway).close()
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (version,)


async def test_the_console_shows_its_spend(stored, new_gateway, upstream):
    gateway = new_gateway(ledger=stored.url).configure(upstream.url)
    (reported,) = (r for r in stored.reports["by key"] if r["key"] == KEYS[1])
    shown = gateway.console("spend", period=stored.periods.month, by="key")
    assert f"{KEYS[1]} {reported['requests']} {spend_of(reported).tokens:,}" in shown
    gateway.send()
    gateway.shows(gateway.name, "requests")
