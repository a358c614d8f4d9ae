"""A gateway that is told to stop."""

import threading
import time

from tests.support import wire
from tests.support.upstream import HANG, stream_reply

OPENING = wire.start() + wire.open_text()


def test_sigterm_drains_and_settles(new_gateway, upstream):
    go_on = threading.Event()
    upstream.script(stream_reply(OPENING, go_on, wire.finish()), stream_reply(OPENING, HANG))
    gateway = new_gateway(timeouts={"drain_s": 3}).configure(upstream.url)
    assert gateway.get("/readyz").status == 200
    ending, endless = gateway.open_stream(), gateway.open_stream()
    gateway.process.terminate()
    time.sleep(0.3)
    go_on.set()
    assert ending.read().endswith(wire.STOP)
    assert b"shut down" in endless.read()
    assert gateway.process.wait(20) == 0
    report = gateway.usage()
    assert (report["requests"], report["estimated_requests"], report["held_usd"]) == (2, 1, 0)
    assert [line["ending"] for line in gateway.audit(2)] == ["complete", "cut"]
