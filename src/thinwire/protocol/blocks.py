"""The blocks of a reply. Testing a block's `type` tells a type checker which class it is."""

from collections.abc import Callable
from typing import Any, Final, Literal

from thinwire.protocol import server_results as results
from thinwire.protocol.api import JSONObject
from thinwire.protocol.citations import TextCitation
from thinwire.protocol.records import Record, converter


class Block(Record):
    """The base of every block, and the class of one whose type is new to us."""

    type: str


class TextBlock(Block):
    citations: list[TextCitation] | None
    text: str
    type: Literal["text"]

    parsed_output: Any = None
    """Ours, so it is kept out of the dict: the text as the `output_format` of `Anthropic`."""


class ThinkingBlock(Block):
    signature: str
    thinking: str
    type: Literal["thinking"]


class RedactedThinkingBlock(Block):
    data: str
    type: Literal["redacted_thinking"]


class DirectCaller(Record):
    type: Literal["direct"]


class ServerToolCaller(Record):
    """The code that the model wrote made this call."""

    tool_id: str
    type: Literal["code_execution_20250825", "code_execution_20260120"]


ToolUseCaller = DirectCaller | ServerToolCaller


class CallBlock(Block):
    """A call to one of the caller's tools, or to a server or MCP tool: see `type`."""

    id: str
    caller: ToolUseCaller | None
    input: JSONObject
    name: str
    toolset_name: str | None
    incomplete: bool = False
    """Never run it: the reply ended inside this call, or its model gave way to a fallback."""


class ToolUseBlock(CallBlock):
    """A call that the caller is to run, and answer with a `tool_result`."""

    id: str
    caller: ToolUseCaller | None
    input: JSONObject
    name: str
    type: Literal["tool_use"]
    toolset_name: str | None


class ServerToolUseBlock(CallBlock):
    id: str
    caller: ToolUseCaller | None
    input: JSONObject
    name: str
    type: Literal["server_tool_use"]


class MCPToolUseBlock(CallBlock):
    id: str
    input: JSONObject
    name: str
    server_name: str
    type: Literal["mcp_tool_use"]


class WebSearchToolResultBlock(Block):
    caller: ToolUseCaller | None
    content: list[results.WebSearchResultBlock] | results.WebSearchToolResultErrorObject
    tool_use_id: str
    type: Literal["web_search_tool_result"]


class WebFetchToolResultBlock(Block):
    caller: ToolUseCaller | None
    content: results.WebFetchBlock | results.WebFetchToolResultErrorBlock
    tool_use_id: str
    type: Literal["web_fetch_tool_result"]


class CodeExecutionToolResultBlock(Block):
    content: (
        results.CodeExecutionResultBlock
        | results.EncryptedCodeExecutionResultBlock
        | results.CodeExecutionToolResultErrorObject
    )
    tool_use_id: str
    type: Literal["code_execution_tool_result"]


class BashCodeExecutionToolResultBlock(Block):
    content: results.BashCodeExecutionResultBlock | results.BashCodeExecutionToolResultErrorObject
    tool_use_id: str
    type: Literal["bash_code_execution_tool_result"]


class TextEditorCodeExecutionToolResultBlock(Block):
    content: (
        results.TextEditorCodeExecutionViewResultBlock
        | results.TextEditorCodeExecutionCreateResultBlock
        | results.TextEditorCodeExecutionStrReplaceResultBlock
        | results.TextEditorCodeExecutionToolResultErrorObject
    )
    tool_use_id: str
    type: Literal["text_editor_code_execution_tool_result"]


class ToolSearchToolResultBlock(Block):
    content: results.ToolSearchToolSearchResultBlock | results.ToolSearchToolResultErrorObject
    tool_use_id: str
    type: Literal["tool_search_tool_result"]


class AdvisorToolResultBlock(Block):
    content: (
        results.AdvisorResultBlock
        | results.AdvisorRedactedResultBlock
        | results.AdvisorToolResultErrorObject
    )
    tool_use_id: str
    type: Literal["advisor_tool_result"]


class MCPToolResultBlock(Block):
    content: str | list[TextBlock | results.MCPToolResultImageBlock]
    is_error: bool
    tool_use_id: str
    type: Literal["mcp_tool_result"]


class MCPToolListingBlock(Block):
    mcp_server_name: str
    tools: list[results.MCPTool]
    type: Literal["mcp_tool_listing"]


class ContainerUploadBlock(Block):
    file_id: str
    type: Literal["container_upload"]


class CompactionBlock(Block):
    """A summary, which stands for all that came before it."""

    content: str | None
    encrypted_content: str | None
    type: Literal["compaction"]
    signature: str | None
    tool_changes: list[Any] | None


class FallbackInfo(Record):
    model: str


class FallbackRefusalTrigger(Record):
    category: str | None
    type: Literal["refusal"]


class FallbackBlock(Block):
    """One model declined, and another goes on from here."""

    from_: FallbackInfo
    to: FallbackInfo
    trigger: FallbackRefusalTrigger
    type: Literal["fallback"]


ContentBlock = (
    TextBlock
    | ThinkingBlock
    | RedactedThinkingBlock
    | ToolUseBlock
    | ServerToolUseBlock
    | MCPToolUseBlock
    | WebSearchToolResultBlock
    | WebFetchToolResultBlock
    | CodeExecutionToolResultBlock
    | BashCodeExecutionToolResultBlock
    | TextEditorCodeExecutionToolResultBlock
    | ToolSearchToolResultBlock
    | AdvisorToolResultBlock
    | MCPToolResultBlock
    | MCPToolListingBlock
    | ContainerUploadBlock
    | CompactionBlock
    | FallbackBlock
)


content_block: Final[Callable[[JSONObject], ContentBlock]] = converter(ContentBlock)
