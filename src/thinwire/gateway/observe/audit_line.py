"""The format of the audit log's lines, which docs/gateway.md describes."""

import time
from datetime import UTC, datetime
from typing import Final

from msgspec.structs import asdict

from thinwire.common.masking import masked
from thinwire.contract.wording import shown
from thinwire.gateway.admit.choice import SESSION_HEADER
from thinwire.gateway.admit.inspection import codes_of
from thinwire.gateway.config.active import ActiveConfig
from thinwire.gateway.observe.capture import Capture
from thinwire.gateway.observe.outcome import Happening, Outcome
from thinwire.gateway.server.refusal import Refused
from thinwire.models.prices import Cost
from thinwire.protocol.api import JSONObject

AUDIT_VERSION: Final = 1
MAX_CAPTURE_BYTES: Final = 8 * 1024 * 1024
_ATTRIBUTION: Final = {
    "session_id": SESSION_HEADER,
    "agent_id": b"x-claude-code-agent-id",
    "parent_agent_id": b"x-claude-code-parent-agent-id",
    "tag": b"x-thinwire-tag",
}
"""What callers say of themselves. It is written down, and decides nothing."""
_LONGEST_ATTRIBUTION: Final = 256


def line_of(outcome: Outcome) -> JSONObject:
    """Nothing that the caller typed is in it but a model's id, betas and `_ATTRIBUTION`."""
    arrival, inspection, cost = outcome.arrival, outcome.inspection, outcome.charge.cost
    attempts, meter = outcome.attempts, outcome.attempts.meter
    model, asked = outcome.model, inspection.choice.asked or inspection.model
    elapsed_s = time.monotonic() - arrival.started_s
    return {
        "audit_version": AUDIT_VERSION,
        "time": datetime.fromtimestamp(time.time() - elapsed_s, UTC),
        "key": outcome.key_name,
        "team": outcome.team,
        **{field: _said(outcome, header) for field, header in _ATTRIBUTION.items()},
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
        **_refusal_fields(outcome.refusal),
        "findings": codes_of(inspection.findings),
        "repairs": codes_of(inspection.changes),
        "changes": attempts.changes,
        **_cost_fields(cost),
        "first_token_ms": _ms(meter.first_content_s),
        "duration_ms": _ms(elapsed_s),
    }


def line_about(happening: Happening) -> JSONObject:
    """It has all of a request's fields too, so that one reader does for both."""
    refusal = happening.refusal
    return {
        "audit_version": AUDIT_VERSION,
        "time": datetime.now(UTC),
        **dict.fromkeys((*_ATTRIBUTION, "asked_for", "answered_by", "first_token_ms")),
        **{name: value for name, value in asdict(happening).items() if name != "cost"},
        "attempts": 0,
        "status": refusal.status if refusal else 200,
        "ending": "refused" if refusal else "complete",
        **_refusal_fields(refusal),
        **dict.fromkeys(("findings", "repairs", "changes"), ()),
        **_cost_fields(happening.cost),
        "duration_ms": 0.0,
    }


def _refusal_fields(refusal: Refused | None) -> JSONObject:
    return {"refusal": refusal and refusal.reason, "cause": refusal and refusal.cause}


def _cost_fields(cost: Cost) -> JSONObject:
    return {
        "input_tokens": cost.input_tokens,
        "output_tokens": cost.output_tokens,
        "cache_creation_input_tokens": cost.cache_creation_input_tokens,
        "cache_read_input_tokens": cost.cache_read_input_tokens,
        "usd": cost.usd,
        "estimated": cost.estimated,
    }


def _said(outcome: Outcome, header: bytes) -> str | None:
    if not (value := outcome.arrival.headers.get(header)):
        return None
    value = masked(value, outcome.caller.secret if outcome.caller else b"")
    return value.decode(errors="replace")[:_LONGEST_ATTRIBUTION]


def capture_of(outcome: Outcome, body: bytes, config: ActiveConfig) -> Capture | None:
    """`None` unless the key asks for it, and the body is one that was inspected."""
    arrival, caller = outcome.arrival, outcome.caller
    if not (body and caller and caller.key and caller.key.settings.capture):
        return None
    if not (arrival.route and (arrival.route.endpoint or arrival.route.is_chat)):
        return None
    # A chat's chunks are not put together, and in pieces its text could not be redacted.
    is_in_pieces = arrival.route.is_chat and outcome.response.is_stream
    reply_chunks = () if is_in_pieces else outcome.attempts.meter.captured or ()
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
