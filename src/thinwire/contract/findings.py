"""What `check` and `repair` hand back.

None of it quotes prompt text or secrets, so all of it may be logged.
"""

from collections.abc import Iterable
from typing import Literal

import msgspec

from thinwire.protocol.api import JSONObject
from thinwire.protocol.errors import BadRequestError, error_body
from thinwire.protocol.headers import ResponseInfo

Severity = Literal["error", "warning"]
Endpoint = Literal["messages", "count_tokens", "batch"]


class Finding(msgspec.Struct, frozen=True):
    """One fault. An error means that the API will refuse the request."""

    code: str
    severity: Severity
    path: str
    """Such as `messages.2.content.0`. Empty for the request as a whole."""
    message: str
    help: str
    api_message: str
    """The API's own wording, with its path prefix. Where that is unknown, `path: message`."""
    fix: str | None = None
    """What `repair` can do about it, once it is an error."""
    fix_is_safe: bool = False

    def __str__(self) -> str:
        place = f" at {self.path}" if self.path else ""
        return f"{self.severity}[{self.code}]{place}: {self.message}"


def has_errors(findings: Iterable[Finding]) -> bool:
    return any(finding.severity == "error" for finding in findings)


class Change(msgspec.Struct, frozen=True):
    """One thing that `repair` did. `path` is the place as it was when the change was made."""

    code: str
    path: str
    description: str
    safe: bool


class Repair(msgspec.Struct, frozen=True):
    """A repaired copy of a request, what was done to it, and what `check` still finds."""

    request: JSONObject
    changes: list[Change]
    remaining: list[Finding]

    def __repr__(self) -> str:
        return f"Repair(request=..., changes={self.changes}, remaining={self.remaining})"


class ContractError(BadRequestError):
    """The API would refuse this request, so it was not sent.

    The text starts with the API's wording for the first error, because programs recover from a
    400 by matching that. `body` is the 400 that a server should answer with.
    """

    _SHOWN = 10

    def __init__(self, findings: Iterable[Finding]) -> None:
        self.findings = list(findings)
        errors = [f for f in self.findings if f.severity == "error"] or self.findings
        lines = [error.api_message for error in errors[:1]]
        for error in errors[: self._SHOWN]:
            lines += [f"  {error}", f"    help: {error.help}"]
        if len(errors) > self._SHOWN:
            lines.append(f"  and {len(errors) - self._SHOWN} more")
        text = "\n".join(lines)
        super().__init__(error_body(400, text), ResponseInfo(400, {}))
        self.message, self.args = text, (text,)
