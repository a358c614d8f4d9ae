"""A request as the rules see it: walked once, and indexed.

Whatever has the wrong shape is reported and then left out of `body`. So a rule can trust that a
field it finds is of the right type or null, though any field may be missing.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, Final, TypeVar

import msgspec

from thinwire.contract.description import BLOCK, IN_RESULTS_ONLY, MATERIAL, TOOL
from thinwire.contract.edits import ARRAY, Abridged, Path, apply, present_in, put, remove
from thinwire.contract.findings import Endpoint
from thinwire.contract.shapes import Mismatch, Object
from thinwire.models.catalogue import Model, find_model, first_party_id
from thinwire.models.hosting import Hosting
from thinwire.models.ids import is_named_claude
from thinwire.protocol.api import OLDEST_VERSION, VERSIONS, JSONObject

T = TypeVar("T")

Placed = tuple[Path, JSONObject]
"""A block and its path. String content appears as a text block whose path ends in `content`."""

UNKNOWN_MODEL: Final = Model(id="")
_HUGE_BYTES: Final = 32 * 1024 * 1024
_UNTRUSTED: Final = ("wrong-type", "invalid-value", "out-of-range")
_HOLDS_BLOCKS: Final = frozenset({"tool_result", "search_result", "document"})
_BLOCK_FEATURES: Final = {kind: f"block:{kind}" for kind in BLOCK.variants}
_PLAIN_TOOL: Final = frozenset({"name", "description", "input_schema"})
_TOOL_OPTIONS: Final = ("allowed_callers", "defer_loading", "input_examples")
FAMILIES: Final = {
    kind: "tool_search" if kind.startswith("tool_search") else kind.rstrip("0123456789").rstrip("_")
    for kind in TOOL.variants
}
"""Each type of tool without its version, such as `web_search`."""

# MessagePack copies strings where JSON would scan them, so it is the cheap way to learn a value's
# size, to tell values apart, and to meet any lone surrogate or cycle in them.
pack: Final = msgspec.msgpack.Encoder(enc_hook=lambda _: None).encode


def pack_any(value: Any) -> bytes:
    try:
        return pack(value)
    except (ValueError, OverflowError):
        return ascii(value).encode()


def size_of(value: Any) -> int:
    """Roughly the bytes that `value` takes as JSON."""
    return len(pack_any(value))


class Terms(msgspec.Struct, frozen=True):
    """What a request is judged under, besides its body."""

    version: str
    betas: Sequence[str] | None
    endpoint: Endpoint
    model: Model | None = None
    """Stands in for the catalogue's entry, when a refusal has taught us better."""
    hosting: Hosting | None = None
    """The platform, unless it is the first party."""


class Turn(msgspec.Struct):
    """Consecutive messages of one role, which the API reads as one. System messages are skipped."""

    role: str
    first: int
    last: int
    blocks: list[Placed]


