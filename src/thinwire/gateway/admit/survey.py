"""What the later phases need to know of a request: its models, its size and its conversation."""

from collections.abc import Iterator
from hashlib import blake2b
from typing import Any, Final

import msgspec

from thinwire.contract.edits import ARRAY, CONTAINER, Path
from thinwire.contract.view import View, size_of
from thinwire.protocol.api import JSONObject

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


class Demand(msgspec.Struct, frozen=True):
    """What decides how much a request can cost. `billing` turns it into a hold."""

    max_tokens: int | None = None
    """`None` unless it is a positive integer."""
    pricing: JSONObject = {}
    """The settings that multiply the price, such as `speed`."""
    caches: bool = False
    text_bytes: int = 0
    """The size of the body, less the base64 of its images and PDFs."""
    images: int = 0
    documents: int = 0
    caller_tools: int = 0
    """Built-in tools that the caller runs. The API adds their definitions to the prompt."""
    server_tools: int = 0
    """Tools and features by which the API can add input that we can't see."""
    search_limits: tuple[int | None, ...] = ()
    """The `max_uses` of each web search tool."""


class Affinity(msgspec.Struct, frozen=True):
    """What ties a request to one upstream. `upstream` chooses by it."""

    conversation: bytes = b""
    """The same for every turn of a conversation."""
    follows_a_turn: bool = False
    uses_files: bool = False


class TooDeep(Exception):
    """The request is nested past the gateway's limit, which no key's policy can turn off."""


class RequestSurvey:
    """Takes notes from the checker's views of a request, so that it is not indexed twice."""

    demand = Demand()
    affinity = Affinity()

    def __init__(self, size_bytes: int) -> None:
        self._size_bytes = size_bytes
        self.other_models: list[str] = []

    def add(self, prefix: Path, view: View) -> None:
        """`prefix` is empty for the request itself, and otherwise leads to an entry of a batch."""
        if "too-deep" in view.features:
            raise TooDeep
        self.other_models += _other_models(view, is_entry=bool(prefix))
        if not prefix:
            media = _media(view)
            self.demand = _demand(view, media, self._size_bytes)
            self.affinity = _affinity(view, media)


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


def _media(view: View) -> list[tuple[str, JSONObject]]:
    """The type and the source of each image or document that is not plain text."""
    return [
        (kind, source)
        for kind in ("image", "document")
        for _, block in view.blocks.get(kind, ())
        if (source := block.get("source", {})).get("type") not in ("text", "content")
    ]


def _demand(view: View, media: list[tuple[str, JSONObject]], text_bytes: int) -> Demand:
    request = view.body
    max_tokens = _positive(request.get("max_tokens"))
    pricing: JSONObject = {
        name: request[name] for name in ("speed", "inference_geo") if name in request
    }
    fallbacks = request.get("fallbacks")
    for fallback in fallbacks if isinstance(fallbacks, list) else ():  # each may ask for more
        if max_tokens and "max_tokens" in fallback:
            max_tokens = max(max_tokens, _positive(fallback["max_tokens"]) or 0)
        if fallback.get("speed") == "fast":
            pricing["speed"] = "fast"
    images = 0
    for kind, source in media:
        images += kind == "image"
        if source.get("type") == "base64":
            text_bytes -= len(source.get("data", ""))
    caller_tools, server_tools, search_limits = 0, _unseen_inputs(view), []
    for tool in view.tools:
        kind = tool.get("type") or "custom"
        if kind.startswith(_CALLER_RUN_TOOLS):
            caller_tools += 1
        elif kind != "custom":
            server_tools += 1
            if kind.startswith("web_search"):
                search_limits.append(_positive(tool.get("max_uses")))
    return Demand(
        max_tokens=max_tokens,
        pricing=pricing,
        caches=bool(view.marked),
        text_bytes=text_bytes,
        images=images,
        documents=len(media) - images,
        caller_tools=caller_tools,
        server_tools=server_tools,
        search_limits=tuple(search_limits),
    )


def _unseen_inputs(view: View) -> int:
    """Features by which the API keeps or fetches input itself. Each counts as a server tool."""
    request = view.body
    is_remote = bool(request.get("mcp_servers") or view.continues_thread)
    is_extended = "tool_addition" in view.blocks or "resumption" in request
    compacts = "compaction" in request or "compact" in str(request.get("context_management", ""))
    return is_remote + is_extended + compacts


def _affinity(view: View, media: list[tuple[str, JSONObject]]) -> Affinity:
    uses_files = "container_upload" in view.blocks
    for _, source in media:
        uses_files |= source.get("type") == "file"
    if not (view.turns and view.turns[0].blocks):
        return Affinity(uses_files=uses_files)
    return Affinity(_fingerprint(view.turns[0].blocks[:4]), len(view.turns) > 1, uses_files)


def _fingerprint(opening: list[tuple[Any, JSONObject]]) -> bytes:
    """A hash of the first turn, without the cache markers, which move as a conversation grows."""
    told = [block.get("text") or size_of(block.get("source")) for _, block in opening]
    text = "".join(str(part)[-2000:] for part in told)
    return blake2b(text.encode(errors="replace"), digest_size=12).digest()
