"""MCP's tool definitions and results, in the API's form.

They come as objects or as dicts, and spelt in camelCase (the wire, and `mcp` 1) or in snake_case
(`mcp` 2). So they are known by their fields, and `mcp` is not imported.
"""

from base64 import b64decode
from collections.abc import Mapping
from typing import Any, Final

import msgspec

from thinwire.contract.description import TOOL
from thinwire.contract.rules.media_limits import MAX_IMAGE_CHARACTERS
from thinwire.contract.rules.shared import text_block
from thinwire.protocol.api import JSONObject
from thinwire.protocol.media import document_source, media_type_of

_SNAKE_CASE: Final = {
    "_meta": "meta",
    "inputSchema": "input_schema",
    "isError": "is_error",
    "mimeType": "mime_type",
    "nextCursor": "next_cursor",
    "resultType": "result_type",
    "structuredContent": "structured_content",
}
_ONLY_IN_MCP_TOOLS: Final = {
    "inputSchema",
    "output_schema",
    "title",
    "icons",
    "annotations",
    "meta",
}
_RESULT_FIELDS: Final = {"content", "structured_content", "is_error", "result_type", "meta"}
_CONTENT_FIELDS: Final = {
    "text": {"text"},
    "image": {"data", "mime_type"},
    "audio": {"data", "mime_type"},
    "resource": {"resource"},
    "resource_link": {"uri", "name", "title", "description", "mime_type", "size", "icons"},
}


def fields_of(value: Any) -> JSONObject:
    """Those that are set, in snake_case."""
    fields: Any = value if isinstance(value, Mapping) else getattr(value, "__dict__", {})
    return {_SNAKE_CASE.get(name, name): v for name, v in fields.items() if v is not None}


def from_mcp_tool(tool: Any) -> JSONObject | None:
    """The fields that the API takes. `None` if it is not MCP's."""
    fields = fields_of(tool)
    is_ours = isinstance(tool, Mapping) and _ONLY_IN_MCP_TOOLS.isdisjoint(tool)
    if is_ours or "input_schema" not in fields:
        return None
    return {name: v for name, v in fields.items() if name in TOOL.variants["custom"].fields}


def from_mcp_result(value: Any) -> tuple[list[JSONObject], bool] | None:
    """Its blocks, and whether it is an error. `None` unless it is MCP's result, or its content."""
    items: Any = value if isinstance(value, list) else [value]
    if items and all(map(_is_content, items)):
        return _blocks(items), False
    result = fields_of(value)
    items = result.get("content")
    if not isinstance(items, list) or result.keys() - _RESULT_FIELDS:
        return None
    if not all("type" in fields_of(item) for item in items):
        return None
    has_own_field = isinstance(value, Mapping) and "_meta" in value
    is_surely_mcp = has_own_field or bool(result.keys() - {"content", "meta"})
    if not is_surely_mcp and ("meta" in result or not items or not all(map(_is_content, items))):
        return None
    blocks = _blocks(items)
    # A server that gives text is meant to say there what its structured content holds.
    has_text = any(fields_of(item).get("text") for item in items)
    if "structured_content" in result and not has_text:
        blocks.append(text_block(msgspec.json.encode(result["structured_content"]).decode()))
    return blocks, bool(result.get("is_error"))


def _is_content(item: Any) -> bool:
    """Strictly, so that nothing is lost from other data that has a `type`."""
    fields = fields_of(item)
    own = fields.keys() - {"type", "annotations", "meta"}
    if "resource" in own and "uri" not in fields_of(fields["resource"]):
        return False
    known = _CONTENT_FIELDS.get(str(fields.get("type")), set())
    return bool(own) and (own == known or ("uri" in own and own <= known))


def _blocks(items: list[Any]) -> list[JSONObject]:
    blocks = [_block(fields_of(item)) for item in items]
    return [block for block in blocks if block["type"] != "text" or block["text"].strip()]


def _block(item: JSONObject) -> JSONObject:
    match item | fields_of(item.get("resource")):
        case {"uri": uri, "text": text}:
            return text_block(f"{uri}\n{text}")
        case {"text": text}:
            return text_block(str(text))
        case {"data": str(data)} | {"blob": str(data)} as file:
            return _file(data, file.get("mime_type", "unknown"))
        case {"uri": uri}:
            said = [str(item[name]) for name in ("name", "description") if name in item]
            return text_block(" - ".join([str(uri), *said]))
        case {"source": _}:
            return item  # the API's own
    return left_out(item["type"])


def _file(data: str, label: str) -> JSONObject:
    """The bytes decide, since the API refuses a request whose label is wrong."""
    data = "".join(data.split())
    try:
        media_type = media_type_of(b64decode(data, validate=True)) or ""
    except ValueError:
        return left_out(label)
    if media_type.startswith("image/") and len(data) <= MAX_IMAGE_CHARACTERS:
        return {
            "type": "image",
            "source": {"type": "base64", "media_type": media_type, "data": data},
        }
    source = None if label.startswith("audio/") else document_source(label, data)
    return {"type": "document", "source": source} if source else left_out(label)


def left_out(kind: str) -> JSONObject:
    return text_block(f"[Content of type {kind} is left out: it can't be shown here.]")
