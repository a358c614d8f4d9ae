"""A message and its parts."""

from collections.abc import Sequence
from typing import Any, Final

from thinwire.models.prices import LIST_PRICE, Cost, default_prices
from thinwire.models.waivers import first_model, waived_models
from thinwire.protocol.api import JSONObject
from thinwire.protocol.records import Record, WholeBody, each, field, verbatim

# The reply ran out of room or time, so its last block may stop anywhere.
_CUT_SHORT: Final = frozenset({"max_tokens", "model_context_window_exceeded", "server_timeout"})
_THINKING: Final = ("thinking", "redacted_thinking")


class ContentBlock(Record):
    """Any block. A type with no class of its own, known or not, is an instance of this one."""

    __slots__ = ()
    type: str


class TextBlock(ContentBlock):
    __slots__ = ()
    text: str
    citations: list[Record] | None


class ThinkingBlock(ContentBlock):
    __slots__ = ()
    thinking: str
    signature: str


class ToolUseBlock(ContentBlock):
    """A call to one of the caller's tools, or to a server or MCP tool: see `type`."""

    id: str
    name: str
    input: JSONObject = field(verbatim, "input")
    caller: Record | None
    toolset_name: str | None

    # Ours, not the API's, so it is kept out of the dict.
    incomplete: bool = False
    """Never run it: the reply ended inside this call, or its model gave way to a fallback."""


_BLOCK_CLASSES: Final[dict[str, type[ContentBlock]]] = {
    "text": TextBlock,
    "thinking": ThinkingBlock,
    "tool_use": ToolUseBlock,
    "server_tool_use": ToolUseBlock,
    "mcp_tool_use": ToolUseBlock,
}


def content_block(data: JSONObject) -> ContentBlock:
    return _BLOCK_CLASSES.get(data.get("type", ""), ContentBlock)(data)


_content_blocks = each(content_block)


class Usage(Record):
    """Token counts. The whole prompt is `input_tokens` plus both cache counts."""

    __slots__ = ()
    input_tokens: int
    output_tokens: int
    cache_creation_input_tokens: int | None
    cache_read_input_tokens: int | None
    cache_creation: Record | None
    output_tokens_details: Record | None
    server_tool_use: Record | None
    iterations: list[Record] | None
    service_tier: str | None
    speed: str | None
    inference_geo: str | None


class Message(WholeBody):
    id: str
    type: str
    role: str
    model: str
    stop_reason: str | None
    stop_sequence: str | None
    stop_details: Record | None
    usage: Usage = field(Usage, "usage")
    container: Record | None
    diagnostics: Record | None
    context_management: Record | None
    incomplete_content: list[Record] | None

    markup = LIST_PRICE
    """Ours, not the API's: what the route that it took does to its price."""

    @property
    def content(self) -> list[ContentBlock]:
        blocks: list[Any] = _content_blocks(self.get("content") or [])
        # With resumption, the API itself leaves an unfinished block out.
        may_be_cut = self.stop_reason in _CUT_SHORT and self.get("incomplete_content") is None
        if blocks and may_be_cut and isinstance(blocks[-1], ToolUseBlock):
            blocks[-1].incomplete = True
        for block in blocks[: last_fallback(blocks)]:
            if block.get("type") == "tool_use":
                block.incomplete = True
        return blocks

    @property
    def text(self) -> str:
        """All the text blocks, joined. Safer than `content[0]`, which is often thinking."""
        return "".join(block.text for block in self.content if isinstance(block, TextBlock))

    @property
    def cost(self) -> Cost:
        """At the published prices of its route. A partial message's is marked as an estimate.

        A refusal that the API does not bill costs nothing.
        """
        usage, content = self.get("usage") or {}, self.get("content") or ()
        model = first_model(self.model, content) if usage.get("iterations") else self.model
        waived = waived_models(self.model, content, self.stop_reason, self.get("stop_details"))
        prices = default_prices().marked_up(self.markup)
        return prices.cost(model, usage, estimated=self.stop_reason is None, waived=waived)

    def to_param(self) -> JSONObject:
        """This message as a turn of the history.

        What the API would refuse is left out: incomplete tool calls, empty text, the thinking and
        open calls before a fallback, and the thinking or whitespace in which a cut reply ends. A
        reply with a resumption token is given whole, as the token needs it.
        """
        blocks = self.content
        if not ((self.get("stop_details") or {}).get("resumption") or {}).get("token"):
            is_cut = self.stop_reason in (None, "refusal", *_CUT_SHORT)
            blocks = _trimmed(_replayable(blocks), is_cut=is_cut)
        return {"role": self.role, "content": [block.to_dict() for block in blocks]}


def last_fallback(blocks: Sequence[JSONObject]) -> int:
    """The blocks before this position are those of models that declined."""
    return max((n for n, block in enumerate(blocks) if block.get("type") == "fallback"), default=0)


def _replayable(blocks: list[ContentBlock]) -> list[ContentBlock]:
    boundary, answered = last_fallback(blocks), [block.get("tool_use_id") for block in blocks]

    def is_kept(position: int, block: ContentBlock) -> bool:
        if isinstance(block, ToolUseBlock):
            return not block.incomplete and (position >= boundary or block.id in answered)
        if isinstance(block, TextBlock):
            return bool(block.text)
        return position >= boundary or block.type not in (*_THINKING, "connector_text")

    return [block for position, block in enumerate(blocks) if is_kept(position, block)]


def _trimmed(blocks: list[ContentBlock], *, is_cut: bool) -> list[ContentBlock]:
    while blocks:
        last = blocks[-1]
        if isinstance(last, TextBlock) and (text := last.text.rstrip()):
            return [*blocks[:-1], TextBlock(last, text=text)] if is_cut else blocks
        if last.type not in (*_THINKING, "text"):
            break
        blocks = blocks[:-1]
    return blocks


def starts_a_pass(block_type: str) -> bool:
    """Whether the API reads the prompt again after such a block of its reply."""
    return block_type.endswith("_tool_result") or block_type in ("fallback", "compaction")
