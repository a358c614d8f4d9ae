"""All that the gateway learns from a request's body, which is parsed once and then let go."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Final, TypeVar

import msgspec

from thinwire.contract import Change, Finding
from thinwire.contract.checker import Unreadable, Verdict, parse_sized, views
from thinwire.contract.rules.body import nesting_fault
from thinwire.contract.vetting import Vetting, vet
from thinwire.contract.view import Terms
from thinwire.contract.waste.fingerprint import Fingerprint, fingerprint_of
from thinwire.gateway.admit.affinity import Affinity
from thinwire.gateway.admit.chat import chat_demand, chat_models, conversation_of, usage_option
from thinwire.gateway.admit.choice import Chooser, ModelChoice, batch_without_aliases, choose
from thinwire.gateway.admit.demand import Demand
from thinwire.gateway.admit.survey import MAX_MODEL_LENGTH, Entries, RequestSurvey, TooDeep
from thinwire.http.headers import RawHeaders
from thinwire.protocol.api import JSONObject
from thinwire.protocol.encoding import to_json
from thinwire.protocol.envelope import with_member, with_model

MAX_JSON_VALUES: Final = 10_000_000
MAX_MODELS: Final = 100
MAX_FINDINGS: Final = 100
"""Past this many, only the first of each rule is kept. So it is with repairs."""
MAX_FILES: Final = 200_000
_SMALLEST_CACHED_BYTES: Final = 1024

_Item = TypeVar("_Item", Finding, Change)


class Inspection(msgspec.Struct, frozen=True):
    is_readable: bool = False
    findings: Sequence[Finding] = ()
    changes: Sequence[Change] = ()
    model: str = ""
    """A real one: for an alias, its first choice."""
    other_models: tuple[str, ...] = ()
    """Fallbacks, advisors, and the entries of a batch."""
    demand: Demand = Demand()
    affinity: Affinity = Affinity()
    entries: Sequence[Entries] = ()
    """Those of a batch."""
    choice: ModelChoice = ModelChoice()
    """Empty if the config leaves nothing to choose."""
    files: Sequence[str] = ()
    """The `thing_name` of each file that it, or any entry of it, has the API read."""
    may_hide_files: bool = False
    """We can't read it, but a more lenient parser might find a file's id in it."""
    adds_usage: bool = False
    """It is a chat completion's stream, whose usage we asked for and its caller did not."""
    fingerprint: Fingerprint | None = None
    """Only for a message that may have to do with the prompt cache."""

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


def inspect_body(
    body: bytes,
    terms: Terms | None,
    vetting: Vetting,
    chooser: Chooser | None = None,
    seed: int = 0,
) -> tuple[Inspection, bytes | None]:
    """Also gives the new body, if it had to be changed. A chat completion has no `terms`.

    This is a pure function of plain values, so that it can run in another process.
    """
    if len(body) > MAX_JSON_VALUES and sum(map(body.count, b",[{")) > MAX_JSON_VALUES:
        finding = _too_much(f"has over {MAX_JSON_VALUES:,} JSON values")
    else:
        try:
            if terms is None:
                return _inspect_chat(body, chooser)
            return _inspect(body, terms, vetting, chooser, seed)
        except Unreadable as unreadable:
            finding = unreadable.verdict.finding()
        except TooDeep:
            finding = Verdict("too-deep", True, nesting_fault(())).finding()
    plain = body.replace(b"\0", b"")  # it may be UTF-16
    return Inspection(
        findings=[finding], may_hide_files=b"file_id" in plain or b"\\u00" in plain
    ), None


