"""Custom and built-in tools."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from thinwire.protocol.params.content import (
    Cacheable,
    CacheControlEphemeralParam,
    CitationsConfigParam,
)


class _AnyTool(Cacheable, total=False):
    allowed_callers: Sequence[str]
    """`direct`, or the type of a code execution tool whose code may call this one."""
    defer_loading: bool
    """Keeps the tool out of the prompt until a tool search finds it."""
    strict: bool
    """Has the API hold the input to the schema. See `to_strict`."""


class _CallersTool(_AnyTool, total=False):
    input_examples: Iterable[Mapping[str, object]]


class ToolParam(_CallersTool):
    """A tool of your own."""

    name: str
    input_schema: Mapping[str, Any]
    """A JSON Schema whose `type` is `object`."""
    description: NotRequired[str]
    eager_input_streaming: NotRequired[bool | None]
    type: NotRequired[Literal["custom"] | None]


class _Bash(_CallersTool):
    name: Literal["bash"]


class ToolBash20241022Param(_Bash):
    type: Literal["bash_20241022"]


class ToolBash20250124Param(_Bash):
    type: Literal["bash_20250124"]


class _CodeExecution(_AnyTool):
    name: Literal["code_execution"]


class CodeExecutionTool20250522Param(_CodeExecution):
    type: Literal["code_execution_20250522"]


class CodeExecutionTool20250825Param(_CodeExecution):
    type: Literal["code_execution_20250825"]


class CodeExecutionTool20260120Param(_CodeExecution):
    type: Literal["code_execution_20260120"]


class CodeExecutionTool20260521Param(_CodeExecution):
    type: Literal["code_execution_20260521"]


class _Computer(_CallersTool):
    name: Literal["computer"]
    display_width_px: int
    display_height_px: int
    display_number: NotRequired[int | None]


class ToolComputerUse20241022Param(_Computer):
    type: Literal["computer_20241022"]


class ToolComputerUse20250124Param(_Computer):
    type: Literal["computer_20250124"]


class ToolComputerUse20251124Param(_Computer):
    type: Literal["computer_20251124"]
    enable_zoom: NotRequired[bool]


class _Toolset(Cacheable, total=False):
    configs: Mapping[str, Any] | None
    """For each member that needs them, `enabled` and `defer_loading`."""


class BrowserToolset20260801Param(_Toolset):
    type: Literal["browser_toolset_20260801"]


class ComputerToolset20260801Param(_Toolset):
    type: Literal["computer_toolset_20260801"]


class MCPToolsetParam(_Toolset):
    type: Literal["mcp_toolset"]
    mcp_server_name: str
    default_config: NotRequired[Mapping[str, bool]]
    tools: NotRequired[Iterable[Mapping[str, Any]] | None]


class MemoryTool20250818Param(_CallersTool):
    type: Literal["memory_20250818"]
    name: Literal["memory"]


class ToolTextEditor20241022Param(_CallersTool):
    type: Literal["text_editor_20241022"]
    name: Literal["str_replace_editor"]


class ToolTextEditor20250124Param(_CallersTool):
    type: Literal["text_editor_20250124"]
    name: Literal["str_replace_editor"]


class ToolTextEditor20250429Param(_CallersTool):
    type: Literal["text_editor_20250429"]
    name: Literal["str_replace_based_edit_tool"]


class ToolTextEditor20250728Param(_CallersTool):
    type: Literal["text_editor_20250728"]
    name: Literal["str_replace_based_edit_tool"]
    max_characters: NotRequired[int | None]


class ToolSearchToolBm25_20251119Param(_AnyTool):
    type: Literal["tool_search_tool_bm25_20251119", "tool_search_tool_bm25"]
    name: Literal["tool_search_tool_bm25"]


class ToolSearchToolRegex20251119Param(_AnyTool):
    type: Literal["tool_search_tool_regex_20251119", "tool_search_tool_regex"]
    name: Literal["tool_search_tool_regex"]


class WaitTool20261101Param(Cacheable):
    type: Literal["wait_20261101"]
    name: Literal["wait"]
    max_wait_seconds: NotRequired[int]


class AdvisorTool20260301Param(_AnyTool):
    type: Literal["advisor_20260301"]
    name: Literal["advisor"]
    model: str
    caching: NotRequired[CacheControlEphemeralParam | None]
    max_tokens: NotRequired[int | None]
    max_uses: NotRequired[int | None]


class UserLocationParam(TypedDict):
    type: Literal["approximate"]
    city: NotRequired[str | None]
    country: NotRequired[str | None]
    region: NotRequired[str | None]
    timezone: NotRequired[str | None]


class _WebTool(_AnyTool, total=False):
    allowed_domains: Sequence[str] | None
    blocked_domains: Sequence[str] | None
    max_uses: int | None


class _WebSearch(_WebTool):
    name: Literal["web_search"]
    user_location: NotRequired[UserLocationParam | None]


class WebSearchTool20250305Param(_WebSearch):
    type: Literal["web_search_20250305"]


class WebSearchTool20260209Param(_WebSearch):
    type: Literal["web_search_20260209"]


class WebSearchTool20260318Param(_WebSearch):
    type: Literal["web_search_20260318"]
    response_inclusion: NotRequired[Literal["full", "excluded"]]


class _WebFetch(_WebTool):
    name: Literal["web_fetch"]
    citations: NotRequired[CitationsConfigParam | None]
    max_content_tokens: NotRequired[int | None]
    url_sources: NotRequired[Mapping[str, Any] | None]


class WebFetchTool20250910Param(_WebFetch):
    type: Literal["web_fetch_20250910"]


class WebFetchTool20260209Param(_WebFetch):
    type: Literal["web_fetch_20260209"]


class WebFetchTool20260309Param(_WebFetch):
    type: Literal["web_fetch_20260309"]
    use_cache: NotRequired[bool]


class WebFetchTool20260318Param(_WebFetch):
    type: Literal["web_fetch_20260318"]
    use_cache: NotRequired[bool]
    response_inclusion: NotRequired[Literal["full", "excluded"]]


ToolUnionParam = (
    ToolParam
    | ToolBash20241022Param
    | ToolBash20250124Param
    | CodeExecutionTool20250522Param
    | CodeExecutionTool20250825Param
    | CodeExecutionTool20260120Param
    | CodeExecutionTool20260521Param
    | ToolComputerUse20241022Param
    | ToolComputerUse20250124Param
    | ToolComputerUse20251124Param
    | BrowserToolset20260801Param
    | ComputerToolset20260801Param
    | MCPToolsetParam
    | MemoryTool20250818Param
    | ToolTextEditor20241022Param
    | ToolTextEditor20250124Param
    | ToolTextEditor20250429Param
    | ToolTextEditor20250728Param
    | ToolSearchToolBm25_20251119Param
    | ToolSearchToolRegex20251119Param
    | WaitTool20261101Param
    | AdvisorTool20260301Param
    | WebSearchTool20250305Param
    | WebSearchTool20260209Param
    | WebSearchTool20260318Param
    | WebFetchTool20250910Param
    | WebFetchTool20260209Param
    | WebFetchTool20260309Param
    | WebFetchTool20260318Param
)
