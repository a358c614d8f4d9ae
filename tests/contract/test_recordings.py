"""The checker and the cache's rules against what the real API did."""

import json
import re
from collections import Counter
from enum import Enum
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


# The 400s whose wording ours does not equal, each with what we say instead. An exchange's id is a
# hash that covers its response, so the id fixes the API's side of the difference.
WORDED_DIFFERENTLY = {
    # The API has had two wordings for an empty message. This is from January 2026, and ours is the
    # one in published logs from October 2026.
    "844cbed7c43b": "messages.0: user messages must have non-empty content",
}


def test_every_400_that_still_holds_is_caught_in_the_apis_own_words(recordings):
    refused = [case for case in judged(recordings, 400) if not case[0].get("superseded")]
    assert len(refused) == 21
    different = {}
    for exchange, terms in refused:
        finding = check(exchange["request"], **terms)[0]
        assert finding.severity == "error", exchange["id"]
        wording = json.loads(exchange["response"])["error"]["message"]
        if finding.api_message != wording:
            different[exchange["id"]] = finding.api_message
            our_path, their_path = (text.split(": ")[0] for text in (finding.api_message, wording))
            assert our_path == their_path, exchange["id"]
    assert different == WORDED_DIFFERENTLY


class Sent:
    """An accepted request, with what the API said that it did with the cache."""

    def __init__(self, exchange):
        usage = wire.recorded_usage(exchange)
        self.id, self.cassette = exchange["id"], exchange["source"]
        self.request, self.prompt = exchange["request"], read_prompt(exchange["request"])
        self.read = usage.get("cache_read_input_tokens", 0)
        self.written = usage.get("cache_creation_input_tokens", 0)
        self.cached = self.read + self.written
        self.uncached = usage.get("input_tokens")
        self.ran_server_tool = bool(re.search(r'"type": ?"server_tool_use"', exchange["response"]))

    @property
    def entry(self):
        """The key of the longest prefix that we expect this request to leave in the cache."""
        return self.prompt.parts[self.prompt.stored[-1]].key


class Outcome(Enum):
    """How `explain` compares with the recorded usage, for two consecutive requests."""

    UNRELATED = "left out: they are from different cassettes"
    SERVER_TOOL = "left out: the first ran a server tool, so its usage is a sum over several calls"
    NO_MARKER = "agrees: the first has no cache marker, and nothing is cached"
    TOO_SHORT = "agrees: the first is below the model's minimum, and nothing is cached"
    HIT = "agrees: the second reads exactly what the first cached"
    LONGER_HIT = "agrees: the second reads more, since its own entry was already there"
    BREAK = "agrees: the second reads less than the first cached"
    OVERESTIMATED = "disagrees: we estimate that the first reaches the minimum, and it does not"
    ALREADY_CACHED = "disagrees: we expect no read, but both were cached before the recording"
    WRITTEN_TWICE = "disagrees: identical requests both wrote, and the recording can't say why"


def outcome_of(first, second, earlier):
    """Fails unless the usage bears out an `Outcome`. `earlier` is all that precedes `first`."""
    if first.cassette != second.cassette:
        return Outcome.UNRELATED
    if first.cached and first.ran_server_tool:
        return Outcome.SERVER_TOOL
    explanation = explain(first.prompt, second.prompt)
    if not first.cached:
        return outcome_with_nothing_cached(first, second, explanation)
    if explanation.verdict == "hit":
        return outcome_of_expected_hit(first, second)
    assert (explanation.verdict, explanation.read_tokens) == ("break", 0)
    before = [sent for sent in earlier if sent.cassette == first.cassette]
    return outcome_of_expected_break(first, second, before)


def outcome_with_nothing_cached(first, second, explanation):
    assert second.read == 0
    if not first.prompt.breakpoints:
        assert explanation.verdict == "uncached"
        return Outcome.NO_MARKER
    if explanation.verdict == "uncached":
        return Outcome.TOO_SHORT
    assert first.uncached < first.prompt.minimum_tokens <= first.prompt.tokens
    return Outcome.OVERESTIMATED


def outcome_of_expected_hit(first, second):
    if second.read == first.cached:
        return Outcome.HIT
    if second.read > first.cached:
        assert second.written == 0
        assert second.prompt.tokens > first.prompt.tokens
        return Outcome.LONGER_HIT
    assert first.request == second.request
    assert (first.read, second.read, second.written) == (0, 0, first.written)
    return Outcome.WRITTEN_TWICE


def outcome_of_expected_break(first, second, before):
    if second.written:
        # `explain` sees only the pair. What the second does read, an earlier request wrote.
        keys = {part.key for part in second.prompt.parts}
        assert second.read == max(sent.cached for sent in before if sent.entry in keys)
        assert second.read < first.cached
        return Outcome.BREAK
    # A request writes whatever it can't read, up to its last marker. These two differ before their
    # markers and nothing in the cassette wrote, so each found an entry from an earlier run.
    assert first.entry != second.entry
    assert not any(sent.written for sent in (*before, first))
    assert second.read >= second.prompt.minimum_tokens
    assert second.uncached == first.uncached
    return Outcome.ALREADY_CACHED


def test_cache_explain_is_compared_with_the_usage_of_every_consecutive_pair(recordings):
    sent = [Sent(e) for e, terms in judged(recordings, 200) if terms["endpoint"] == "messages"]
    outcomes = Counter()
    for index, (first, second) in enumerate(pairwise(sent)):
        try:
            outcomes[outcome_of(first, second, sent[:index])] += 1
        except AssertionError as error:
            error.add_note(f"The exchanges are {first.id} and {second.id}.")
            raise
    assert outcomes == {
        Outcome.UNRELATED: 1124,
        Outcome.SERVER_TOOL: 12,
        Outcome.NO_MARKER: 345,
        Outcome.TOO_SHORT: 141,
        Outcome.HIT: 86,
        Outcome.LONGER_HIT: 2,
        Outcome.BREAK: 1,
        Outcome.OVERESTIMATED: 4,
        Outcome.ALREADY_CACHED: 4,
        Outcome.WRITTEN_TWICE: 1,
    }
