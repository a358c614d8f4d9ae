"""What the API's own tools give back: the `content` of the blocks that hold their results."""

from typing import Literal

from thinwire.protocol.api import JSONObject
from thinwire.protocol.records import Record


class WebSearchResultBlock(Record):
    encrypted_content: str
    page_age: str | None
    title: str
    type: Literal["web_search_result"]
    url: str


class WebSearchToolResultErrorObject(Record):
    error_code: str
    type: Literal["web_search_tool_result_error"]


class CitationsConfig(Record):
    enabled: bool


class Base64PDFSource(Record):
    data: str
    media_type: Literal["application/pdf"]
    type: Literal["base64"]


class PlainTextSource(Record):
    data: str
    media_type: Literal["text/plain"]
    type: Literal["text"]


class DocumentBlock(Record):
    citations: CitationsConfig | None
    source: Base64PDFSource | PlainTextSource
    title: str | None
    type: Literal["document"]


class WebFetchBlock(Record):
    content: DocumentBlock
    retrieved_at: str | None
    type: Literal["web_fetch_result"]
    url: str


class WebFetchToolResultErrorBlock(Record):
    error_code: str
    type: Literal["web_fetch_tool_result_error"]


class CodeExecutionOutputBlock(Record):
    file_id: str
    type: Literal["code_execution_output"]


class CodeExecutionResultBlock(Record):
    content: list[CodeExecutionOutputBlock]
    return_code: int
    stderr: str
    stdout: str
    type: Literal["code_execution_result"]


class EncryptedCodeExecutionResultBlock(Record):
    content: list[CodeExecutionOutputBlock]
    encrypted_stdout: str
    return_code: int
    stderr: str
    type: Literal["encrypted_code_execution_result"]


class CodeExecutionToolResultErrorObject(Record):
    error_code: str
    type: Literal["code_execution_tool_result_error"]


class BashCodeExecutionOutputBlock(Record):
    file_id: str
    type: Literal["bash_code_execution_output"]


class BashCodeExecutionResultBlock(Record):
    content: list[BashCodeExecutionOutputBlock]
    return_code: int
    stderr: str
    stdout: str
    type: Literal["bash_code_execution_result"]


class BashCodeExecutionToolResultErrorObject(Record):
    error_code: str
    type: Literal["bash_code_execution_tool_result_error"]


class TextEditorCodeExecutionViewResultBlock(Record):
    content: str
    file_type: Literal["text", "image", "pdf"]
    num_lines: int | None
    start_line: int | None
    total_lines: int | None
    type: Literal["text_editor_code_execution_view_result"]


class TextEditorCodeExecutionCreateResultBlock(Record):
    is_file_update: bool
    type: Literal["text_editor_code_execution_create_result"]


class TextEditorCodeExecutionStrReplaceResultBlock(Record):
    lines: list[str] | None
    new_lines: int | None
    new_start: int | None
    old_lines: int | None
    old_start: int | None
    type: Literal["text_editor_code_execution_str_replace_result"]


class TextEditorCodeExecutionToolResultErrorObject(Record):
    error_code: str
    error_message: str | None
    type: Literal["text_editor_code_execution_tool_result_error"]


class ToolReferenceBlock(Record):
    tool_name: str
    type: Literal["tool_reference"]


class ToolSearchToolSearchResultBlock(Record):
    tool_references: list[ToolReferenceBlock]
    type: Literal["tool_search_tool_search_result"]


class ToolSearchToolResultErrorObject(Record):
    error_code: str
    error_message: str | None
    type: Literal["tool_search_tool_result_error"]


class AdvisorResultBlock(Record):
    stop_reason: str | None
    text: str
    type: Literal["advisor_result"]


class AdvisorRedactedResultBlock(Record):
    encrypted_content: str
    stop_reason: str | None
    type: Literal["advisor_redacted_result"]


class AdvisorToolResultErrorObject(Record):
    error_code: str
    type: Literal["advisor_tool_result_error"]


class Base64ImageSource(Record):
    data: str
    media_type: str
    type: Literal["base64"]


class MCPToolResultImageBlock(Record):
    source: Base64ImageSource
    type: Literal["image"]


class MCPTool(Record):
    input_schema: JSONObject
    name: str
    description: str | None
