"""The checker and the cache's rules against what the real API did."""

import json
from itertools import pairwise

from tests.support import wire
from thinwire import check, repair
from thinwire.contract.cache.explain import explain
from thinwire.contract.cache.prompt import read_prompt

ENDPOINTS = {
    "/v1/messages": "messages",
    "/v1/messages/count_tokens": "count_tokens",
    "/v1/messages/batches": "batch",
}


def judged(recordings, status):
    for exchange in recordings:
        endpoint = ENDPOINTS.get(exchange["path"].split("?")[0])
        is_usable = exchange["request"] and "request" not in exchange.get("scrubbed_parts", ())
        if endpoint and is_usable and exchange["status"] == status:
            headers = exchange["request_headers"]
            version = headers.get("anthropic-version")
            betas = [headers.get("anthropic-beta", "")] if version else None
            yield (
                exchange,
                {"version": version or "2023-06-01", "betas": betas, "endpoint": endpoint},
            )


def test_no_accepted_request_has_an_error_or_is_changed(recordings):
    accepted = list(judged(recordings, 200))
    assert len(accepted) > 1700
    for exchange, terms in accepted:
        done = repair(exchange["request"], unsafe=True, **terms)
        assert (done.changes, [f for f in done.remaining if f.severity == "error"]) == ([], [])


def test_every_400_that_still_holds_is_caught(recordings):
    refused = [case for case in judged(recordings, 400) if not case[0].get("superseded")]
    assert len(refused) > 15
    for exchange, terms in refused:
        findings = check(exchange["request"], **terms)
        assert findings[0].severity == "error", exchange["id"]
        wording = json.loads(exchange["response"])["error"]["message"]
        assert findings[0].api_message[:12] == wording[:12]


def cached_tokens(exchange):
    usage = wire.recorded_usage(exchange)
    return usage.get("cache_read_input_tokens", 0), usage.get("cache_creation_input_tokens", 0)


def test_cache_explain_agrees_with_the_recorded_usage(recordings):
    agreed, disagreed = 0, []
    exchanges = [exchange for exchange, terms in judged(recordings, 200)]
    for first, second in pairwise(e for e in exchanges if "max_tokens" in e["request"]):
        stored, (read, _) = sum(cached_tokens(first)), cached_tokens(second)
        if first["source"] != second["source"] or not stored:
            continue
        if any(
            tool.get("type", "").startswith(("web_", "code_"))
            for tool in first["request"].get("tools", ())
        ):
            continue  # its usage is a sum over several calls inside the API
        verdict = explain(read_prompt(first["request"]), read_prompt(second["request"])).verdict
        if (verdict == "hit") == (read >= stored):
            agreed += 1
        elif verdict != "break" or cached_tokens(first)[1]:  # or an earlier run wrote both entries
            disagreed.append((first["id"], second["id"], verdict, stored, read))
    # One recorded pair of identical requests wrote the cache twice, which no prefix can explain.
    assert len(disagreed) <= 1, disagreed
    assert agreed >= 80
    print(agreed, "pairs agree")
