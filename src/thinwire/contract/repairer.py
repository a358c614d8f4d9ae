"""Apply the rules' fixes until nothing more can be fixed.

Only errors are fixed, so a request that the API accepts is never changed. Each round applies the
fixes of the first rule that has any and then checks again, so no fix works from a stale picture.
A fix is a function of the fault and its neighbours, never of the time or the length of the history:
the same turns come out as the same bytes on every later request, and the prompt cache holds.

On some models a thinking block is valid only while all that precedes it is unchanged. There a fix
that edits such a prefix is declined or, if unsafe fixes are allowed, the thinking goes with it.

One fix can cause or uncover another error. If that one then can't be fixed, the repair begins again
without the fix, so what comes back never breaks a rule that the request did not.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, Final

import msgspec

from thinwire.contract.checker import (
    Unreadable,
    Verdict,
    errors_first,
    judge,
    parse,
    parts,
    terms_of,
    view_of,
)
from thinwire.contract.edits import Edit, Fix, Path, apply, plain_copy, put, remove
from thinwire.contract.findings import Change, Endpoint, Finding, Repair
from thinwire.contract.policy import DEFAULT_POLICY, Policy
from thinwire.contract.rules.thinking import bound_thinking
from thinwire.contract.shapes import Object
from thinwire.contract.view import Terms, View
from thinwire.contract.wording import dotted
from thinwire.models.hosting import FIRST_PARTY
from thinwire.protocol.api import LATEST_VERSION, JSONObject

_MAX_ROUNDS: Final = 100
_DECLINED: Final = (
    "not repaired, because the fix edits what precedes signed thinking, which this model would "
    "then refuse; an unsafe repair drops that thinking too"
)


def repair(
    request: object,
    *,
    version: str = LATEST_VERSION,
    betas: Sequence[str] | None = None,
    unsafe: bool = False,
    endpoint: Endpoint = "messages",
    policy: Policy | None = None,
    platform: str = FIRST_PARTY,
) -> Repair:
    """A copy of the request with its errors fixed, as far as they can be.

    Safe fixes keep the meaning. `unsafe=True` also allows those that add or drop content. To have
    a warning fixed, promote it. The copy breaks no rule that the request did not. What is not a
    JSON object at all comes back as `{}`.
    """
    return repair_under(request, terms_of(version, betas, endpoint, platform), policy, unsafe)


def repair_under(request: object, terms: Terms, policy: Policy | None, unsafe: bool) -> Repair:
    body: JSONObject = {}
    changes: list[Change] = []
    remaining: list[Finding] = []
    edits = []
    try:
        body = parse(request)
        for prefix, part, shape in parts(body, terms.endpoint):
            done = repair_part(part, shape, terms, policy, unsafe, prefix)
            changes += done.changes
            remaining += done.remaining
            if prefix:
                edits.append(put(prefix, done.request))
            elif "requests" not in body or terms.endpoint != "batch":
                body = done.request
    except Unreadable as unreadable:
        return Repair(dict(body), [], [unreadable.verdict.finding()])
    return Repair(plain_copy(apply(body, edits)), changes, errors_first(remaining))


def repair_part(
    body: JSONObject,
    shape: Object,
    terms: Terms,
    policy: Policy | None,
    unsafe: bool,
    prefix: Path = (),
) -> Repair:
    withheld: dict[str, str] = {}
    """Rules whose fixes are not to be made, each with the error that they led to."""
    changes: list[Change] = []
    while True:
        done, caused = _fix_all(body, shape, terms, policy, unsafe, prefix, withheld)
        if caused:
            withheld |= caused
        elif withheld and done.changes and len(changes) < _MAX_ROUNDS:
            # With the rest mended, a fix that was withheld may be harmless.
            body, changes, withheld = done.request, changes + done.changes, {}
        else:
            return Repair(done.request, changes + done.changes, done.remaining)


def _fix_all(
    body: JSONObject,
    shape: Object,
    terms: Terms,
    policy: Policy | None,
    unsafe: bool,
    prefix: Path,
    withheld: dict[str, str],
) -> tuple[Repair, dict[str, str]]:
    """Also gives each rule whose fix has left a new error, with the code of that error."""
    changes: list[Change] = []
    fixes: list[tuple[Verdict, Fix]] = []
    original: set[str] = set()
    causes: dict[str, str] = {}
    for rounds_left in range(_MAX_ROUNDS, -1, -1):
        view = view_of(body, shape, terms)
        verdicts = judge(view, policy or DEFAULT_POLICY, limit=None)
        errors = dict.fromkeys(verdict.code for verdict in verdicts if verdict.is_error)
        if fixes:
            causes = {
                new: causes.get(new, fixes[0][0].code) for new in errors if new not in original
            }
        else:
            original.update(errors)
        allowed = [verdict for verdict in verdicts if verdict.code not in withheld]
        fixes = _next_fixes(view, allowed, unsafe) if "requests" not in view.body else []
        if not fixes or not rounds_left:
            break
        edits = [edit for _, fix in fixes for edit in fix.edits]
        changes += [
            Change(verdict.code, dotted((*prefix, *verdict.fault.path)), fix.description, fix.safe)
            for verdict, fix in fixes
        ]
        for path in _invalidated(view, edits):
            edits.append(remove(path))
            description = "drop thinking that was bound to the history before this repair"
            changes.append(Change("stale-thinking", dotted((*prefix, *path)), description, False))
        body = apply(body, edits)
    remaining = [_explained(view, verdict, prefix, withheld) for verdict in verdicts]
    return Repair(body, changes, remaining), {cause: new for new, cause in causes.items()}


def _next_fixes(view: View, verdicts: list[Verdict], unsafe: bool) -> list[tuple[Verdict, Fix]]:
    """The allowed fixes of the first rule that has any. Those that overlap wait for next round."""
    for _, of_one_rule in groupby(verdicts, key=lambda verdict: verdict.code):
        chosen = []
        replaced: set[Path] = set()
        entered: set[Path] = set()
        for verdict in of_one_rule:
            fix = verdict.fault.fix
            if not (verdict.is_error and fix and (unsafe or fix.safe)):
                continue
            fix = fix.plan() if fix.plan else fix
            if not fix.edits or (not unsafe and _breaks_binding(view, fix)):
                continue
            replaces = {edit.path for edit in fix.edits if edit.action != "insert"}
            enters = {edit.path[:n] for edit in fix.edits for n in range(1, len(edit.path))}
            if replaced.isdisjoint(replaces | enters) and entered.isdisjoint(replaces):
                replaced |= replaces
                entered |= enters
                chosen.append((verdict, fix))
        if chosen:
            return chosen
    return []


def _start_of_change(edits: Sequence[Edit]) -> Any:
    """The first place in the prompt that the edits change: a path, `()` for all of it, or None."""
    places = [
        edit.path[:4] if edit.path[0] == "messages" else ()
        for edit in edits
        if edit.path[0] in ("tools", "system", "messages") and "cache_control" not in edit.path
    ]
    return min(places, key=_order, default=None)


def _order(path: Path) -> list[int]:
    return [step for step in path if isinstance(step, int)]


def _breaks_binding(view: View, fix: Fix) -> bool:
    bound, start = view.once(bound_thinking), _start_of_change(fix.edits)
    if not bound or start is None or _order(start) > _order(bound[-1]):
        return False
    spares_the_last = all(edit.path != bound[-1][: len(edit.path)] for edit in fix.edits)
    return spares_the_last or bool(_invalidated(view, list(fix.edits)))


def _invalidated(view: View, edits: list[Edit]) -> list[Path]:
    """The thinking blocks that the edits would leave in place, but no longer valid."""
    start = _start_of_change(edits)
    if start is None:
        return []
    gone = {edit.path for edit in edits if edit.action != "insert"}
    return [
        path
        for path in view.once(bound_thinking)
        if _order(path) >= _order(start) and gone.isdisjoint((path, path[:3], path[:2]))
    ]


def _explained(view: View, verdict: Verdict, prefix: Path, withheld: dict[str, str]) -> Finding:
    finding, fix = verdict.finding(prefix), verdict.fault.fix
    if not (verdict.is_error and fix):
        return finding
    if verdict.code in withheld:
        reason = f"not repaired, because the fix leads to `{withheld[verdict.code]}`"
    elif fix.safe and _breaks_binding(view, fix):
        reason = _DECLINED
    else:
        return finding
    return msgspec.structs.replace(finding, help=f"{finding.help}; {reason}", fix_is_safe=False)
