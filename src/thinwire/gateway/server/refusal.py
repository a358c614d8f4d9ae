"""How a phase refuses a request."""

from collections.abc import Mapping
from typing import Final, Literal

from thinwire.ledger.limits import Shortfall

Reason = Literal[
    "key",
    "expired",
    "token",
    "grant",
    "team",
    "address",
    "route",
    "model",
    "owner",
    "request",
    "contract",
    "size",
    "busy",
    "budget",
    "holds",
    "rate",
    "ledger",
    "issuer",
    "upstream",
]
"""Why, in one word, for the audit log and the metrics."""
_MAY_QUOTE_THE_REQUEST: Final = ("route", "request", "contract", "size")


class Refused(Exception):
    """The gateway answers this request itself, in the API's error shape."""

    shortfall: Shortfall | None = None
    """The limit that it met, if that is why."""

    def __init__(
        self,
        status: int,
        reason: Reason,
        message: str,
        *,
        retry: bool = False,
        headers: Mapping[str, str] | None = None,
        cause: str | None = None,
        who: str | None = None,
        error_type: str | None = None,
    ) -> None:
        """`cause` and `who` are for the audit log, which may be told more than the caller is."""
        super().__init__(message)
        self.cause = cause or (None if reason in _MAY_QUOTE_THE_REQUEST else message)
        self.who, self.error_type = who, error_type
        """`who` names a caller who got no key. `error_type` replaces the status's usual one."""
        self.status, self.reason = status, reason
        self.headers = {"x-should-retry": str(retry).lower(), **(headers or {})}


def busy(what: str) -> Refused:
    message = f"The gateway is at its limit of {what}. Try again shortly."
    return Refused(529, "busy", message, retry=True, headers={"retry-after": "1"})


def ledger_is_down(unknown: str = "what this key has left") -> Refused:
    message = f"The gateway can't use its ledger, so it can't tell {unknown}."
    return Refused(503, "ledger", message, retry=True, headers={"retry-after": "1"})
