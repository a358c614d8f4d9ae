"""All that the gateway learns from a request's body, which is parsed once and then let go.

`inspect` is a pure function of plain values, so that a large body can go to another process.
"""

from collections.abc import Iterator, Sequence
from hashlib import blake2b
from typing import Any, Final

import msgspec

from thinwire.contract import Change, Finding, Policy
from thinwire.contract.checker import Unreadable, errors_first, judge, parse_sized, views
from thinwire.contract.edits import ARRAY, CONTAINER
from thinwire.contract.findings import has_errors
from thinwire.contract.repairer import repair_under
from thinwire.contract.rules.body import nesting_fault
from thinwire.contract.view import Terms, View, size_of
from thinwire.protocol.api import JSONObject
from thinwire.protocol.encoding import to_json

MAX_JSON_VALUES: Final = 10_000_000
_CALLER_RUN_TOOLS: Final = ("bash", "text_editor", "memory", "computer", "browser", "wait")
# The user's own data, or the record of an earlier turn, where `model` is only a word.
_NOT_SETTINGS: Final = frozenset(
    {
        "requests",
        "messages",
        "system",
        "input_schema",
        "input_examples",
        "schema",
        "input",
        "metadata",
    }
)
_PLAIN_BLOCKS: Final = frozenset(
    {"text", "image", "document", "tool_use", "tool_result", "thinking", "fallback"}
)
ANY_MODEL: Final = "(chosen by the API)"


class InspectTerms(msgspec.Struct, frozen=True):
    setting: Terms
    policy: Policy | None
    """`None` if the rules are not to run."""
    repairs: bool
    unsafe: bool


class Inspection(msgspec.Struct):
    is_readable: bool = False
    findings: Sequence[Finding] = ()
    changes: Sequence[Change] = ()
    repaired_body: bytes | None = None

    model: str = ""
    other_models: tuple[str, ...] = ()
    """Fallbacks, advisors, and the entries of a batch."""
    max_tokens: int | None = None
    """`None` unless it is a positive integer."""
    pricing: JSONObject = {}
    """The settings that multiply the price."""
    caches: bool = False
    text_bytes: int = 0
    images: int = 0
    documents: int = 0
    caller_tools: int = 0
    server_tools: int = 0
    search_limits: tuple[int | None, ...] = ()
    """The `max_uses` of each web search tool."""

    conversation: bytes = b""
    """The same for every turn of a conversation."""
    follows_a_turn: bool = False
    uses_files: bool = False


def inspect(body: bytes, terms: InspectTerms) -> Inspection:
    if len(body) > MAX_JSON_VALUES and sum(map(body.count, b",[{")) > MAX_JSON_VALUES:
        message = f"the body has over {MAX_JSON_VALUES:,} JSON values"
        return Inspection(findings=[Finding("too-deep", "error", "", message, "split it", message)])
    try:
        request, sound_bytes = parse_sized(body)
        found = _survey(request, len(body), terms, sound_bytes)
        if terms.repairs and has_errors(found.findings):
            done = repair_under(request, terms.setting, terms.policy, terms.unsafe)
            if done.changes:
                body = to_json(done.request)
                already_judged = msgspec.structs.replace(terms, policy=None)
                found = _survey(done.request, len(body), already_judged)
                found.changes, found.repaired_body = done.changes, body
            found.findings = done.remaining
    except Unreadable as unreadable:
        return Inspection(findings=[unreadable.verdict.finding()])
    return found


def _survey(
    request: JSONObject, size_bytes: int, terms: InspectTerms, sound_bytes: int = 0
) -> Inspection:
    model = request.get("model")
    found = Inspection(True, model=model if isinstance(model, str) else "", text_bytes=size_bytes)
    findings: list[Finding] = []
    others: list[str] = []
    for prefix, view in views(request, terms.setting, sound_bytes):
        if "too-deep" in view.features:  # a limit, so no policy turns it off
            raise Unreadable("too-deep", nesting_fault(()))
        if terms.policy:
            findings += [verdict.finding(prefix) for verdict in judge(view, terms.policy)]
        others += _other_models(view, is_entry=bool(prefix))
        if not prefix:
            _measure(view, found)
    found.findings, found.other_models = errors_first(findings), tuple(dict.fromkeys(others))
    return found


def _other_models(view: View, *, is_entry: bool) -> Iterator[str]:
    """Every `model` outside the user's own data, so that a field that is new can't hide one."""
    request = view.raw
    if is_entry:
        yield str(request.get("model"))
    if isinstance(request.get("fallbacks"), str):
        yield ANY_MODEL
    pending = [v for k, v in request.items() if isinstance(v, CONTAINER) and k not in _NOT_SETTINGS]
    for kind, placed in view.blocks.items():
        if kind not in _PLAIN_BLOCKS:
            pending += [block for _, block in placed]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            if isinstance(model := value.get("model"), str):
                yield model
            pending += [
                v for k, v in value.items() if isinstance(v, CONTAINER) and k not in _NOT_SETTINGS
            ]
        elif isinstance(value, ARRAY):
            pending += value


def _positive(value: object) -> int | None:
    return value if type(value) is int and value > 0 else None


def _measure(view: View, found: Inspection) -> None:
    request = view.body
    found.max_tokens = _positive(request.get("max_tokens"))
    found.pricing = {name: request[name] for name in ("speed", "inference_geo") if name in request}
    fallbacks = request.get("fallbacks")
    for fallback in fallbacks if isinstance(fallbacks, list) else ():  # each may ask for more
        if found.max_tokens and "max_tokens" in fallback:
            found.max_tokens = max(found.max_tokens, _positive(fallback["max_tokens"]) or 0)
        if fallback.get("speed") == "fast":
            found.pricing["speed"] = "fast"
    found.caches = bool(view.marked)
    found.uses_files = "container_upload" in view.blocks
    for _, block in (*view.blocks.get("image", ()), *view.blocks.get("document", ())):
        source = block.get("source", {})
        if source.get("type") in ("text", "content"):
            continue
        if source.get("type") == "base64":
            found.text_bytes -= len(source.get("data", ""))
        found.uses_files |= source.get("type") == "file"
        found.images += block["type"] == "image"
        found.documents += block["type"] == "document"
    for tool in view.tools:
        kind = tool.get("type") or "custom"
        if kind.startswith(_CALLER_RUN_TOOLS):
            found.caller_tools += 1
        elif kind != "custom":
            found.server_tools += 1
            if kind.startswith("web_search"):
                found.search_limits += (_positive(tool.get("max_uses")),)
    # What the server holds or fetches for itself is as unknown to us as a tool's result.
    found.server_tools += bool(request.get("mcp_servers") or view.continues_thread)
    found.server_tools += "tool_addition" in view.blocks or "resumption" in request
    if "compaction" in request or "context_management" in request:
        found.server_tools += "compaction" in request or "compact" in str(
            request["context_management"]
        )
    if view.turns and view.turns[0].blocks:
        found.conversation = _fingerprint(view.turns[0].blocks[:4])
        found.follows_a_turn = len(view.turns) > 1


def _fingerprint(opening: list[tuple[Any, JSONObject]]) -> bytes:
    """Of the first turn, without the cache markers, which move as a conversation grows."""
    told = [block.get("text") or size_of(block.get("source")) for _, block in opening]
    text = "".join(str(part)[-2000:] for part in told)
    return blake2b(text.encode(errors="replace"), digest_size=12).digest()
