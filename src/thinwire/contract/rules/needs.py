"""What a request needs of a platform. The rules report it, and the gateway routes by it."""

from collections.abc import Iterator
from typing import Final

from thinwire.contract.edits import Path
from thinwire.contract.rules.declared import added_tools, called_from_code, is_new_web_tool
from thinwire.contract.view import FAMILIES, View
from thinwire.models.hosting import Feature

_OF_FIELD: Final[dict[str, Feature]] = {
    "cache_control": "automatic caching",
    "container": "code execution",
    "fallbacks": "fallbacks",
    "inference_geo": "inference geography",
    "mcp_servers": "MCP connector",
}
_OF_TOOL: Final[dict[str, Feature]] = {
    "advisor": "advisor",
    "browser_toolset": "toolsets",
    "code_execution": "code execution",
    "computer_toolset": "toolsets",
    "mcp_toolset": "MCP connector",
    "web_fetch": "web fetch",
    "web_search": "web search",
}
FEATURE_OF_TOOL_KEY: Final[dict[str, Feature]] = {
    "defer_loading": "deferred tools",
    "eager_input_streaming": "eager input streaming",
}
_OF_SOURCE: Final[dict[str, Feature]] = {"file": "files", "url": "URL sources"}


def needs_of(view: View) -> Iterator[tuple[Feature, Path]]:
    """Each feature that some platform lacks, with each place that uses it."""
    if view.endpoint == "batch":
        yield "batches", ()
    for name, feature in _OF_FIELD.items():
        if view.body.get(name):
            yield feature, (name,)
    if view.body.get("speed") == "fast":
        yield "fast mode", ("speed",)
    if view.option("container", "skills"):
        yield "skills", ("container", "skills")
    yield from _of_tools(view)
    for path, _ in view.blocks.get("container_upload", ()):
        yield "files", path
    for path, block in (*view.blocks.get("image", ()), *view.blocks.get("document", ())):
        if (kind := block.get("source", {}).get("type")) in _OF_SOURCE:
            yield _OF_SOURCE[kind], (*path, "source")


def _of_tools(view: View) -> Iterator[tuple[Feature, Path]]:
    for family in view.built_in:
        for path, tool in view.built_in[family] if family in _OF_TOOL else ():
            yield _OF_TOOL[family], path
            if is_new_web_tool(tool["type"]):
                yield "newer web tools", path
    for tool in view.once(added_tools):
        if feature := _OF_TOOL.get(FAMILIES.get(str(tool.get("type")), "")):
            yield feature, ("messages",)
    for path, tool in view.once(called_from_code):
        if tool.get("allowed_callers"):
            yield "programmatic tool calls", (*path, "allowed_callers")
    for name, feature in FEATURE_OF_TOOL_KEY.items():
        if (at := next((n for n, tool in enumerate(view.tools) if name in tool), None)) is not None:
            yield feature, ("tools", at, name)
