"""No caller's request holds up the others. These assert the order of events, not their speed."""

import json
import subprocess
import sys

import psutil
import pytest

from tests.support import wire
from tests.support.commands import eventually
from tests.support.gateway import sha256
from tests.support.upstream import json_reply
from thinwire.contract.vetting import Vetting
from thinwire.contract.view import Terms
from thinwire.gateway.admit.inspection import inspect_body


def compact(request):
    return json.dumps(request, separators=(",", ":")).encode()


def helpers_of(gateway):
    children = psutil.Process(gateway.process.pid).children()
    return [child for child in children if "spawn_main" in str(child.cmdline())]


def test_others_are_served_while_half_a_million_bad_blocks_are_checked(new_gateway, upstream):
    upstream.default = lambda _: json_reply(wire.message())
    gateway = new_gateway().configure(upstream.url, keys={"other": {"sha256": sha256("other")}})
    assert (gateway.send().status, helpers_of(gateway)) == (200, [])
    heavy = [gateway.raw_request(compact(wire.request([0] * 500_000))) for _ in range(4)]
    eventually(lambda: helpers_of(gateway))
    large = gateway.send(wire.request("x" * 2_000_000), headers={"x-api-key": "other"})
    assert (large.status, gateway.send().status, len(upstream.requests)) == (200, 200, 3)
    for connection in heavy:
        connection.close()


def test_a_request_that_is_slow_to_check_is_still_checked_and_sent_unchanged(gateway, upstream):
    upstream.script(json_reply(wire.message()))
    response = gateway.configure(upstream.url).send(body := compact(wire.request([0] * 20_000)))
    assert (response.headers["x-thinwire-findings"], upstream.requests[0].body) == (
        "wrong-type",
        body,
    )


def test_bodies_are_redacted_in_another_process(new_gateway, upstream):
    upstream.default = lambda _: json_reply(wire.message())
    gateway = new_gateway().configure(upstream.url, key={"capture": True})
    gateway.send(wire.request("Write to someone@example.com. " * 5000))
    assert "[redacted]" in gateway.audit()[0]["request"]["messages"][0]["content"]
    assert len(helpers_of(gateway)) == 1


@pytest.mark.parametrize("check", ["observe", "repair"])
def test_findings_are_capped_but_no_rule_is_lost(check):
    entries = [{"custom_id": str(n), "params": wire.request([0] * 5)} for n in range(300)]
    entries[-1]["params"]["top_p"] = 5
    terms = Terms("2023-06-01", (), "batch")
    found, _ = inspect_body(compact({"requests": entries}), terms, Vetting(check, None, False))
    assert len(found.findings) <= 105
    assert {"wrong-type", "out-of-range"} <= {finding.code for finding in found.findings}


def test_a_request_may_name_only_so_many_models(gateway, upstream):
    request = wire.request(fallbacks=[{"model": f"m{n}"} for n in range(101)])
    response = gateway.configure(upstream.url).send(request)
    assert (response.status, "over 100 models" in response.json()["error"]["message"]) == (
        400,
        True,
    )


def test_a_helper_that_dies_fails_one_request_and_is_replaced(new_gateway, upstream):
    gateway = new_gateway()
    upstream.default = lambda _: json_reply(wire.message())
    assert gateway.configure(upstream.url).send(wire.request("x" * 2_000_000)).status == 200
    eventually(lambda: helpers_of(gateway)[0].status() == "sleeping")
    with gateway.raw_request(compact(wire.request([0] * 500_000))) as connection:
        eventually(lambda: any(each.status() == "running" for each in helpers_of(gateway)))
        for helper in helpers_of(gateway):
            helper.kill()
        assert connection.recv(12).endswith(b"529")
    assert gateway.send(wire.request("x" * 2_000_000)).status == 200


GARBAGE_AND_A_TIME_LIMIT = """
import gc, time
from thinwire.gateway.offload import OutOfTime, allow_time_limits, run_briefly

class Garbage:
    def __del__(self):
        end_s = time.process_time() + 0.2
        while time.process_time() < end_s:
            sum(range(10_000))
        print("cleaned up")

def work():
    kept = []
    while True:
        kept.append([])

allow_time_limits()
gc.collect()
garbage = Garbage()
garbage.cycle, garbage = garbage, None
try:
    run_briefly(0.02, work)
except OutOfTime:
    gc.collect()
    print("stopped", gc.isenabled())
"""


def test_a_time_limit_never_cuts_the_clean_up_of_another_request():
    command = [sys.executable, "-c", GARBAGE_AND_A_TIME_LIMIT]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.stdout, done.stderr) == ("cleaned up\nstopped True\n", "")
