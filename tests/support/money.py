"""Helpers for tests of budgets. Sonnet 5.5 costs $2 and $10 a million tokens."""

import json

from tests.support import wire
from tests.support.commands import eventually, run
from tests.support.upstream import HANG, json_reply, stream_reply


def used(gateway, part="used", budget="usd_per_day"):
    return gateway.metric(f"thinwire_budget_{part}", key=gateway.name, budget=budget)


def costing(output_tokens):
    return json_reply(wire.message(usage={"input_tokens": 0, "output_tokens": output_tokens}))


def usage_by(gateway, groups, *options):
    shown = run("usage", "--config", gateway.config, "--by", groups, *options or ["--json"])
    return shown.stdout if options else json.loads(shown.stdout)


def budget(gateway, scope="key"):
    """The first budget of that scope, as the caller is told of it."""
    return next(b for b in gateway.get("/thinwire/me").json()["budgets"] if b["scope"] == scope)


def held_for(gateway, upstream, request):
    """What the key holds while this request is open. No count is learnt from it."""
    upstream.script(stream_reply(wire.PING, HANG))
    with gateway.open_stream(request | {"stream": True}) as stream:
        assert stream.status == 200, stream.read()
        held = budget(gateway)["held"]
    eventually(lambda: budget(gateway)["held"] == 0)
    return held
