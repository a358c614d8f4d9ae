"""All that the gateway learns from a request's body, which is parsed once and then let go."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Final, TypeVar

import msgspec
from msgspec.structs import replace

from thinwire.contract import Change, Finding
from thinwire.contract.abridging.cutting import Abridgement, Member, NeedsWhole, Stretch
from thinwire.contract.abridging.memory import findings_within, view_within
from thinwire.contract.abridging.plain import stretches_of
from thinwire.contract.checker import Unreadable, Verdict, parse_sized, views
from thinwire.contract.findings import Endpoint, has_errors
from thinwire.contract.rules.body import nesting_fault
from thinwire.contract.rules.schemas import surveyed
from thinwire.contract.vetting import Vetting, vet
from thinwire.contract.view import Terms, View
from thinwire.contract.waste.fingerprint import Fingerprint, fingerprint_of
from thinwire.gateway.admit.affinity import Affinity
from thinwire.gateway.admit.chat import chat_demand, chat_models, conversation_of, usage_option
from thinwire.gateway.admit.choice import Chooser, ModelChoice, batch_without_aliases, choose
from thinwire.gateway.admit.demand import Demand
from thinwire.gateway.admit.noting import noted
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
    is_unchecked: bool = False
    """Its check has not ended, or failed after it was sent. So it has no findings yet."""
    stretches: dict[Member, Stretch] = {}
    """What has become known of its tools and messages, for the `Inspector` to keep."""
    finish: Callable[[], "Inspection"] | None = None
    """Set if what is left to do can't refuse the request. It gives this with the findings."""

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
    body: bytes | Abridgement,
    terms: Terms | None,
    vetting: Vetting,
    chooser: Chooser | None = None,
    seed: int = 0,
    may_stop_early: bool = False,
) -> tuple[Inspection, bytes | None]:
    """Also gives the new body, if it had to be changed. A chat completion has no `terms`.

    This is a pure function of plain values, so that it can run in another process. It raises
    `NeedsWhole`, and so may the inspection's `finish`.
    """
    text = body if isinstance(body, Abridgement) else Abridgement(body, len(body))
    content = text.content
    if len(content) > MAX_JSON_VALUES and sum(map(content.count, b",[{")) > MAX_JSON_VALUES:
        finding = _too_much(f"has over {MAX_JSON_VALUES:,} JSON values")
    else:
        try:
            if terms is None:
                return _inspect_chat(content, chooser)
            return _inspect(text, terms, vetting, chooser, seed, may_stop_early)
        except Unreadable as unreadable:
            finding = unreadable.verdict.finding()
        except (TooDeep, RecursionError):
            finding = Verdict("too-deep", True, nesting_fault(())).finding()
    if not text.is_whole:
        raise NeedsWhole
    plain = content.replace(b"\0", b"")  # it may be UTF-16
    return Inspection(
        findings=[finding], may_hide_files=b"file_id" in plain or b"\\u00" in plain
    ), None


def _inspect(
    text: Abridgement,
    terms: Terms,
    vetting: Vetting,
    chooser: Chooser | None,
    seed: int,
    may_stop_early: bool,
) -> tuple[Inspection, bytes | None]:
    request, sound_bytes = text.parse()  # knowing its size saves the checker a pass
    text = text if sound_bytes else replace(text, cuts={})  # no prefix of it would parse
    choice, renamed = _resolve(request, text.content, terms, chooser) if chooser else (None, None)
    survey = RequestSurvey(text.size_bytes, choice)
    if terms.endpoint != "batch":
        survey.add((), view := view_within(text, request, terms, sound_bytes))
        if not (found := _surveyed(request, survey)).is_readable:
            return found, None
        if may_stop_early and not _may_be_refused(view, vetting):
            finish = partial(_finished, found, view, text, vetting, seed)
            return replace(found, finish=finish), renamed
        found = _finished(found, view, text, vetting, seed)
        if not (vetting.check == "repair" and has_errors(found.findings)):
            return found, renamed
    on_view = survey.add if terms.endpoint == "batch" else None
    vetted = vet(request, terms, vetting, sound_bytes=sound_bytes, on_view=on_view)
    repaired = to_json(vetted.request) if vetted.changes else None
    if repaired or vetting.check == "off":  # then the survey has not seen what will be sent
        survey = RequestSurvey(len(repaired or text.content), choice)
        for prefix, view in views(vetted.request, terms, 0 if repaired else sound_bytes):
            survey.add(prefix, view)
    if not (found := _surveyed(vetted.request, survey)).is_readable:
        return found, None
    has_fingerprint = _may_be_cached(found, terms.endpoint, text)
    return replace(
        found,
        findings=_capped(vetted.findings),
        changes=_capped(vetted.changes),
        fingerprint=fingerprint_of(vetted.request, seed) if has_fingerprint else None,
    ), repaired or renamed


def _surveyed(request: JSONObject, survey: RequestSurvey) -> Inspection:
    model, others = request.get("model"), dict.fromkeys(survey.other_models)
    if len(others) > MAX_MODELS:
        return Inspection(findings=[_too_much(f"names over {MAX_MODELS} models")])
    if len(survey.files) > MAX_FILES:
        return Inspection(findings=[_too_much(f"names over {MAX_FILES:,} files")])
    return Inspection(
        is_readable=True,
        model=model[:MAX_MODEL_LENGTH] if isinstance(model, str) else "",
        other_models=tuple([name[:MAX_MODEL_LENGTH] for name in others]),
        demand=survey.demand,
        affinity=survey.affinity,
        entries=tuple(survey.entries.values()),
        choice=survey.choice or NOT_INSPECTED.choice,
        files=tuple(survey.files),
    )


def _may_be_refused(view: View, vetting: Vetting) -> bool:
    """A schema that is past our bounds is refused in `observe` too."""
    if vetting.check == "observe":
        return any(each.survey.too_large for each in view.once(surveyed))
    return vetting.check != "off"


def _may_be_cached(found: Inspection, endpoint: Endpoint, text: Abridgement) -> bool:
    is_large = text.size_bytes >= _SMALLEST_CACHED_BYTES
    return endpoint == "messages" and (is_large or bool(found.demand.cache_s))


def _finished(
    found: Inspection, view: View, text: Abridgement, vetting: Vetting, seed: int
) -> Inspection:
    findings = findings_within(text, view, vetting)
    stretches, fingerprint = stretches_of(view, text, findings), None
    if stretches or _may_be_cached(found, view.endpoint, text):
        stretches, fingerprint = noted(view, stretches, seed)
    return replace(
        found,
        findings=_capped(findings),
        fingerprint=fingerprint if view.endpoint == "messages" else None,
        stretches=stretches,
    )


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
