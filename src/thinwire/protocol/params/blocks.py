"""A message and its blocks.

What only the API writes is typed no deeper than its top, since it is sent back as it came.
"""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from thinwire.models.catalogue import Effort
from thinwire.protocol.blocks import ContentBlock
from thinwire.protocol.params.content import (
    Cacheable,
    DocumentBlockParam,
    ImageBlockParam,
    SearchResultBlockParam,
    TextBlockParam,
)

_Object = Mapping[str, Any]


class ThinkingBlockParam(TypedDict):
    type: Literal["thinking"]
    thinking: str
    signature: str


class RedactedThinkingBlockParam(TypedDict):
    type: Literal["redacted_thinking"]
    data: str


class _Call(Cacheable):
    id: str
    name: str
    input: _Object


class ToolUseBlockParam(_Call):
    type: Literal["tool_use"]
    caller: NotRequired[_Object]
    toolset_name: NotRequired[str | None]


class ToolReferenceBlockParam(Cacheable):
    type: Literal["tool_reference"]
    tool_name: str


class BrowserStateBlockParam(Cacheable):
    type: Literal["browser_state"]
    tabs: Iterable[_Object]
    state_changes: NotRequired[Iterable[_Object] | None]


ToolResultContentParam = (
    TextBlockParam
    | ImageBlockParam
    | DocumentBlockParam
    | SearchResultBlockParam
    | ToolReferenceBlockParam
    | BrowserStateBlockParam
)


class ToolResultBlockParam(Cacheable):
    """The answer to a `tool_use`. It comes first in the next user message."""

    type: Literal["tool_result"]
    tool_use_id: str
    content: NotRequired[str | Iterable[ToolResultContentParam]]
    is_error: NotRequired[bool]
    status: NotRequired[Literal["running", "completed", "failed"]]
    """For an async tool, in place of `is_error`."""
    toolset_name: NotRequired[str | None]


class ServerToolUseBlockParam(_Call):
    type: Literal["server_tool_use"]
    caller: NotRequired[_Object]


class _ServerResult(Cacheable):
    tool_use_id: str


class WebSearchToolResultBlockParam(_ServerResult):
    type: Literal["web_search_tool_result"]
    content: Iterable[_Object] | _Object
    caller: NotRequired[_Object]


class WebFetchToolResultBlockParam(_ServerResult):
    type: Literal["web_fetch_tool_result"]
    content: _Object
    caller: NotRequired[_Object]


class CodeExecutionToolResultBlockParam(_ServerResult):
    type: Literal["code_execution_tool_result"]
    content: _Object


class BashCodeExecutionToolResultBlockParam(_ServerResult):
    type: Literal["bash_code_execution_tool_result"]
    content: _Object


class TextEditorCodeExecutionToolResultBlockParam(_ServerResult):
    type: Literal["text_editor_code_execution_tool_result"]
    content: _Object


class ToolSearchToolResultBlockParam(_ServerResult):
    type: Literal["tool_search_tool_result"]
    content: _Object


class AdvisorToolResultBlockParam(_ServerResult):
    type: Literal["advisor_tool_result"]
    content: _Object


class MCPToolUseBlockParam(_Call):
    type: Literal["mcp_tool_use"]
    server_name: str


class MCPToolResultBlockParam(_ServerResult):
    type: Literal["mcp_tool_result"]
    content: NotRequired[str | Iterable[_Object]]
    is_error: NotRequired[bool]


class MCPToolListingBlockParam(TypedDict):
    type: Literal["mcp_tool_listing"]
    mcp_server_name: str
    tools: Iterable[_Object]


class ContainerUploadBlockParam(Cacheable):
    type: Literal["container_upload"]
    file_id: str


class ToolAdditionBlockParam(Cacheable):
    type: Literal["tool_addition"]
    tool: _Object


class ToolRemovalBlockParam(Cacheable):
    type: Literal["tool_removal"]
    tool: _Object


class CompactionBlockParam(Cacheable):
    type: Literal["compaction"]
    content: NotRequired[str | None]
    encrypted_content: NotRequired[str | None]
    signature: NotRequired[str | None]
    tool_changes: NotRequired[Iterable[_Object] | None]


FallbackBlockParam = TypedDict(
    "FallbackBlockParam",
    {"type": Literal["fallback"], "from": _Object, "to": _Object, "trigger": NotRequired[object]},
)


ContentBlockParam = (
    TextBlockParam
    | ImageBlockParam
    | DocumentBlockParam
    | SearchResultBlockParam
    | ThinkingBlockParam
    | RedactedThinkingBlockParam
    | ToolUseBlockParam
    | ToolResultBlockParam
    | ServerToolUseBlockParam
    | WebSearchToolResultBlockParam
    | WebFetchToolResultBlockParam
    | CodeExecutionToolResultBlockParam
    | BashCodeExecutionToolResultBlockParam
    | TextEditorCodeExecutionToolResultBlockParam
    | ToolSearchToolResultBlockParam
    | AdvisorToolResultBlockParam
    | MCPToolUseBlockParam
    | MCPToolResultBlockParam
    | MCPToolListingBlockParam
    | ContainerUploadBlockParam
    | ToolAdditionBlockParam
    | ToolRemovalBlockParam
    | CompactionBlockParam
    | FallbackBlockParam
)


MessageContentParam = str | Iterable[ContentBlockParam | ContentBlock]


class UserMessageParam(TypedDict):
    role: Literal["user"]
    content: MessageContentParam


class AssistantMessageParam(TypedDict):
    role: Literal["assistant"]
    content: MessageContentParam


class SystemMessageOutputConfigParam(TypedDict, total=False):
    effort: Effort | None


class SystemMessageParam(TypedDict):
    """An instruction part-way through, on newer models. The first one goes in `system`."""

    role: Literal["system"]
    content: NotRequired[
        str | Iterable[TextBlockParam | ToolAdditionBlockParam | ToolRemovalBlockParam]
    ]
    clear_at: NotRequired[Literal["next_user_message", "never"] | None]
    output_config: NotRequired[SystemMessageOutputConfigParam | None]


MessageParam = UserMessageParam | AssistantMessageParam | SystemMessageParam
