"""What a reply counted, and what the API did to its request."""

from typing import Literal

from thinwire.protocol.modelling import Beta
from thinwire.protocol.records import Record, WholeBody


class CacheCreation(Record):
    ephemeral_1h_input_tokens: int
    ephemeral_5m_input_tokens: int


class OutputTokensDetails(Record):
    thinking_tokens: int


class ServerToolUsage(Record):
    web_fetch_requests: int
    web_search_requests: int


class IterationUsage(Record):
    """One pass over the prompt: for the message, a compaction, an advisor or a fallback."""

    cache_creation: CacheCreation | None
    cache_creation_input_tokens: int
    cache_read_input_tokens: int
    input_tokens: int
    model: str | None
    output_tokens: int
    type: Literal["message", "compaction", "advisor_message", "fallback_message"]


class FallbackCreditStatus(Record):
    type: Literal["redeemed", "not_applied"]
    reason: str | None
    remove_to_redeem: list[str] | None


class FallbackCreditUsage(Record):
    status: FallbackCreditStatus


class Usage(Record):
    """Token counts. The whole prompt is `input_tokens` plus both cache counts."""

    cache_creation: CacheCreation | None
    cache_creation_input_tokens: int | None
    cache_read_input_tokens: int | None
    fallback_credit: Beta[FallbackCreditUsage | None]
    inference_geo: str | None
    input_tokens: int
    iterations: Beta[list[IterationUsage] | None]
    output_tokens: int
    output_tokens_details: OutputTokensDetails | None
    server_tool_use: ServerToolUsage | None
    service_tier: Literal["standard", "priority", "batch"] | None
    speed: Literal["standard", "fast"] | None


class MessageDeltaUsage(Usage):
    """The counts so far. They replace the earlier ones, and are not added to them."""

    cache_creation_input_tokens: int | None
    cache_read_input_tokens: int | None
    fallback_credit: Beta[FallbackCreditUsage | None]
    input_tokens: int | None  # type: ignore[assignment]
    iterations: Beta[list[IterationUsage] | None]
    output_tokens: int
    output_tokens_details: OutputTokensDetails | None
    server_tool_use: ServerToolUsage | None


class CacheMissReason(Record):
    cache_missed_input_tokens: int | None
    type: Literal[
        "model_changed",
        "system_changed",
        "tools_changed",
        "messages_changed",
        "previous_message_not_found",
        "unavailable",
    ]


class Diagnostics(Record):
    cache_miss_reason: CacheMissReason | None


class AppliedEdit(Record):
    cleared_input_tokens: int
    cleared_thinking_turns: int | None
    cleared_tool_uses: int | None
    type: Literal["clear_tool_uses_20250919", "clear_thinking_20251015"]


class ContextManagementResponse(Record):
    applied_edits: list[AppliedEdit]


class InputTransformation(Record):
    path: str
    reason: str
    type: Literal["thinking_dropped", "thinking_mismatch_allowed"]


class CountTokensContextManagementResponse(Record):
    original_input_tokens: int


class MessageTokensCount(WholeBody):
    context_management: Beta[CountTokensContextManagementResponse | None]
    input_tokens: int
