"""Estimated tokens of tools and content blocks.

Text is measured by its length. The rest have typical sizes, taken from recorded traffic, because
their cost does not follow from their bytes: a PDF behind a file id is a few dozen bytes.
"""

from typing import Any, Final

from thinwire.models.tokens import estimate_tokens
from thinwire.protocol.api import JSONObject

TOOL_PREAMBLE_TOKENS: Final = 500
"""The hidden instructions that the API adds when a request has tools."""

_BUILT_IN_TOOL_TOKENS: Final = 1000
_MEDIA_TOKENS: Final = {"image": 800, "document": 1600}
_BLOCK_FRAME_TOKENS: Final = 4


def tool_tokens(tool: JSONObject) -> int:
    return _text_tokens(str(tool)) if "input_schema" in tool else _BUILT_IN_TOOL_TOKENS


def block_tokens(block: Any) -> int:
    match block:
        case {"type": "text", "text": str(text)} | {"type": "thinking", "thinking": str(text)}:
            tokens = _text_tokens(text)
        case {"type": "image" | "document", "source": {"type": "base64" | "url" | "file"}}:
            tokens = _MEDIA_TOKENS[block["type"]]
        case {"content": list(blocks)} | {"source": {"content": list(blocks)}}:
            tokens = sum(map(block_tokens, blocks))
        case _:
            tokens = _text_tokens(str(block))
    return _BLOCK_FRAME_TOKENS + tokens


def _text_tokens(text: str) -> int:
    return estimate_tokens(len(text.encode(errors="replace")))
