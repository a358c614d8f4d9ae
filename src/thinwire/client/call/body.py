"""A JSON request body: encoded once, and checked or repaired as the client's mode says."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

import msgspec

from thinwire.client.call.observer import logger
from thinwire.contract import Change, ContractError, Finding, Policy, Repair, check
from thinwire.contract.checker import check_under
from thinwire.contract.findings import Endpoint, has_errors
from thinwire.contract.refusals import repair_refused
from thinwire.contract.repairer import repair_under
from thinwire.contract.view import Terms
from thinwire.protocol.api import LATEST_VERSION, JSONObject, split_betas
from thinwire.protocol.encoding import to_json
from thinwire.protocol.errors import BadRequestError

CheckMode = Literal["reject", "repair", "observe", "off"]


@dataclass(frozen=True)
class Vetting:
    check: CheckMode
    policy: Policy | None
    unsafe_repairs: bool

    def __post_init__(self) -> None:
        if self.check not in get_args(CheckMode):
            raise ValueError(f"check is one of {get_args(CheckMode)}, not {self.check!r}.")


class Body:
    findings: Sequence[Finding] = ()
    changes: Sequence[Change] = ()
    _repair_terms: tuple[Terms, Policy | None, bool] | None = None
    """Set while one more repair, after a refusal, is allowed."""

    def __init__(self, request: JSONObject) -> None:
        self._set(request)

    def _set(self, request: JSONObject) -> None:
        try:
            self.content = msgspec.json.encode(request)
            self._sound_bytes = len(self.content)
        except RecursionError:
            raise ContractError(check(request)) from None
        except (TypeError, UnicodeEncodeError):
            request = msgspec.to_builtins(request, enc_hook=_plain)
            self.content, self._sound_bytes = to_json(request), 0
        self.request = request

    def vet(self, settings: Vetting, headers: Mapping[str, str], endpoint: Endpoint) -> None:
        """Check the body, and repair it or raise `ContractError` if the mode says so."""
        if settings.check == "off":
            return
        betas = split_betas(headers.get("anthropic-beta", ""))
        setting = Terms(headers.get("anthropic-version", LATEST_VERSION), betas, endpoint)
        self.findings = check_under(self.request, setting, settings.policy, self._sound_bytes)
        if has_errors(self.findings):
            # Judge what is sent: an enum, a dataclass or bytes may have become valid JSON.
            self.request = json.loads(self.content)
            self.findings = check_under(self.request, setting, settings.policy)
        if settings.check == "repair":
            self._repair_terms = terms = (setting, settings.policy, settings.unsafe_repairs)
            if has_errors(self.findings):
                self._adopt(repair_under(self.request, *terms))
        if has_errors(self.findings):
            if settings.check != "observe":
                raise ContractError(self.findings)
            errors = (str(finding) for finding in self.findings if finding.severity == "error")
            logger().warning("Sending a request that the API will refuse: %s", "; ".join(errors))

    def mend(self, error: BadRequestError) -> bool:
        """Repair what the API has refused, once. True if the body is now worth sending again."""
        terms, self._repair_terms = self._repair_terms, None
        if terms is None:
            return False
        return self._adopt(repair_refused(self.request, str(error.api_message), *terms))

    def _adopt(self, repaired: Repair) -> bool:
        if repaired.changes:
            self._set(repaired.request)
            self.findings, self.changes = repaired.remaining, [*self.changes, *repaired.changes]
            for change in repaired.changes:
                logger().info("Repaired %s at %s: %s", change.code, change.path, change.description)
        return bool(repaired.changes)


def _plain(value: Any) -> Any:
    """What the official SDK also takes in a request: its own models, files and iterables."""
    if hasattr(value, "model_dump"):
        api_only = getattr(value, "__api_exclude__", None)
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude=api_only)
    if isinstance(value, os.PathLike):
        return Path(value).read_bytes()  # bytes are sent as base64
    if hasattr(value, "read"):
        return value.read()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, Iterable):
        return list(value)
    hint = " To use functions as tools, call messages.tool_loop." if callable(value) else ""
    raise TypeError(f"A request can't hold a {type(value).__name__}, which is not JSON.{hint}")
