"""A running gateway follows its config file."""

import threading

import pytest

from tests.support import wire
from tests.support.commands import eventually, run
from tests.support.upstream import json_reply, stream_reply


@pytest.fixture(autouse=True)
def answers(upstream):
    upstream.default = lambda _: json_reply(wire.message())


def test_changes_are_picked_up_without_dropping_a_stream(gateway, upstream):
    go_on = threading.Event()
    upstream.script(stream_reply(wire.start(), go_on, wire.finish()))
    stream = gateway.configure(upstream.url).open_stream()
    secret = run("keys", "add", "newcomer", "--config", gateway.config).stdout.strip()
    assert gateway.send(headers={"x-api-key": secret}).status == 200
    run("keys", "revoke", gateway.name, "--config", gateway.config)
    eventually(lambda: gateway.send().status == 401)

    gateway.config.write_text("listn = 1\n")
    eventually(lambda: "did you mean `listen`" in gateway.log.read_text())
    assert gateway.send(headers={"x-api-key": secret}).status == 200
    go_on.set()
    assert stream.read().endswith(wire.STOP)
