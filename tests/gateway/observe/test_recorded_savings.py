"""The recorded conversations go through a gateway, with the API's own cache counts."""

import json
from collections import defaultdict
from itertools import pairwise

import pytest

from tests.support import wire
from tests.support.commands import run
from tests.support.conversations import text
from tests.support.gateway import sha256
from tests.support.upstream import json_reply, stream_reply
from thinwire.models.prices import default_prices


@pytest.fixture(scope="module")
def conversations(recordings):
    found = defaultdict(list)
    for each in recordings:
        is_a_message = each["path"].partition("?")[0] == "/v1/messages"
        if is_a_message and each["status"] == 200 and each["request"]:
            found[each["source"]].append(each)
    return [turns for turns in found.values() if len(turns) > 1]


def replay(gateway, upstream, conversations):
    """Each has a key of its own, named by its index."""
    keys = {
        str(n): {"sha256": sha256(f"s{n}"), "capture": True, "check": "off"}
        for n in range(len(conversations))
    }
    gateway.configure(upstream.url, keys=keys)
    for n, turns in enumerate(conversations):
        for turn in turns:
            body = turn["response"].encode()
            upstream.script(json_reply(body) if body.startswith(b"{") else stream_reply(body))
            gateway.send(turn["request"], headers={"x-api-key": f"s{n}"})
    gateway.audited(sum(map(len, conversations)))
    gateway.stop()
    return json.loads(run("savings", "--config", gateway.config, "--json").stdout)


def test_only_those_with_no_marker_lost_anything(new_gateway, upstream, conversations):
    rows = replay(gateway := new_gateway(), upstream, conversations)
    assert len(conversations) > 400 and {row["cause"] for row in rows} == {"no-cache-marker"}
    for row in rows:
        usages = list(map(wire.recorded_usage, conversations[int(row["key"])]))
        assert not any(usage.get("cache_read_input_tokens") for usage in usages)
        assert max(usage["input_tokens"] for usage in usages) >= 512
    pairs = json.loads(run("cache", "explain", gateway.folder / "audit.jsonl", "--json").stdout)
    assert sum(pair["lost_usd"] for pair in pairs) == pytest.approx(sum(r["usd"] for r in rows))


def reads_the_turn_before(first, second):
    earlier, later = map(wire.recorded_usage, (first, second))
    cached = sum(earlier.get(name, 0) for name in wire.TOKEN_COUNTS[2:])
    goes_on = len(second["request"]["messages"]) > len(first["request"]["messages"])
    is_one_pass = "_tool_result" not in first["response"] + second["response"]
    return goes_on and is_one_pass and later.get("cache_read_input_tokens") == cached > 0


def with_a_new_system(turn):
    """As the API would have answered: what it read is written instead."""
    usage, system = wire.recorded_usage(turn), turn["request"].get("system") or []
    usage["cache_creation_input_tokens"] += usage.pop("cache_read_input_tokens")
    counts = {name: usage.get(name, 0) for name in wire.TOKEN_COUNTS}
    blocks = [text("It is noon."), *([text(system)] if isinstance(system, str) else system)]
    reply = wire.message(model=usage["model"], usage=counts)
    return {"request": turn["request"] | {"system": blocks}, "response": json.dumps(reply)}


def test_a_fault_that_is_planted_in_them_costs_what_they_read(new_gateway, upstream, conversations):
    pairs = [p for turns in conversations for p in pairwise(turns) if reads_the_turn_before(*p)]
    spoilt = [(first, with_a_new_system(second)) for first, second in pairs]
    rows = {int(row["key"]): row for row in replay(new_gateway(), upstream, spoilt)}
    assert len(pairs) > 10 and sorted(rows) == list(range(len(pairs)))
    for n, (_, second) in enumerate(pairs):
        usage = wire.recorded_usage(second)
        tariff = default_prices().tariff(usage["model"], 0, {})
        lost = usage["cache_read_input_tokens"] * (tariff.write_5m - tariff.read) / 1e9
        assert rows[n]["usd"] == pytest.approx(lost, rel=0.1)
        assert rows[n]["cause"] in ("system-changed", "tools-changed")
