"""All that the gateway learns from a request's body, which is parsed once and then let go."""

from collections.abc import Sequence
from typing import Final

import msgspec

from thinwire.contract import Change, Finding
from thinwire.contract.checker import Unreadable, Verdict, parse_sized, views
from thinwire.contract.rules.body import nesting_fault
from thinwire.contract.vetting import Vetting, vet
from thinwire.contract.view import Terms
from thinwire.gateway.admit.survey import Affinity, Demand, RequestSurvey, TooDeep
from thinwire.http.headers import RawHeaders
from thinwire.protocol.encoding import to_json

MAX_JSON_VALUES: Final = 10_000_000


class Inspection(msgspec.Struct, frozen=True):
    is_readable: bool = False
    findings: Sequence[Finding] = ()
    changes: Sequence[Change] = ()
    model: str = ""
    other_models: tuple[str, ...] = ()
    """Fallbacks, advisors, and the entries of a batch."""
    demand: Demand = Demand()
    affinity: Affinity = Affinity()

    def headers(self) -> RawHeaders:
        """What tells the caller which rules its request broke, and which were repaired."""
        if not (self.findings or self.changes):
            return []
        lists = ((b"x-thinwire-findings", self.findings), (b"x-thinwire-repairs", self.changes))
        return [(name, ", ".join(codes_of(items)).encode()) for name, items in lists if items]


NOT_INSPECTED: Final = Inspection()


def codes_of(items: Sequence[Finding] | Sequence[Change]) -> list[str]:
    """Each rule's code once, in order."""
    return list({item.code: None for item in items}) if items else []


def inspect_body(body: bytes, terms: Terms, vetting: Vetting) -> tuple[Inspection, bytes | None]:
    """Also gives the repaired body, if it was repaired.

    This is a pure function of plain values, so that it can run in another process.
    """
    if len(body) > MAX_JSON_VALUES and sum(map(body.count, b",[{")) > MAX_JSON_VALUES:
        message = f"the body has over {MAX_JSON_VALUES:,} JSON values"
        finding = Finding("too-deep", "error", "", message, "split it", message)
    else:
        try:
            return _inspect(body, terms, vetting)
        except Unreadable as unreadable:
            finding = unreadable.verdict.finding()
        except TooDeep:
            finding = Verdict("too-deep", True, nesting_fault(())).finding()
    return Inspection(findings=[finding]), None


def _inspect(body: bytes, terms: Terms, vetting: Vetting) -> tuple[Inspection, bytes | None]:
    request, sound_bytes = parse_sized(body)  # knowing its size saves the checker a pass
    survey = RequestSurvey(len(body))
    vetted = vet(request, terms, vetting, sound_bytes=sound_bytes, on_view=survey.add)
    repaired = to_json(vetted.request) if vetted.changes else None
    if repaired or vetting.check == "off":  # then the survey has not seen what will be sent
        survey = RequestSurvey(len(repaired or body))
        for prefix, view in views(vetted.request, terms, 0 if repaired else sound_bytes):
            survey.add(prefix, view)
    model = vetted.request.get("model")
    inspection = Inspection(
        True,
        vetted.findings,
        vetted.changes,
        model if isinstance(model, str) else "",
        tuple(dict.fromkeys(survey.other_models)),
        survey.demand,
        survey.affinity,
    )
    return inspection, repaired
