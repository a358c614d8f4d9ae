"""How a phase refuses a request."""

from collections.abc import Mapping
from typing import Literal

Reason = Literal[
    "key",
    "expired",
    "address",
    "route",
    "model",
    "request",
    "contract",
    "size",
    "busy",
    "budget",
    "holds",
    "rate",
    "ledger",
    "upstream",
]
"""Why, in one word, for the audit log and the metrics."""


class Refused(Exception):
    """The gateway answers this request itself, in the API's error shape."""

    def __init__(
        self,
        status: int,
        reason: Reason,
        message: str,
        *,
        retry: bool = False,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status, self.reason = status, reason
        self.headers = {"x-should-retry": str(retry).lower(), **(headers or {})}


def busy(what: str) -> Refused:
    message = f"The gateway is at its limit of {what}. Try again shortly."
    return Refused(529, "busy", message, retry=True, headers={"retry-after": "1"})


def ledger_is_down() -> Refused:
    message = "The gateway can't use its ledger, so it can't tell what this key has left."
    return Refused(503, "ledger", message, retry=True, headers={"retry-after": "1"})
