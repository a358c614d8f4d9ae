"""What the endpoints for models, batches and files answer."""

from typing import Literal

from thinwire.protocol.messages import Message
from thinwire.protocol.modelling import Beta, Timestamp
from thinwire.protocol.records import Record, WholeBody


class CapabilitySupport(Record):
    supported: bool


class CompactionCapability(Record):
    summarize: CapabilitySupport
    supported: bool


class ContextManagementCapability(Record):
    clear_thinking_20251015: CapabilitySupport | None
    clear_tool_uses_20250919: CapabilitySupport | None
    compact_20260112: CapabilitySupport | None
    supported: bool


class EffortCapability(Record):
    high: CapabilitySupport
    low: CapabilitySupport
    max: CapabilitySupport
    medium: CapabilitySupport
    supported: bool
    xhigh: CapabilitySupport | None


class ServerToolsCapability(Record):
    code_execution: CapabilitySupport
    supported: bool
    web_search: CapabilitySupport


class ThinkingTypes(Record):
    adaptive: CapabilitySupport
    between_tools: CapabilitySupport
    disabled: CapabilitySupport
    enabled: CapabilitySupport


class ThinkingCapability(Record):
    supported: bool
    types: ThinkingTypes


class ModelCapabilities(Record):
    async_tools: CapabilitySupport
    batch: CapabilitySupport
    citations: CapabilitySupport
    code_execution: CapabilitySupport
    compaction: Beta[CompactionCapability | None]
    context_management: ContextManagementCapability
    effort: EffortCapability
    image_input: CapabilitySupport
    pdf_input: CapabilitySupport
    server_tools: ServerToolsCapability
    structured_outputs: CapabilitySupport
    thinking: ThinkingCapability


class ModelInfo(WholeBody):
    id: str
    allowed_fallback_models: Beta[list[str] | None]
    capabilities: ModelCapabilities | None
    created_at: Timestamp
    deprecated_at: Timestamp | None
    display_name: str
    lifecycle: Literal["active", "deprecated", "retired"]
    line: str | None
    max_input_tokens: int | None
    max_tokens: int | None
    retires_at: Timestamp | None
    type: Literal["model"]


class MessageBatchRequestCounts(Record):
    canceled: int
    errored: int
    expired: int
    processing: int
    succeeded: int


class MessageBatch(WholeBody):
    id: str
    archived_at: Timestamp | None
    cancel_initiated_at: Timestamp | None
    created_at: Timestamp
    ended_at: Timestamp | None
    expires_at: Timestamp
    processing_status: Literal["in_progress", "canceling", "ended"]
    request_counts: MessageBatchRequestCounts
    results_url: str | None
    type: Literal["message_batch"]


class DeletedMessageBatch(WholeBody):
    id: str
    message_batch_id: str
    type: Literal["message_batch_deleted"]


class ErrorObject(Record):
    message: str
    type: str


class ErrorResponse(Record):
    error: ErrorObject
    request_id: str | None
    type: Literal["error"]


class BatchOutcome(Record):
    type: str
    message: Message | None
    error: ErrorResponse | None


class MessageBatchSucceededResult(BatchOutcome):
    message: Message
    type: Literal["succeeded"]


class MessageBatchErroredResult(BatchOutcome):
    error: ErrorResponse
    type: Literal["errored"]


class MessageBatchCanceledResult(BatchOutcome):
    type: Literal["canceled"]


class MessageBatchExpiredResult(BatchOutcome):
    type: Literal["expired"]


MessageBatchResult = (
    MessageBatchSucceededResult
    | MessageBatchErroredResult
    | MessageBatchCanceledResult
    | MessageBatchExpiredResult
)


class MessageBatchIndividualResponse(Record):
    custom_id: str
    result: MessageBatchResult


class FileScope(Record):
    id: str
    type: str


class FileMetadata(WholeBody):
    id: str
    created_at: Timestamp
    filename: str
    mime_type: str
    size_bytes: int
    type: Literal["file"]
    downloadable: bool | None
    expires_at: Timestamp | None
    scope: Beta[FileScope | None]


class DeletedFile(WholeBody):
    id: str
    type: Literal["file_deleted"] | None
