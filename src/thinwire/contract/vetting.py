"""Check a request that is about to be sent, and repair it if that was asked for.

The client, the middleware for the official SDK and the gateway all do this through `vet`, so a
mode means the same in each.
"""

import json
from collections.abc import Sequence
from typing import Literal, get_args

import msgspec

from thinwire.contract.checker import OnView, check_under
from thinwire.contract.findings import Change, Finding, has_errors
from thinwire.contract.policy import Policy
from thinwire.contract.repairer import repair_under
from thinwire.contract.view import Terms
from thinwire.protocol.api import JSONObject

CheckMode = Literal["reject", "repair", "observe", "off"]


class Vetting(msgspec.Struct, frozen=True):
    """What a user has asked to be done about a request's faults."""

    check: CheckMode
    policy: Policy | None
    unsafe_repairs: bool

    def __post_init__(self) -> None:
        if self.check not in get_args(CheckMode):
            raise ValueError(f"check is one of {get_args(CheckMode)}, not {self.check!r}.")

    def refuses(self, findings: Sequence[Finding]) -> bool:
        """Whether a request that is left with these findings must not be sent."""
        return self.check in ("reject", "repair") and has_errors(findings)


class Vetted(msgspec.Struct, frozen=True):
    request: JSONObject
    """What to send. It is a repaired copy if there are `changes`."""
    findings: Sequence[Finding] = ()
    """What is still wrong with it."""
    changes: Sequence[Change] = ()


def vet(
    request: JSONObject,
    terms: Terms,
    vetting: Vetting,
    *,
    sound_bytes: int = 0,
    encoded: bytes | None = None,
    on_view: OnView | None = None,
) -> Vetted:
    """It is for the caller to refuse the request, if `vetting.refuses` the findings.

    Args:
        sound_bytes: The request's size as JSON, if that is known and it has no lone surrogate.
            This saves a pass over it.
        encoded: The JSON that will be sent, for a request that may hold Python values. An enum, a
            dataclass or bytes looks like an error but becomes valid JSON, so any error is
            confirmed on this.
        on_view: Is shown each part of the request before that part is checked, for a caller that
            wants more from it than findings. With `check="off"` it is never called.
    """
    if vetting.check == "off":
        return Vetted(request)
    findings = check_under(request, terms, vetting.policy, sound_bytes, on_view)
    if encoded is not None and has_errors(findings):
        request = json.loads(encoded)
        findings = check_under(request, terms, vetting.policy)
    if vetting.check == "repair" and has_errors(findings):
        done = repair_under(request, terms, vetting.policy, vetting.unsafe_repairs)
        return Vetted(done.request if done.changes else request, done.remaining, done.changes)
    return Vetted(request, findings)
