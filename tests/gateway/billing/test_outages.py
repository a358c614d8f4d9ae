"""A ledger that fails: no spend is lost, and the gateway never looks well while it can't count."""

import resource
import shutil
import threading
from contextlib import contextmanager

import pytest

from tests.support import wire
from tests.support.commands import eventually, free_port, run, running
from tests.support.gateway import sha256
from tests.support.money import budget, costing
from tests.support.redis import RedisServer
from tests.support.relay import Relay
from tests.support.upstream import stream_reply

KEY = {"usd_per_day": 100}


@pytest.fixture(autouse=True)
def a_cent_each(upstream):
    upstream.default = lambda _: costing(1000)


def is_seen_to_be_down(gateway):
    eventually(lambda: gateway.get("/readyz").status == 503)
    assert (gateway.send().status, gateway.metric("thinwire_ledger_up")) == (503, 0)
    return "The ledger is down" in gateway.log.read_text() and "ledger is down" in gateway.console()


@contextmanager
def refusing_writes(gateway, redis_server):
    if redis_server:
        redis_server.client.config_set("maxmemory", 1)
        yield
        redis_server.client.config_set("maxmemory", 0)
    else:  # as on a full disk, no file can grow past the size of the ledger's log
        size, no_limit = (gateway.folder / "ledger.db-wal").stat().st_size, resource.RLIM_INFINITY
        resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (size, no_limit))
        yield
        resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (no_limit, no_limit))


@pytest.mark.parametrize("store", ["sqlite", "redis"])
def test_while_writes_are_refused_it_is_down_and_afterwards_every_cent_is_there(
    request, new_gateway, upstream, store
):
    server = request.getfixturevalue("redis_server") if store == "redis" else None
    gateway, go_on = (
        new_gateway(ledger=server.url if server else "sqlite:///ledger.db"),
        threading.Event(),
    )
    gateway.configure(upstream.url, key=KEY, keys={"free": {"sha256": sha256("free")}})
    upstream.script(stream_reply(wire.start(input_tokens=0), go_on, wire.finish(output_tokens=700)))
    stream = gateway.open_stream()
    with refusing_writes(gateway, server):
        assert is_seen_to_be_down(gateway)  # although no request has found that out
        go_on.set()
        stream.read()
        assert {gateway.send().status for _ in range(50)} == {503}
        assert {gateway.send(headers={"x-api-key": "free"}).status for _ in range(50)} == {200}
        eventually(lambda: gateway.metric("thinwire_unsettled") <= 51)  # none for the refusals
    eventually(lambda: gateway.send().status == 200)
    assert (budget(gateway)["spent"], budget(gateway)["held"]) == (0.017, 0)
    assert gateway.metric("thinwire_ledger_up") == 1
    gateway.name = "free"
    assert (gateway.usage()["requests"], gateway.usage()["usd"]) == (50, 0.5)


def overwrite(path):
    with path.open("r+b") as file:
        file.write(b"garbage!" * 1000)


def replace(path):
    shutil.copy(path, path.with_name("copy"))
    path.with_name("copy").replace(path)


@pytest.mark.parametrize(
    "harm", [lambda path: path.unlink(), replace, overwrite], ids=["deleted", "replaced", "damaged"]
)
def test_a_sqlite_file_that_is_harmed_is_a_ledger_that_is_down(new_gateway, upstream, harm):
    gateway = new_gateway().configure(upstream.url, key=KEY)
    assert gateway.send().status == 200
    harm(gateway.folder / "thinwire.db")
    assert is_seen_to_be_down(gateway)
    assert len(upstream.requests) == 1
    gateway.stop()
    if harm is overwrite:
        refused = run("serve", "-c", gateway.config, env={"UPSTREAM_KEY": "k"})
        assert (refused.returncode, "restore a backup" in refused.stderr) == (2, True)
    else:
        (rescued,) = gateway.folder.glob("thinwire.db.rescued-*")
        assert str(rescued) in gateway.log.read_text()
        for leftover in gateway.folder.glob("thinwire.db-*"):  # as the log says to
            leftover.unlink()
        rescued.replace(gateway.folder / "thinwire.db")
        assert gateway.usage()["usd"] == 0.01


def test_a_redis_that_lost_its_data_is_reported(new_gateway, redis_server, upstream):
    gateway = new_gateway(ledger=redis_server.url).configure(upstream.url, key=KEY)
    assert gateway.metric("thinwire_ledger_wipes_total") == 0
    redis_server.client.flushall()
    eventually(lambda: gateway.metric("thinwire_ledger_wipes_total") == 1)
    assert "has lost its data" in gateway.log.read_text()


def test_a_reserve_whose_answer_is_lost_takes_one_hold_and_one_turn(
    new_gateway, redis_server, upstream
):
    with Relay(redis_server.port) as relay:
        key = {"usd_per_day": 1.5, "requests_per_minute": 3}
        gateway = new_gateway(ledger=relay.url).configure(upstream.url, key=key)
        gateway.send()  # by now Redis has the script
        relay.lose_answer_to = b'"claims"'
        statuses = [gateway.send(wire.request(max_tokens=100_000)).status for _ in range(3)]
        assert (statuses, relay.lose_answer_to) == ([200, 200, 429], None)
        assert (budget(gateway)["spent"], budget(gateway)["held"]) == (0.03, 0)
        gateway.stop()


@pytest.fixture
def pair(tmp_path_factory):
    """A master, and a replica that is in step with it."""
    with RedisServer(
        tmp_path_factory.mktemp("master"), "--repl-diskless-sync-delay", "0"
    ) as master:
        following = ("--replicaof", "127.0.0.1", str(master.port))
        with RedisServer(tmp_path_factory.mktemp("replica"), *following) as replica:
            eventually(lambda: replica.client.info()["master_link_status"] == "up")
            yield master, replica


def spend_a_cent_on_both(gateway, master):
    assert gateway.send().status == 200
    master.client.set("written last", 1)
    assert master.client.wait(1, 10_000) == 1


def test_a_connection_that_is_left_on_a_replica_is_replaced(new_gateway, pair, upstream):
    master, replica = pair
    with Relay(master.port) as relay:
        gateway = new_gateway(ledger=relay.url).configure(upstream.url, key=KEY)
        spend_a_cent_on_both(gateway, master)
        replica.client.replicaof("NO", "ONE")
        relay.target_port = replica.port
        master.client.replicaof("127.0.0.1", replica.port)
        assert [gateway.send().status for _ in range(3)] == [200] * 3
        assert budget(gateway)["spent"] == 0.04
        gateway.stop()


def test_sentinels_lead_to_the_new_master(new_gateway, pair, upstream, tmp_path):
    (master, _), port, settings = pair, free_port(), tmp_path / "sentinel.conf"
    settings.write_text(
        f"port {port}\nbind 127.0.0.1\nlogfile {tmp_path}/sentinel.log\nrequirepass theirs\n"
        f"sentinel monitor books 127.0.0.1 {master.port} 1\n"
        "sentinel down-after-milliseconds books 500\n"
    )
    with running("redis-server", settings, "--sentinel", port=port):
        url = f"redis+sentinel://127.0.0.1:{free_port()},127.0.0.1:{port}/books/0?sentinel_password=theirs"
        gateway = new_gateway(ledger=url).configure(upstream.url, key=KEY)
        spend_a_cent_on_both(gateway, master)
        eventually(lambda: "+slave" in (tmp_path / "sentinel.log").read_text())
        master.stop()
        eventually(lambda: gateway.send().status == 200, 40)
        assert budget(gateway)["spent"] == 0.02
        gateway.stop()
