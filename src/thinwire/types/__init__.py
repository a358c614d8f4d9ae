"""The types of requests and replies, under the official SDK's names.

They are defined in `protocol`. One set serves for `types.beta` too, so each has its beta fields.
"""

# ruff: noqa: F403, F405
from typing import TYPE_CHECKING

from thinwire.protocol.blocks import *
from thinwire.protocol.citations import *
from thinwire.protocol.events import *
from thinwire.protocol.messages import *
from thinwire.protocol.params.blocks import *
from thinwire.protocol.params.content import *
from thinwire.protocol.params.requests import *
from thinwire.protocol.params.settings import *
from thinwire.protocol.params.tools import *
from thinwire.protocol.resources import *
from thinwire.protocol.server_results import *
from thinwire.protocol.usage import *
from thinwire.types.lookup import like_the_sdk

RefusalStopDetails = StopDetails
ServerToolCaller20260120 = ServerToolCaller
ParsedTextBlock = TextBlock
ParsedContentBlock = ContentBlock
MessageStreamEvent = RawMessageStreamEvent
MessageStartEvent = RawMessageStartEvent
MessageDeltaEvent = RawMessageDeltaEvent
MessageStopEvent = RawMessageStopEvent
ContentBlockStartEvent = RawContentBlockStartEvent
ContentBlockDeltaEvent = RawContentBlockDeltaEvent
ContentBlockStopEvent = RawContentBlockStopEvent
MessageCountTokensToolParam = ToolUnionParam
WebSearchToolResultError = WebSearchToolResultErrorObject
CodeExecutionToolResultError = CodeExecutionToolResultErrorObject
BashCodeExecutionToolResultError = BashCodeExecutionToolResultErrorObject
TextEditorCodeExecutionToolResultError = TextEditorCodeExecutionToolResultErrorObject
ToolSearchToolResultError = ToolSearchToolResultErrorObject
Model = str
ModelParam = str
AnthropicBetaParam = str

