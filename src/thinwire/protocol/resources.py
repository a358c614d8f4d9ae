"""What the endpoints other than `POST /v1/messages` answer. Times are RFC 3339 strings."""

from thinwire.protocol.messages import Message
from thinwire.protocol.records import Record, WholeBody, field


class TokenCount(WholeBody):
    input_tokens: int


class ModelInfo(WholeBody):
    id: str
    type: str
    display_name: str
    created_at: str
    line: str | None
    lifecycle: str | None
    deprecated_at: str | None
    retires_at: str | None
    max_input_tokens: int | None
    max_tokens: int | None
    capabilities: Record | None


class MessageBatch(WholeBody):
    id: str
    type: str
    processing_status: str
    request_counts: Record
    created_at: str
    expires_at: str
    ended_at: str | None
    archived_at: str | None
    cancel_initiated_at: str | None
    results_url: str | None


class BatchOutcome(Record):
    type: str
    message: Message | None = field(Message, "message")
    error: Record | None


class BatchResult(Record):
    custom_id: str
    result: BatchOutcome = field(BatchOutcome, "result")


class FileMetadata(WholeBody):
    id: str
    type: str
    filename: str
    mime_type: str
    size_bytes: int
    created_at: str
    expires_at: str | None
    downloadable: bool | None


class Deleted(WholeBody):
    id: str
    type: str
