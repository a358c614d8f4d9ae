"""The objects in a request that are neither messages nor tools."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from thinwire.models.catalogue import Effort


class _CallingChoice(TypedDict, total=False):
    disable_parallel_tool_use: bool


class ToolChoiceAutoParam(_CallingChoice):
    type: Literal["auto"]


class ToolChoiceAnyParam(_CallingChoice):
    type: Literal["any"]


class ToolChoiceToolParam(_CallingChoice):
    type: Literal["tool"]
    name: str


class ToolChoiceNoneParam(TypedDict):
    type: Literal["none"]


ToolChoiceParam = (
    ToolChoiceAutoParam | ToolChoiceAnyParam | ToolChoiceToolParam | ToolChoiceNoneParam
)


class ThinkingBlockBindingParam(TypedDict, total=False):
    prefix_mismatch_behavior: Literal["error", "drop_block"] | None


class _Thinking(TypedDict, total=False):
    display: Literal["summarized", "omitted", "updates", "titles"] | None
    block_binding: ThinkingBlockBindingParam | None


class ThinkingConfigAdaptiveParam(_Thinking):
    type: Literal["adaptive"]


class ThinkingConfigEnabledParam(_Thinking):
    """For the models up to 4.6."""

    type: Literal["enabled"]
    budget_tokens: int
    """At least 1,024, and less than `max_tokens`."""


class ThinkingConfigDisabledParam(TypedDict):
    type: Literal["disabled"]


class ThinkingConfigBetweenToolsParam(TypedDict):
    type: Literal["between_tools"]


ThinkingConfigParam = (
    ThinkingConfigAdaptiveParam
    | ThinkingConfigEnabledParam
    | ThinkingConfigDisabledParam
    | ThinkingConfigBetweenToolsParam
)


class JSONOutputFormatParam(TypedDict):
    type: Literal["json_schema"]
    schema: Mapping[str, Any]


class TokenTaskBudgetParam(TypedDict):
    type: Literal["tokens"]
    total: int
    remaining: NotRequired[int | None]


class OutputConfigParam(TypedDict, total=False):
    effort: Effort | None
    format: JSONOutputFormatParam | None
    task_budget: TokenTaskBudgetParam | None


class MetadataParam(TypedDict, total=False):
    user_id: str | None
    """An opaque id, not an e-mail address."""


class DiagnosticsParam(TypedDict, total=False):
    previous_message_id: str | None


class SkillParams(TypedDict):
    type: Literal["anthropic", "custom"]
    skill_id: str
    version: NotRequired[str]


class ContainerParams(TypedDict, total=False):
    id: str | None
    skills: Iterable[SkillParams] | None


class InputTokensTriggerParam(TypedDict):
    type: Literal["input_tokens"]
    value: int


class ToolUsesTriggerParam(TypedDict):
    type: Literal["tool_uses"]
    value: int


class ThinkingTurnsParam(TypedDict):
    type: Literal["thinking_turns"]
    value: int


class AllThinkingTurnsParam(TypedDict):
    type: Literal["all"]


class ClearToolUses20250919EditParam(TypedDict):
    type: Literal["clear_tool_uses_20250919"]
    trigger: NotRequired[InputTokensTriggerParam | ToolUsesTriggerParam]
    keep: NotRequired[ToolUsesTriggerParam]
    clear_at_least: NotRequired[InputTokensTriggerParam | None]
    clear_tool_inputs: NotRequired[bool | Sequence[str] | None]
    exclude_tools: NotRequired[Sequence[str] | None]


class ClearThinking20251015EditParam(TypedDict):
    type: Literal["clear_thinking_20251015"]
    keep: NotRequired[ThinkingTurnsParam | AllThinkingTurnsParam | Literal["all"]]


class Compact20260112EditParam(TypedDict):
    type: Literal["compact_20260112"]
    trigger: NotRequired[InputTokensTriggerParam | None]
    instructions: NotRequired[str | None]
    pause_after_compaction: NotRequired[bool]


class ContextManagementConfigParam(TypedDict, total=False):
    edits: Iterable[
        ClearToolUses20250919EditParam | ClearThinking20251015EditParam | Compact20260112EditParam
    ]


class CompactionConfigParam(TypedDict):
    type: Literal["summarize"]
    instructions: NotRequired[str | None]


class MCPServerParam(TypedDict):
    type: Literal["url"]
    name: str
    url: str
    authorization_token: NotRequired[str | None]
    tool_configuration: NotRequired[Mapping[str, Any] | None]


class BillingPolicyParam(TypedDict):
    type: Literal["billing_policy"]
    bill_to: NotRequired[Literal["self", "user_profile"]]


class FallbackParam(TypedDict):
    model: str
    max_tokens: NotRequired[int | None]
    thinking: NotRequired[ThinkingConfigParam | None]
    output_config: NotRequired[OutputConfigParam | None]
    speed: NotRequired[Literal["standard", "fast"] | None]


class FallbackCreditTokenParam(TypedDict):
    token: str
    mode: NotRequired[Literal["strict", "best_effort"]]


class ResumptionEnabledParam(TypedDict):
    type: Literal["enabled"]
    token: NotRequired[str | None]


class ResumptionDisabledParam(TypedDict):
    type: Literal["disabled"]


class ThreadCreateParams(TypedDict):
    type: Literal["create"]


class ThreadContinueParams(TypedDict):
    type: Literal["continue"]
    previous_message_id: str