__all__ = [
    "AnthropicBetaParam", "AssistantMessageParam", "Base64ImageSourceParam", "Base64PDFSource",
    "Base64PDFSourceParam", "BashCodeExecutionOutputBlock", "BashCodeExecutionResultBlock",
    "BashCodeExecutionToolResultBlock", "BashCodeExecutionToolResultBlockParam",
    "BashCodeExecutionToolResultError", "BashCodeExecutionToolResultErrorObject",
    "BrowserStateBlockParam", "BrowserToolset20260801Param", "CacheControlEphemeralParam",
    "CacheCreation", "CacheMissReason", "CapabilitySupport", "CitationCharLocation",
    "CitationCharLocationParam", "CitationContentBlockLocation",
    "CitationContentBlockLocationParam", "CitationPageLocation", "CitationPageLocationParam",
    "CitationSearchResultLocationParam", "CitationWebSearchResultLocationParam", "CitationsConfig",
    "CitationsConfigParam", "CitationsDelta", "CitationsSearchResultLocation",
    "CitationsWebSearchResultLocation", "CodeExecutionOutputBlock", "CodeExecutionResultBlock",
    "CodeExecutionTool20250522Param", "CodeExecutionTool20250825Param",
    "CodeExecutionTool20260120Param", "CodeExecutionTool20260521Param",
    "CodeExecutionToolResultBlock", "CodeExecutionToolResultBlockParam",
    "CodeExecutionToolResultError", "CodeExecutionToolResultErrorObject",
    "ComputerToolset20260801Param", "Container", "ContainerParams", "ContainerSkill",
    "ContainerUploadBlock", "ContainerUploadBlockParam", "ContentBlock", "ContentBlockDeltaEvent",
    "ContentBlockParam", "ContentBlockSourceParam", "ContentBlockStartEvent",
    "ContentBlockStopEvent", "ContextManagementCapability", "DeletedFile", "Diagnostics",
    "DiagnosticsParam", "DirectCaller", "DocumentBlock", "DocumentBlockParam", "EffortCapability",
    "EncryptedCodeExecutionResultBlock", "ErrorObject", "ErrorResponse", "FileDocumentSourceParam",
    "FileImageSourceParam", "FileListParams", "FileMetadata", "ImageBlockParam",
    "ImageTransformationsParam", "InputJSONDelta", "JSONOutputFormatParam",
    "MemoryTool20250818Param", "Message", "MessageContentParam", "MessageCountTokensParams",
    "MessageCountTokensToolParam", "MessageCreateParams", "MessageDeltaEvent", "MessageDeltaUsage",
    "MessageParam", "MessageStartEvent", "MessageStopEvent", "MessageStreamEvent",
    "MessageTokensCount", "MetadataParam", "Model", "ModelCapabilities", "ModelInfo",
    "ModelListParams", "ModelParam", "OutputConfigParam", "OutputTokensDetails",
    "ParsedContentBlock", "ParsedMessage", "ParsedTextBlock", "PlainTextSource",
    "PlainTextSourceParam", "RawContentBlockDelta", "RawContentBlockDeltaEvent",
    "RawContentBlockStartEvent", "RawContentBlockStopEvent", "RawMessageDeltaEvent",
    "RawMessageStartEvent", "RawMessageStopEvent", "RawMessageStreamEvent", "RedactedThinkingBlock",
    "RedactedThinkingBlockParam", "RefusalStopDetails", "SearchResultBlockParam",
    "ServerToolCaller", "ServerToolCaller20260120", "ServerToolUsage", "ServerToolUseBlock",
    "ServerToolUseBlockParam", "ServerToolsCapability", "SignatureDelta", "SkillParams",
    "StopReason", "SystemMessageParam", "TextBlock", "TextBlockParam", "TextCitation",
    "TextCitationParam", "TextDelta", "TextEditorCodeExecutionCreateResultBlock",
    "TextEditorCodeExecutionStrReplaceResultBlock", "TextEditorCodeExecutionToolResultBlock",
    "TextEditorCodeExecutionToolResultBlockParam", "TextEditorCodeExecutionToolResultError",
    "TextEditorCodeExecutionToolResultErrorObject", "TextEditorCodeExecutionViewResultBlock",
    "ThinkingBlock", "ThinkingBlockParam", "ThinkingCapability", "ThinkingConfigAdaptiveParam",
    "ThinkingConfigBetweenToolsParam", "ThinkingConfigDisabledParam", "ThinkingConfigEnabledParam",
    "ThinkingConfigParam", "ThinkingDelta", "ThinkingTypes", "ToolBash20250124Param",
    "ToolChoiceAnyParam", "ToolChoiceAutoParam", "ToolChoiceNoneParam", "ToolChoiceParam",
    "ToolChoiceToolParam", "ToolParam", "ToolReferenceBlock", "ToolReferenceBlockParam",
    "ToolResultBlockParam", "ToolSearchToolBm25_20251119Param", "ToolSearchToolRegex20251119Param",
    "ToolSearchToolResultBlock", "ToolSearchToolResultBlockParam", "ToolSearchToolResultError",
    "ToolSearchToolResultErrorObject", "ToolSearchToolSearchResultBlock",
    "ToolTextEditor20250124Param", "ToolTextEditor20250429Param", "ToolTextEditor20250728Param",
    "ToolUnionParam", "ToolUseBlock", "ToolUseBlockParam", "ToolUseCaller", "URLImageSourceParam",
    "URLPDFSourceParam", "Usage", "UserLocationParam", "UserMessageParam", "WaitTool20261101Param",
    "WebFetchBlock", "WebFetchTool20250910Param", "WebFetchTool20260209Param",
    "WebFetchTool20260309Param", "WebFetchTool20260318Param", "WebFetchToolResultBlock",
    "WebFetchToolResultBlockParam", "WebFetchToolResultErrorBlock", "WebSearchResultBlock",
    "WebSearchTool20250305Param", "WebSearchTool20260209Param", "WebSearchTool20260318Param",
    "WebSearchToolResultBlock", "WebSearchToolResultBlockParam", "WebSearchToolResultError",
    "WebSearchToolResultErrorObject",
]  # fmt: skip

if not TYPE_CHECKING:
    like_the_sdk(__name__, __all__)
