"""What an exception on a request's path means for its ending, and what the caller is told."""

import asyncio
from collections.abc import Mapping
from typing import Final

import msgspec

from thinwire.gateway.log import log
from thinwire.gateway.server.receiver import CallerLeft
from thinwire.gateway.server.refusal import Refused
from thinwire.gateway.server.responder import Responder
from thinwire.gateway.upstream.attempt import Unreachable
from thinwire.telemetry.metrics import Ending

RETRY: Final = {"x-should-retry": "true"}


class Failure(msgspec.Struct, frozen=True):
    ending: Ending
    error: tuple[int, str, Mapping[str, str]] | None = None
    """The status, message and headers for `Responder.fail`. `None` if nothing is to be said."""
    refusal: Refused | None = None


def failure_of(error: BaseException, ending: Ending | None, responder: Responder) -> Failure:
    """`ending` is set if the upstream's reply had already ended, and then it stands.

    But a reply is `complete` only if the caller was sent all of it.
    """
    if ending == "complete" and not responder.is_delivered:
        ending = None
    if isinstance(error, Refused):
        return Failure("refused", (error.status, str(error), error.headers), error)
    if isinstance(error, Unreachable):
        return Failure("unreachable", (error.status, str(error), RETRY))
    is_cancelled = isinstance(error, asyncio.CancelledError)
    if isinstance(error, CallerLeft) or (is_cancelled and responder.is_abandoned):
        return Failure(ending or "abandoned")
    if is_cancelled:  # if not by its caller's leaving, then by the end of a drain
        if ending in ("complete", "error") and responder.status is not None:
            return Failure(ending)
        message = "The gateway shut down before this reply was whole."
        return Failure(ending or "cut", (503, message, RETRY))
    # The type and the traceback are logged, but not the text, which could quote a header or a body.
    log.error(
        "Internal error.", exc_info=(type(error), Exception(type(error)), error.__traceback__)
    )
    return Failure(ending or "cut", (500, "The gateway failed. Its log has the cause.", RETRY))
