"""The format of the audit log's lines, which docs/gateway.md describes."""

import time
from datetime import UTC, datetime
from typing import Final

from thinwire.contract.wording import shown
from thinwire.gateway.admit.inspection import codes_of
from thinwire.gateway.config.active import ActiveConfig
from thinwire.gateway.observe.capture import Capture
from thinwire.gateway.observe.outcome import Outcome
from thinwire.protocol.api import JSONObject

AUDIT_VERSION: Final = 1
MAX_CAPTURE_BYTES: Final = 8 * 1024 * 1024


def line_of(outcome: Outcome) -> JSONObject:
    """Nothing that the caller typed is in it but the ids of a model and of betas."""
    arrival, inspection, cost = outcome.arrival, outcome.inspection, outcome.charge.cost
    attempts, meter = outcome.attempts, outcome.attempts.meter
    model, asked = outcome.model, inspection.choice.asked or inspection.model
    elapsed_s = time.monotonic() - arrival.started_s
    return {
        "audit_version": AUDIT_VERSION,
        "time": datetime.fromtimestamp(time.time() - elapsed_s, UTC),
        "key": outcome.key_name,
        "address": outcome.caller.address if outcome.caller else "",
        "endpoint": arrival.route.name if arrival.route else None,
        "model": shown(model) if model else None,
        "asked_for": shown(asked) if asked else None,
        "answered_by": shown(meter.model) if meter.model else None,
        "request_id": outcome.response.request_id,
        "upstream": attempts.upstream,
        "attempts": attempts.count,
        "status": outcome.response.status,
        "ending": outcome.ending,
        "refusal": outcome.refusal,
        "findings": codes_of(inspection.findings),
        "repairs": codes_of(inspection.changes),
        "changes": attempts.changes,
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
    reply_chunks = outcome.attempts.meter.captured or ()
    return Capture(
        # One that is too large is swapped for what is not JSON, and so ends as a `capture_error`.
        body if len(body) <= MAX_CAPTURE_BYTES else b"?",
        b"".join(reply_chunks) if sum(map(len, reply_chunks)) <= MAX_CAPTURE_BYTES else b"?",
        outcome.response.is_stream,
        shown(arrival.all_values(b"anthropic-version")),
        arrival.all_values(b"anthropic-beta"),
        caller.key.settings.redact_paths,
        (caller.secret.decode(errors="replace"), *(each.api_key for each in config.upstreams)),
    )


def _ms(seconds: float | None) -> float | None:
    return None if seconds is None else round(seconds * 10_000) / 10
