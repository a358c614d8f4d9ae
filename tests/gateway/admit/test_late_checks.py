"""In `observe` a check can outlast the upstream. Here its helper process is stopped meanwhile."""

import time
from contextlib import contextmanager

import psutil
import pytest

from tests.contract.test_abridging import history
from tests.support import wire
from tests.support.commands import eventually, free_port
from tests.support.conversations import assistant, chat, text, user
from tests.support.upstream import HANG, json_reply, stream_reply

LONG = history(13, "a long topic " * 16)
FIRST = chat(*LONG, max_tokens=4000)
SLOW = chat(*LONG, assistant("So"), user(text("Go on"), text("")), max_tokens=4000)
"""Its error has to be confirmed on the whole body, which is too large to read in the worker."""
USAGE = {"input_tokens": 10, "output_tokens": 3000}


@contextmanager
def helpers_stopped(gateway):
    gateway.send(FIRST)  # which starts one
    helpers = psutil.Process(gateway.process.pid).children(recursive=True)
    assert helpers
    for helper in helpers:
        helper.suspend()
    try:
        yield
    finally:
        for helper in helpers:
            helper.resume()


@pytest.mark.parametrize("is_streamed", [False, True])
def test_a_caller_that_leaves_is_charged_by_the_usage_that_has_come(
    new_gateway, upstream, is_streamed
):
    whole = json_reply(wire.message(usage=USAGE))
    begun = stream_reply(wire.start(), wire.open_text(), wire.text("word " * 2000), HANG)
    upstream.script(whole, begun if is_streamed else whole)
    gateway = new_gateway().configure(upstream.url)
    with helpers_stopped(gateway):
        with gateway.raw_request(SLOW | {"stream": is_streamed}):
            eventually(lambda: len(upstream.requests) == 2)
            time.sleep(0.5)
        eventually(lambda: gateway.usage()["requests"] == 2)
    line = gateway.audit(2)[-1]
    assert (line["ending"], line["findings"]) == ("abandoned", ["empty-text"])
    assert (line["input_tokens"], line["estimated"]) == (10, is_streamed)
    assert line["output_tokens"] > 2000


def test_a_stream_that_waited_comes_whole_with_its_findings(new_gateway, upstream):
    upstream.script(json_reply(wire.message()), stream_reply(sent := wire.text_stream("Hi")))
    gateway = new_gateway().configure(upstream.url)
    gateway.send(FIRST)
    response = gateway.send(SLOW | {"stream": True})
    assert (response.data, response.headers["x-thinwire-findings"]) == (sent, "empty-text")
    assert not gateway.audit(2)[-1]["estimated"]


def test_a_failure_that_waits_is_still_told_when_a_drain_ends(new_gateway):
    gateway = new_gateway(timeouts={"drain_s": 0.1}).configure(f"http://127.0.0.1:{free_port()}")
    with helpers_stopped(gateway), gateway.raw_request(SLOW) as connection:
        eventually(lambda: gateway.log.read_text().count("failed") == 2)
        gateway.process.terminate()
        head = connection.recv(4096)
    assert head.startswith(b"HTTP/1.1 502")
    assert b"x-should-retry: true" in head
    assert gateway.process.wait(20) == 0
    assert "Traceback" not in gateway.log.read_text()
