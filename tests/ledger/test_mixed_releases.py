"""A gateway of the first release and one of today, both really running, on one ledger."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import wire
from tests.support.commands import eventually, free_port, run
from tests.support.release import release_environment
from tests.support.upstream import json_reply, stream_reply

ONE_DOLLAR = wire.request(max_tokens=100_000)


def dollar_reply(wait_s=0.0):
    reply = json_reply(wire.message(usage={"input_tokens": 0, "output_tokens": 100_000}))
    reply.before_headers = [wait_s]
    return reply


@pytest.fixture
def start(new_gateway, ledger_url, upstream, first_release):
    """Starts the old gateway, and then the new one: on SQLite, no other order is possible."""
    upstream.default = lambda _: dollar_reply()

    def start(key, **settings):
        shared = {"name": "both", "secret": "s", "key": key, **settings}
        return [
            new_gateway(ledger=ledger_url, env=env).configure(upstream.url, **shared)
            for env in (first_release, None)
        ]

    return start


def budget(gateway, part):
    return gateway.metric(f"thinwire_budget_{part}", key="both", budget="usd_per_day")


def test_they_share_one_budget_and_every_cent_is_reported(start, upstream):
    upstream.default = lambda _: dollar_reply(0.1)
    old, new = replicas = start({"usd_per_day": 10.5})
    assert old.send(ONE_DOLLAR).status == new.send(ONE_DOLLAR).status == 200
    with ThreadPoolExecutor(60) as pool:
        statuses = list(pool.map(lambda n: replicas[n % 2].send(ONE_DOLLAR).status, range(60)))
    assert (statuses.count(200), statuses.count(429)) == (8, 52)
    assert [(budget(each, "used"), budget(each, "held")) for each in replicas] == [(10, 0)] * 2
    old.stop()
    report = new.usage()
    assert (report["requests"], report["output_tokens"], report["usd"]) == (10, 10**6, 10)


def test_they_share_one_rate(start):
    replicas = start({"requests_per_minute": 3})
    retiring = wire.request(model="claude-opus-4-5")
    assert [replicas[n % 2].send(retiring).status for n in range(5)] == [200, 200, 200, 429, 429]
    replicas[1].shows(" → claude-opus-", "rehearsal")


def test_a_stream_that_began_before_the_upgrade_is_settled_exactly(
    new_gateway, ledger_url, upstream, first_release
):
    go_on = threading.Event()
    upstream.script(stream_reply(wire.start(input_tokens=0), go_on, wire.finish(output_tokens=700)))
    shared = {"name": "both", "secret": "s", "key": {"usd_per_day": 5}}
    old = new_gateway(ledger=ledger_url, env=first_release).configure(upstream.url, **shared)
    stream = old.open_stream()
    new = new_gateway(ledger=ledger_url).configure(upstream.url, **shared)
    assert budget(new, "held") == budget(old, "held") > 0
    old.process.terminate()
    go_on.set()
    assert stream.read().endswith(wire.STOP)
    report = new.usage()
    assert (report["usd"], report["held_usd"], report["estimated_requests"]) == (0.007, 0, 0)


@pytest.mark.parametrize("fate", ["killed", "frozen"])
def test_the_new_one_lapses_the_old_ones_hold(start, upstream, fate):
    go_on = threading.Event()
    upstream.script(stream_reply(wire.start(input_tokens=0), go_on, wire.finish(output_tokens=700)))
    old, new = start({"usd_per_day": 5}, budgets={"lease_s": 1})
    with old.open_stream() as stream:
        old.process.send_signal(signal.SIGKILL if fate == "killed" else signal.SIGSTOP)
        try:
            eventually(lambda: budget(new, "used") > 0)
            assert (new.usage()["estimated_requests"], budget(new, "held")) == (1, 0)
        finally:
            old.process.send_signal(signal.SIGCONT)
            go_on.set()
        if fate == "frozen":  # its settlement comes late, and replaces the estimate
            stream.read()
            report = new.usage()
            assert (report["requests"], report["estimated_requests"]) == (1, 0)
            assert report["usd"] == budget(new, "used") == budget(old, "used") == 0.007


def test_an_old_replica_that_joins_later_loses_nothing_and_catches_up(
    new_gateway, redis_server, upstream, first_release
):
    upstream.default = lambda _: dollar_reply()
    shared = {"name": "both", "secret": "s", "key": {"usd_per_day": 3.5}}
    new = new_gateway(ledger=redis_server.url).configure(upstream.url, **shared)
    assert [new.send(ONE_DOLLAR).status for _ in range(2)] == [200, 200]
    old = new_gateway(ledger=redis_server.url, env=first_release).configure(upstream.url, **shared)
    assert old.send(ONE_DOLLAR).status == 200
    assert [each.send(ONE_DOLLAR).status for each in (new, old)] == [429, 429]
    assert budget(new, "used") == budget(old, "used") == new.usage()["usd"] == 3


def test_the_first_release_refuses_a_file_that_has_been_upgraded(
    new_gateway, upstream, first_release
):
    new = new_gateway().configure(upstream.url)
    refused = run("usage", "--config", new.config, env=first_release)
    assert (refused.returncode, "a newer thinwire wrote it" in refused.stderr) == (2, True)


def test_an_old_replica_that_joins_later_adds_to_a_rate_and_does_not_reset_it(
    new_gateway, redis_server, upstream, first_release
):
    upstream.default = lambda _: dollar_reply()
    shared = {"name": "both", "secret": "s", "key": {"requests_per_minute": 3}}
    old = new_gateway(ledger=redis_server.url, env=first_release).configure(upstream.url, **shared)
    new = new_gateway(ledger=redis_server.url).configure(upstream.url, **shared)
    assert [each.send().status for each in (new, new, old, new)] == [200, 200, 200, 429]


def test_a_start_that_fails_leaves_the_file_to_the_first_release(
    new_gateway, upstream, first_release
):
    old = new_gateway(env=first_release, listen=f"127.0.0.1:{free_port()}").configure(upstream.url)
    failed = run("serve", "--config", old.config, env={"UPSTREAM_KEY": "k"})
    assert (failed.returncode, "Can't listen" in failed.stderr) == (2, True)
    assert run("usage", "--config", old.config, env=first_release).returncode == 0


def test_a_gateway_from_before_counts_shares_its_file_with_one_that_rehearses(
    new_gateway, upstream, tmp_path
):
    ledger_url = f"sqlite:///{tmp_path}/ledger.db"
    upstream.default = lambda _: json_reply(wire.message())
    old, new = (
        new_gateway(ledger=ledger_url, env=env).configure(upstream.url, name="both", secret="s")
        for env in (release_environment(tmp_path, "4ca54b7"), None)
    )
    request = wire.request(model="claude-opus-4-5")
    assert [each.send(request).status for each in (new, old)] == [200, 200]
    new.shows("claude-opus-5-5", "rehearsal")
    assert old.send(request).status == 200
    assert new.usage()["requests"] == 3
