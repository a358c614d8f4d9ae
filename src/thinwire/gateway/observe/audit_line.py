"""The format of the audit log's lines, which docs/gateway.md describes."""

import json
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Final, NamedTuple

from thinwire.contract.wording import shown
from thinwire.gateway.admit.inspection import codes_of
from thinwire.gateway.config.active import ActiveConfig
from thinwire.gateway.observe.outcome import Outcome
from thinwire.gateway.observe.redact import redact
from thinwire.protocol.accumulator import rebuild
from thinwire.protocol.api import JSONObject, split_betas
from thinwire.protocol.sse import parse_frames

AUDIT_VERSION: Final = 1
MAX_CAPTURE_BYTES: Final = 8 * 1024 * 1024


class Capture(NamedTuple):
    """A request and its reply, for a key that has `capture = true`."""

    fields: Callable[[], JSONObject]
    """Parses and redacts them. That is slow, so the log's own thread calls it."""
    size_bytes: int


def line_of(outcome: Outcome) -> JSONObject:
    """Nothing that the caller typed is in it but a model's id."""
    arrival, inspection, cost = outcome.arrival, outcome.inspection, outcome.cost
    attempts, meter = outcome.attempts, outcome.attempts.meter
    elapsed_s = time.monotonic() - arrival.started_s
    return {
        "audit_version": AUDIT_VERSION,
        "time": datetime.fromtimestamp(time.time() - elapsed_s, UTC),
        "key": outcome.key_name,
        "address": outcome.caller.address if outcome.caller else "",
        "endpoint": arrival.route.name if arrival.route else None,
        "model": shown(inspection.model) if inspection.model else None,
        "answered_by": shown(meter.model) if meter.model else None,
        "request_id": outcome.response.request_id,
        "upstream": attempts.upstream,
        "attempts": attempts.count,
        "status": outcome.response.status,
        "ending": outcome.ending,
        "refusal": outcome.refusal,
        "findings": codes_of(inspection.findings),
        "repairs": codes_of(inspection.changes),
        "input_tokens": cost.input_tokens,
        "output_tokens": cost.output_tokens,
        "cache_creation_input_tokens": cost.cache_creation_input_tokens,
        "cache_read_input_tokens": cost.cache_read_input_tokens,
        "usd": cost.usd,
        "estimated": cost.estimated,
        "first_token_ms": _ms(meter.first_content_s),
        "duration_ms": _ms(elapsed_s),
    }


def capture_of(outcome: Outcome, body: bytes, config: ActiveConfig) -> Capture | None:
    """`None` unless the key asks for it, and the body is a Messages request."""
    arrival, caller = outcome.arrival, outcome.caller
    if not (body and caller and caller.key and caller.key.settings.capture):
        return None
    if not (arrival.route and arrival.route.endpoint):
        return None
    bodies = (body, b"".join(outcome.attempts.meter.captured or ()))
    # One that is too large is swapped for what is not JSON, and so ends as a `capture_error`.
    request, reply = (each if len(each) <= MAX_CAPTURE_BYTES else b"?" for each in bodies)
    secrets = [caller.secret.decode(errors="replace"), *(up.api_key for up in config.upstreams)]
    paths, is_stream = caller.key.settings.redact_paths, outcome.response.is_stream
    found: JSONObject = {
        "api_version": shown(arrival.all_values(b"anthropic-version")),
        "betas": [shown(beta) for beta in split_betas(arrival.all_values(b"anthropic-beta"))],
    }

    def fields() -> JSONObject:
        try:
            found["request"] = redact(json.loads(request, parse_constant=str), paths, secrets)
            if reply:
                # As one more message, so that a path such as `messages.*.content` covers it too.
                history = {
                    "messages": [_streamed_message(reply) if is_stream else json.loads(reply)]
                }
                found["response"] = redact(history, paths, secrets)["messages"][0]
        except (ValueError, RecursionError, LookupError, TypeError):
            found["capture_error"] = "a body is too large, or is not JSON"
        return found

    return Capture(fields, len(request) + len(reply))


def _streamed_message(stream: bytes) -> Any:
    message, is_sound = rebuild(parse_frames(stream))
    if not is_sound:
        raise ValueError("a frame is malformed")
    return message


def _ms(seconds: float | None) -> float | None:
    return None if seconds is None else round(seconds * 10_000) / 10
