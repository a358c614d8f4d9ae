"""Run the rules over a request."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from thinwire.contract.bounds import MAX_FINDINGS_PER_RULE
from thinwire.contract.description import BATCH, REQUESTS
from thinwire.contract.edits import ARRAY, Path
from thinwire.contract.findings import Endpoint, Finding
from thinwire.contract.policy import DEFAULT_POLICY, Policy
from thinwire.contract.rule import Fault, RegisteredRule
from thinwire.contract.rules import ENTRIES
from thinwire.contract.rules.body import nesting_fault, syntax_fault
from thinwire.contract.shapes import Object
from thinwire.contract.view import Terms, View
from thinwire.contract.wording import dotted
from thinwire.models.catalogue import find_hosting
from thinwire.models.hosting import FIRST_PARTY
from thinwire.protocol.api import LATEST_VERSION, JSONObject, split_betas

OnView = Callable[[Path, View], None]
"""Takes the request itself, with an empty path, and then each entry if it is a batch."""


class Verdict(NamedTuple):
    """A fault, with its rule's code and whether the policy makes it an error."""

    code: str
    is_error: bool
    fault: Fault

    def finding(self, prefix: Path = ()) -> Finding:
        fault, path = self.fault, dotted((*prefix, *self.fault.path))
        wording = fault.api or ("{path}: " if path else "") + fault.message
        return Finding(
            self.code,
            "error" if self.is_error else "warning",
            path,
            fault.message,
            fault.help,
            wording.replace("{path}", path),
            fault.fix.description if fault.fix else None,
            fault.fix.safe if fault.fix else False,
        )


class Unreadable(Exception):
    """No rule can run on this request."""

    def __init__(self, code: str, fault: Fault) -> None:
        self.verdict = Verdict(code, True, fault)


def check(
    request: object,
    *,
    version: str = LATEST_VERSION,
    betas: Sequence[str] | None = None,
    endpoint: Endpoint = "messages",
    policy: Policy | None = None,
    platform: str = FIRST_PARTY,
) -> list[Finding]:
    """Everything wrong with a request, given as a dict or as JSON bytes. Errors come first.

    `betas=None` leaves betas unjudged; a sequence means exactly those. With `endpoint="batch"`
    the request is a whole batch or the `params` of one entry. With a `platform`, such as
    `"bedrock"`, what that one lacks is found too. No request makes this raise.
    """
    return check_under(request, terms_of(version, betas, endpoint, platform), policy)


def check_under(
    request: object,
    terms: Terms,
    policy: Policy | None,
    size_bytes: int = 0,
    on_view: OnView | None = None,
) -> list[Finding]:
    findings: list[Finding] = []
    try:
        body, parsed_bytes = parse_sized(request)
        for prefix, view in views(body, terms, size_bytes or parsed_bytes):
            if on_view is not None:
                on_view(prefix, view)
            findings += [each.finding(prefix) for each in judge(view, policy or DEFAULT_POLICY)]
    except Unreadable as unreadable:
        return [unreadable.verdict.finding()]
    return errors_first(findings)


def errors_first(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: finding.severity != "error")


def terms_of(
    version: str, betas: Sequence[str] | None, endpoint: Endpoint, platform: str = FIRST_PARTY
) -> Terms:
    if endpoint not in REQUESTS:
        raise ValueError(f"endpoint must be one of {', '.join(REQUESTS)}, not {endpoint!r}")
    if betas:
        betas = split_betas(betas if isinstance(betas, str) else ",".join(betas))
    hosting = None if platform == FIRST_PARTY else find_hosting(platform)
    return Terms(version, betas, endpoint, hosting=hosting)


def parse(request: object) -> JSONObject:
    return parse_sized(request)[0]


def parse_sized(request: object) -> tuple[JSONObject, int]:
    """With its size, if it came as bytes that hold no lone surrogate, and otherwise with zero."""
    size_bytes = 0
    if isinstance(request, (bytes, bytearray, memoryview)):
        try:
            request, size_bytes = _decode(request)
        except RecursionError:
            raise Unreadable("too-deep", nesting_fault(())) from None
        except ValueError as error:
            raise Unreadable("invalid-json", syntax_fault(error)) from None
    if not isinstance(request, dict):
        raise Unreadable("invalid-json", syntax_fault(None))
    return request, size_bytes


def _decode(content: bytes | bytearray | memoryview) -> tuple[Any, int]:
    try:
        return msgspec.json.decode(content), len(content)
    except ValueError:
        # The standard parser lets a lone surrogate through, so that a rule can give its path.
        return json.loads(bytes(content).decode(), parse_constant=_refuse_constant), 0


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON value")


def parts(body: JSONObject, endpoint: Endpoint) -> Iterator[tuple[Path, JSONObject, Object]]:
    """What is judged separately: the request itself, or a batch and each request in it."""
    if endpoint != "batch" or "requests" not in body:
        yield (), body, REQUESTS[endpoint]
        return
    yield (), body, BATCH
    for index, entry in enumerate(body["requests"] if isinstance(body["requests"], ARRAY) else ()):
        if isinstance(entry, dict) and isinstance(entry.get("params"), dict):
            yield ("requests", index, "params"), entry["params"], REQUESTS[endpoint]


def views(body: JSONObject, terms: Terms, size_bytes: int) -> Iterator[tuple[Path, View]]:
    for prefix, part, shape in parts(body, terms.endpoint):
        yield prefix, view_of(part, shape, terms, 0 if prefix else size_bytes)


def view_of(body: JSONObject, shape: Object, terms: Terms, size_bytes: int = 0) -> View:
    try:
        return View(body, shape, terms, size_bytes)
    except RecursionError:
        raise Unreadable("too-deep", nesting_fault(())) from None


def judge(view: View, policy: Policy, limit: int | None = MAX_FINDINGS_PER_RULE) -> list[Verdict]:
    """The faults of a request, in the order of the rules."""
    verdicts = []
    for entry in _rules_for(frozenset(view.features), policy):
        left = limit
        for fault in entry.check(view):
            rule = entry.rule
            is_sure = (
                fault.sure and rule.severity == "error" and (view.is_claude or rule.any_server)
            )
            verdicts.append(Verdict(rule.code, is_sure or rule.code in policy.promote, fault))
            if left and not (left := left - 1):
                break
    return verdicts


@lru_cache(maxsize=512)
def _rules_for(features: frozenset[str], policy: Policy) -> list[RegisteredRule]:
    return [entry for entry in ENTRIES if entry.features & features and policy.runs(entry.rule)]
