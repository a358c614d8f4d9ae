"""One suite, for both ledgers."""

import asyncio
import sqlite3
from datetime import datetime
from pathlib import Path

import pytest

from tests.support.commands import eventually, free_port
from tests.support.redis import RedisServer
from thinwire.ledger import LedgerError, open_ledger
from thinwire.ledger.base import caps_of, settlement_of
from thinwire.ledger.records import TOTAL, Hold, Limits, Meter, Spend, periods_of

pytestmark = pytest.mark.anyio
CAPS = caps_of("a key", Limits(tokens_per_day=1000, usd_per_month=1))
SPEND = Spend(1, 10, 20, 30, 40, 500)


class Clock:
    now = datetime.fromisoformat("2027-02-28T23:59:00Z").timestamp()

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
async def ledger(ledger_url, clock):
    opened = open_ledger(ledger_url, lease_s=30, clock=clock)
    yield opened
    await opened.close()


def hold(name="h", tokens=200, nanousd=1000):
    return Hold(name, "a key", "m", tokens, nanousd, 7, 70)


async def meter(ledger, period="2027-02", scope="a key"):
    return (await ledger.meters([scope], period))[scope]


async def test_a_hold_is_apart_from_spend_and_settles_once(ledger):
    held = hold()
    for _ in range(2):
        assert await ledger.reserve(held, CAPS) is None
    assert await meter(ledger) == Meter(0, 0, 200, 1000)
    for _ in range(2):
        await ledger.settle(settlement_of(held, CAPS, "m2", SPEND))
    assert await meter(ledger) == await meter(ledger, "2027-02-28", TOTAL) == Meter(100, 500)
    assert await ledger.rows(["2027-02-28", "2027-02-28T23"]) == [
        ("2027-02-28", "a key", "m2", SPEND),
        ("2027-02-28T23", TOTAL, TOTAL, SPEND),
    ]


async def test_a_race_gets_exactly_the_room_there_is(ledger):
    refusals = await asyncio.gather(*(ledger.reserve(hold(str(n)), CAPS) for n in range(100)))
    assert refusals.count(None) == 5
    assert all(refusal.is_crowded for refusal in refusals if refusal)


async def test_an_exhausted_budget_gives_its_reset(ledger):
    refusal = await ledger.reserve(hold(nanousd=10**9 + 1), CAPS)
    assert (refusal.is_exhausted, refusal.retry_after_s) == (True, 60)
    assert await meter(ledger) == Meter()


async def test_a_request_is_charged_to_the_period_in_which_it_began(ledger, clock):
    held = hold(tokens=1000)
    await ledger.reserve(held, CAPS)
    clock.now += 61
    assert await ledger.reserve(hold("next", tokens=1000), CAPS) is None
    await ledger.settle(settlement_of(held, CAPS, "m", SPEND))
    assert (await meter(ledger), (await meter(ledger, "2027-03")).tokens) == (Meter(100, 500), 0)


async def test_the_calendar_is_right_for_years(ledger, clock):
    for number in range(300):
        clock.now += 86_400 * (1 if number < 5 or number > 60 else 6.1)
        await ledger.reserve(hold(str(number)), ())
        assert (await meter(ledger, periods_of(clock.now).day)).held_tokens == 200


async def test_a_dead_hold_lapses_and_a_late_settlement_replaces_it(ledger, clock):
    dead, alive = hold("dead"), hold("alive")
    for each in (dead, alive):
        await ledger.reserve(each, CAPS)
    clock.now += 31
    assert (await ledger.maintain(["alive"]), await ledger.maintain()) == (1, 0)
    assert await meter(ledger) == Meter(7, 70, 200, 1000)
    await ledger.settle(settlement_of(dead, CAPS, "m", SPEND))
    assert await meter(ledger) == Meter(100, 500, 200, 1000)
    assert [row.spend for row in await ledger.rows(["2027-02-28"])] == [SPEND]


async def test_a_hold_that_arrives_after_it_was_given_up_is_not_taken(ledger, clock):
    late = hold()
    late.started_s = clock.now
    await ledger.settle(settlement_of(late, CAPS, "m", Spend()))
    await ledger.reserve(late, CAPS)
    assert (await meter(ledger), await ledger.rows(["2027-02-28"])) == (Meter(), [])


async def test_a_rate_refills_and_a_refusal_takes_nothing(ledger, clock):
    caps = caps_of("a key", Limits(requests_per_minute=2))
    outcomes = [await ledger.reserve(hold(str(n)), caps) for n in range(5)]
    assert [outcome and outcome.retry_after_s for outcome in outcomes] == [None, None, 30, 30, 30]
    clock.now += 30
    assert await ledger.reserve(hold("later"), caps) is None


async def test_large_sums_stay_exact(ledger):
    for number in range(3):
        held = hold(str(number), nanousd=999_999_999_999_999)
        await ledger.reserve(held, ())
        await ledger.settle(settlement_of(held, (), "m", Spend(1, nanousd=1_000_000_000_000_001)))
    assert await meter(ledger) == Meter(0, 3_000_000_000_000_003)


async def test_a_locked_file_does_not_stall_the_loop(tmp_path):
    ledger = open_ledger("sqlite:///ledger.db", folder=tmp_path)
    other = sqlite3.connect(tmp_path / "ledger.db", isolation_level=None)
    other.execute("BEGIN IMMEDIATE")
    waiting = asyncio.ensure_future(ledger.reserve(hold(), CAPS))
    await asyncio.sleep(0.05)
    assert not waiting.done()
    other.execute("COMMIT")
    assert await waiting is None
    await ledger.close()


async def test_the_first_format_opens_whole(tmp_path):
    with sqlite3.connect(tmp_path / "old.db") as old:
        old.executescript(Path(__file__).with_name("format_1.sql").read_text())
    ledger = open_ledger("sqlite:///old.db", folder=tmp_path)
    assert await ledger.maintain() == 1
    assert await meter(ledger, "2026-12") == Meter(107, 570)
    await ledger.close()


@pytest.mark.parametrize(
    ("script", "words"),
    [("CREATE TABLE theirs (x)", "another program"), ("PRAGMA user_version = 2", "newer")],
)
async def test_a_file_that_is_not_ours_is_left_alone(tmp_path, script, words):
    if words == "newer":
        await open_ledger("sqlite:///x.db", folder=tmp_path).close()
    sqlite3.connect(tmp_path / "x.db").executescript(script)
    with pytest.raises(LedgerError, match=words):
        open_ledger("sqlite:///x.db", folder=tmp_path)


async def test_redis_cluster_and_its_clock(tmp_path):
    options = ("--cluster-enabled", "yes", "--cluster-announce-ip", "127.0.0.1")
    with RedisServer(tmp_path, *options, "--cluster-port", str(free_port())) as server:
        server.client.execute_command("CLUSTER ADDSLOTSRANGE", 0, 16_383)
        eventually(lambda: "ok" in str(server.client.execute_command("CLUSTER INFO"))[:25])
        ledger, held = open_ledger(server.url.replace("redis", "redis+cluster")), hold()
        await ledger.reserve(held, CAPS)
        await ledger.settle(settlement_of(held, CAPS, "m", SPEND))
        assert abs(held.started_s - server.client.time()[0]) < 60
        assert await meter(ledger, periods_of(held.started_s).day) == Meter(100, 500)
        await ledger.maintain(confirmed=["h"])
        assert not server.client.keys("*settled")
        await ledger.close()