def _inspect(
    body: bytes, terms: Terms, vetting: Vetting, chooser: Chooser | None, seed: int
) -> tuple[Inspection, bytes | None]:
    request, sound_bytes = parse_sized(body)  # knowing its size saves the checker a pass
    choice, renamed = _resolve(request, body, terms, chooser) if chooser else (None, None)
    survey = RequestSurvey(len(body), choice)
    vetted = vet(request, terms, vetting, sound_bytes=sound_bytes, on_view=survey.add)
    repaired = to_json(vetted.request) if vetted.changes else None
    if repaired or vetting.check == "off":  # then the survey has not seen what will be sent
        survey = RequestSurvey(len(repaired or body), choice)
        for prefix, view in views(vetted.request, terms, 0 if repaired else sound_bytes):
            survey.add(prefix, view)
    model, others = vetted.request.get("model"), dict.fromkeys(survey.other_models)
    if len(others) > MAX_MODELS:
        return Inspection(findings=[_too_much(f"names over {MAX_MODELS} models")]), None
    if len(survey.files) > MAX_FILES:
        return Inspection(findings=[_too_much(f"names over {MAX_FILES:,} files")]), None
    may_be_cached = terms.endpoint == "messages" and (
        survey.demand.cache_s or len(body) >= _SMALLEST_CACHED_BYTES
    )
    inspection = Inspection(
        True,
        _capped(vetted.findings),
        _capped(vetted.changes),
        model[:MAX_MODEL_LENGTH] if isinstance(model, str) else "",
        tuple(name[:MAX_MODEL_LENGTH] for name in others),
        survey.demand,
        survey.affinity,
        tuple(survey.entries.values()),
        survey.choice or NOT_INSPECTED.choice,
        tuple(survey.files),
        fingerprint=fingerprint_of(vetted.request, seed) if may_be_cached else None,
    )
    return inspection, repaired or renamed


def _inspect_chat(body: bytes, chooser: Chooser | None) -> tuple[Inspection, bytes | None]:
    """It is sized and scoped, but no rule judges it."""
    request, sent, choice = parse_sized(body)[0], body, NOT_INSPECTED.choice
    model = request.get("model")
    model = model[:MAX_MODEL_LENGTH] if isinstance(model, str) else ""
    if len(others := dict.fromkeys(chat_models(request))) > MAX_MODELS:
        return Inspection(findings=[_too_much(f"names over {MAX_MODELS} models")]), None
    if chooser and model == request.get("model"):
        choice = choose(conversation_of(request), model, chooser)
        if choice.models[0] != model:
            sent = with_model(sent, model := choice.models[0])
    if options := usage_option(request):
        sent = with_member(sent, "stream_options", options)
    inspection = Inspection(
        is_readable=True,
        model=model,
        other_models=tuple(name[:MAX_MODEL_LENGTH] for name in others),
        demand=chat_demand(request, len(body)),
        choice=choice,
        adds_usage=bool(options),
    )
    return inspection, None if sent is body else sent


def _resolve(
    request: JSONObject, body: bytes, terms: Terms, chooser: Chooser
) -> tuple[ModelChoice, bytes | None]:
    """Puts real models in `request`, and gives the body that has them, if that is another."""
    asked = request.get("model")
    if terms.endpoint == "batch" and chooser.naming.aliases:
        with suppress(ValueError, RecursionError):
            if (renamed := batch_without_aliases(body, chooser)) is not body:
                request.update(parse_sized(renamed)[0])
                return ModelChoice(), renamed
    if terms.endpoint == "batch" or not isinstance(asked, str) or len(asked) > MAX_MODEL_LENGTH:
        return ModelChoice(), None
    choice = choose(request, asked, chooser)
    if choice.models[0] == asked:
        return choice, None
    request["model"] = choice.models[0]
    return choice, with_model(body, choice.models[0])


def _too_much(excess: str) -> Finding:
    return Finding("too-deep", "error", "", f"the body {excess}", "split it", f"the body {excess}")


def _capped(items: Sequence[_Item]) -> Sequence[_Item]:
    if len(items) <= MAX_FINDINGS:
        return items
    kept = list(items[:MAX_FINDINGS])
    codes = {item.code for item in kept}
    for item in items[MAX_FINDINGS:]:
        if item.code not in codes:
            codes.add(item.code)
            kept.append(item)
    return kept
