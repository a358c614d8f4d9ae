"""What went wrong at the upstreams in one request, with none of the caller's values."""

import json
from typing import Final

import msgspec

from thinwire.gateway.observe.outcome import Outcome
from thinwire.gateway.observe.valueless import wording_of
from thinwire.gateway.upstream.attempts import Mishap
from thinwire.protocol.errors import ERROR_TYPES, is_about_the_account

_MOST_BYTES: Final = 1024 * 1024


class UpstreamError(msgspec.Struct, frozen=True):
    upstream: str
    status: int
    """200 for an error inside a stream."""
    is_upstream_fault: bool
    """If not, it is about the request."""
    message: str


def errors_of(outcome: Outcome) -> list[UpstreamError]:
    meter, mishaps = outcome.attempts.meter, [*outcome.attempts.mishaps]
    if meter.cut:
        mishaps.append(Mishap(meter.leg.upstream, 200, True, meter.cut))
    elif meter.error and outcome.response.is_stream:
        is_fault = error_in(meter.error)[0] != "invalid_request_error"
        mishaps.append(Mishap(meter.leg.upstream, 200, is_fault, meter.error))
    return [_worded(each, is_served=outcome.ending == "complete") for each in mishaps]


def _worded(mishap: Mishap, *, is_served: bool) -> UpstreamError:
    """If a later attempt was served, a 403 or a 404 was not about the request."""
    upstream, status, is_fault, said = mishap
    is_fault = is_fault or status in (402, 407) or (is_served and status in (403, 404))
    if isinstance(said, str):
        return UpstreamError(upstream, status, is_fault, said)
    kind, message = error_in(said)
    wording = wording_of(message) if message else ""
    what = " ".join([str(status)] * (status != 200) + [kind] * (kind in ERROR_TYPES)) or "an error"
    verb = "Its stream ended with" if status == 200 else "It answered"
    text = f"{verb} {what}{': ' * bool(wording)}{wording}"
    return UpstreamError(upstream, status, is_fault or is_about_the_account(wording), text)


def error_in(body: bytes) -> tuple[str, str]:
    """Its type and its message. Either may be empty."""
    try:
        error = json.loads(body[:_MOST_BYTES].decode(errors="replace"))["error"]
        message = error.get("message")
        return str(error.get("type", "")), message if isinstance(message, str) else ""
    except (ValueError, RecursionError, LookupError, TypeError, AttributeError):
        return "", ""