class View:
    def __init__(self, raw: JSONObject, shape: Object, terms: Terms, size_bytes: int = 0) -> None:
        """`size_bytes` is given for what is known to be sound JSON, which saves a pass over it."""
        self.raw = raw
        self.version, self.betas, self.endpoint = terms.version, terms.betas, terms.endpoint
        self.features = {"request", "batch"} if terms.endpoint == "batch" else {"request"}
        """Rules are chosen by these: its fields, `block:` and `tool:` types, and mismatches."""
        try:
            self.size_bytes = size_bytes or len(pack(raw))
        except (ValueError, OverflowError):
            self.size_bytes = size_of(raw)
            self.features.add("unencodable")
        if self.size_bytes > _HUGE_BYTES:
            self.features.add("huge")

        self.mismatches: list[Mismatch] = []
        if "tools" in raw or not shape.fits(raw):  # a built-in tool never fits
            shape.look_inside(raw, (), self.mismatches)
        self.body = body = self._trusted_part(shape) if self.mismatches else raw
        self.features.update(body)

        self.model_id: str = body.get("model") or ""
        """Its `model`, as the first party writes it."""
        self.hosting = hosting = terms.hosting
        if hosting:
            self.model_id = terms.model.id if terms.model else first_party_id(self.model_id)
            self._take_clouds_terms(hosting)
        self.model = terms.model or find_model(self.model_id) or UNKNOWN_MODEL
        if hosting and self.model.id in hosting.fast_models:
            self.model = msgspec.structs.replace(self.model, fast_mode=None)
        self.is_claude = (
            self.model.claude or bool(hosting) or is_named_claude(self.model_id or "claude")
        )
        """If not, another server will answer, and only the rules for `any_server` are errors."""
        self.messages: Sequence[JSONObject] = body.get("messages", ())
        self.tools: Sequence[JSONObject] = body.get("tools", ())
        self.special_tools: list[JSONObject] = []
        """Those with more than a name, a description and a schema."""
        self.turns: list[Turn] = []
        self.system_messages: list[int] = []
        self.empty_messages: list[int] = []
        self.blocks: defaultdict[Any, list[Placed]] = defaultdict(list)
        """Blocks by type, from `system`, the messages and inside other blocks."""
        self.built_in: dict[str, list[Placed]] = {}
        """The built-in tools of the types that we know, by family."""
        self.marked: list[Placed] = []
        """Whatever has a cache marker, in the order of the prompt."""
        self._memo: dict[Any, Any] = {}
        self._index()

    def once(self, analyse: Callable[["View"], T]) -> T:
        """The result of an analysis that several rules share."""
        if analyse not in self._memo:
            self._memo[analyse] = analyse(self)
        result: T = self._memo[analyse]
        return result

    def option(self, *path: str) -> Any:
        """A nested setting, such as `option("thinking", "type")`, or `None`."""
        value: Any = self.body
        for name in path:
            value = value.get(name) if isinstance(value, dict) else None
        return value

    def size_of(self, item: Any) -> int:
        """Like `size_of`, for a tool or a message, which may be a stand-in."""
        for items in (self.raw.get("tools"), self.raw.get("messages")):
            if type(items) is Abridged and id(item) in items.sizes:
                return items.sizes[id(item)]
        return size_of(item)

    def role_at(self, path: Path) -> str | None:
        index: Any = path[1] if path[0] == "messages" else None
        return None if index is None else self.messages[index].get("role")

    def has_beta(self, *prefixes: str) -> bool:
        return any(name.startswith(prefixes) for name in self.betas or ())

    @property
    def continues_thread(self) -> bool:
        """Whether the server holds earlier turns, and maybe tools, that we can't see."""
        return self.option("thread", "type") not in (None, "create")

    @property
    def resumes(self) -> bool:
        """Whether it sends an unfinished turn back, which the API then takes just as it is."""
        return bool(self.option("resumption", "token"))

    def _take_clouds_terms(self, hosting: Hosting) -> None:
        """A body may have the version and the betas itself, as Bedrock and Vertex take them."""
        self.features.add("platform")
        if isinstance(own := self.raw.get("anthropic_version"), str):
            self.version = own if own in VERSIONS else OLDEST_VERSION
        self.version = hosting.version_for(self.model_id, self.version)
        if self.betas is not None and isinstance(listed := self.raw.get("anthropic_beta"), ARRAY):
            self.betas = (*self.betas, *map(str, listed))

    def _trusted_part(self, shape: Object) -> JSONObject:
        self.features.update(mismatch.problem for mismatch in self.mismatches)
        # A tool that lost only its type would pass for a custom one that has been inspected.
        paths = [
            path[:2] if path[0] == "tools" and path[2:] == ("type",) else path
            for path in (m.path for m in self.mismatches if m.problem in _UNTRUSTED)
        ]
        edits = [put(path, {}) if isinstance(path[-1], int) else remove(path) for path in paths]
        return {k: v for k, v in apply(self.raw, edits).items() if k in shape.fields}

    def _index(self) -> None:
        for index, tool in enumerate(self.tools):
            if not _PLAIN_TOOL.issuperset(tool):
                self._index_tool(("tools", index), tool)
        if "system" in self.body:
            self._index_inner(("system",), self.body["system"])
        self._index_messages()
        if self.body.get("cache_control"):
            self.marked.append(((), self.body))

        self.features.update([_BLOCK_FEATURES.get(kind, "block:?") for kind in self.blocks])
        self.blank_texts = [
            placed
            for placed in self.blocks.get("text", ())
            if not (text := placed[1].get("text", "missing")) or text.isspace()
        ]
        if isinstance(system := self.body.get("system"), str) and system.isspace():
            self.blank_texts.append((("system",), {"type": "text", "text": system}))
        if self.blank_texts:
            self.features.add("blank-text")
        if self.empty_messages:
            self.features.add("empty-message")
        if self.turns and self.turns[-1].role == "assistant":
            self.features.add("assistant-last")
        if self.marked:
            self.features.add("cache-marker")
        if self.system_messages:
            self.features.add("system-message")

    def _index_tool(self, path: Path, tool: JSONObject) -> None:
        self.special_tools.append(tool)
        if tool.get("cache_control"):
            self.marked.append((path, tool))
        self.features.update([f"tool.{name}" for name in _TOOL_OPTIONS if name in tool])
        if (family := FAMILIES.get(tool.get("type") or "custom", "custom")) != "custom":
            self.built_in.setdefault(family, []).append((path, tool))
            self.features.update(("built-in", f"tool:{family}"))

    def _index_messages(self) -> None:
        by_type, turn_role, turn = self.blocks, "", Turn("", 0, 0, [])
        messages = self.messages
        for index in present_in(self.raw["messages"]) if messages else ():
            message = messages[index]
            role = message.get("role")
            if role == turn_role:
                turn.last = index
                in_turn = turn.blocks
            elif role == "user" or role == "assistant":
                in_turn = []
                turn_role, turn = role, Turn(role, index, index, in_turn)
                self.turns.append(turn)
            elif role == "system":
                in_turn = []
                self.system_messages.append(index)
            else:
                continue

            content = message.get("content")
            if not content:
                self.empty_messages.append(index)
                continue
            placed: Placed
            if isinstance(content, str):
                placed = ("messages", index, "content"), {"type": "text", "text": content}
                by_type["text"].append(placed)
                in_turn.append(placed)
                continue
            for position, block in enumerate(content):
                kind = block.get("type")
                placed = ("messages", index, "content", position), block
                by_type[kind].append(placed)
                in_turn.append(placed)
                if kind in _HOLDS_BLOCKS and type(block.get("content")) is not str:
                    self._index_children(*placed)
                if block.get("cache_control"):
                    self.marked.append(placed)

    def _index_children(self, path: Path, block: JSONObject) -> None:
        if block["type"] == "tool_result":
            self._index_inner((*path, "content"), block.get("content"), tuple(MATERIAL))
        elif block["type"] == "search_result":
            self._index_inner((*path, "content"), block.get("content"))
        elif block["type"] == "document" and block.get("source", {}).get("type") == "content":
            inner = block["source"].get("content")
            self._index_inner((*path, "source", "content"), inner, ("text", "image"))

    def _index_inner(self, path: Path, blocks: Any, known: tuple[str, ...] = ("text",)) -> None:
        for position, block in enumerate(blocks if isinstance(blocks, ARRAY) else ()):
            placed = (*path, position), block
            if (kind := block.get("type")) in known:
                self.blocks[kind].append(placed)
                if kind != "text":
                    self._index_children(*placed)
            elif kind in IN_RESULTS_ONLY:
                self.features.add(f"block:{kind}")
            if block.get("cache_control"):
                self.marked.append(placed)
