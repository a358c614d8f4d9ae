"""The whole request, for each endpoint.

`temperature`, `top_p` and `top_k` are absent because the current version of the API refuses them.
"""

from collections.abc import Iterable, Sequence
from typing import Literal, NotRequired

from typing_extensions import TypedDict

from thinwire.protocol.params import settings
from thinwire.protocol.params.blocks import MessageParam
from thinwire.protocol.params.content import CacheControlEphemeralParam, TextBlockParam
from thinwire.protocol.params.tools import ToolUnionParam
from thinwire.protocol.sentinels import Omit


class PromptSettings(TypedDict, total=False):
    """The optional fields that shape the prompt, but for `tools`."""

    system: str | Iterable[TextBlockParam] | Omit
    """Instructions for the whole conversation."""
    tool_choice: settings.ToolChoiceParam | Omit
    """Whether a tool must be called. The newest models take only `auto` and `none`."""
    thinking: settings.ThinkingConfigParam | Omit
    """Whether the model thinks first, and how that is shown. Its tokens count as output."""
    output_config: settings.OutputConfigParam | Omit
    """How much effort to spend, and a JSON Schema for the answer."""
    cache_control: CacheControlEphemeralParam | Omit | None
    """Caches the prompt up to its last block."""
    speed: Literal["standard", "fast"] | Omit | None
    """`fast` costs more, and only some models have it."""
    context_management: settings.ContextManagementConfigParam | Omit | None
    """Has the API clear or compact old turns. It needs a beta."""
    compaction: settings.CompactionConfigParam | Omit | None
    """Asks for a summary of the conversation in place of an answer. It needs a beta."""
    mcp_servers: Iterable[settings.MCPServerParam] | Omit
    """Servers that the API calls itself. Each needs an `mcp_toolset` in `tools`, and a beta."""
    resumption: settings.ResumptionEnabledParam | settings.ResumptionDisabledParam | Omit | None
    """Lets a reply that was cut short be continued. It needs a beta."""
    billing_policy: settings.BillingPolicyParam | Omit | None
    """Who pays for the request. It needs a beta."""


class ReplySettings(TypedDict, total=False):
    """The optional fields that `count_tokens` does not take, but for `stream`."""

    stop_sequences: list[str] | tuple[str, ...] | Omit
    """Texts at which the model stops."""
    metadata: settings.MetadataParam | Omit
    """Says which of your users the request is for."""
    service_tier: Literal["auto", "standard_only"] | Omit
    """Whether priority capacity may be used."""
    inference_geo: str | Omit | None
    """Where the model runs: `global`, or `us` at a higher price."""
    container: str | settings.ContainerParams | Omit | None
    """The code execution container to use again, or the skills to load in one."""
    diagnostics: settings.DiagnosticsParam | Omit | None
    """Has the API say why the cache was missed since an earlier message."""
    fallbacks: Literal["default"] | Iterable[settings.FallbackParam] | Omit | None
    """Up to three models to try after a refusal. It needs a beta."""
    fallback_credit_token: str | settings.FallbackCreditTokenParam | Omit | None
    """From a refusal, to have the retry billed as a cache read. It needs a beta."""
    server_timeout_minutes: int | Omit | None
    """How long the API may work on the reply, from 15 to 60. It needs a beta."""
    thread: settings.ThreadCreateParams | settings.ThreadContinueParams | Omit | None
    """Has the API keep the history, so that only new messages are sent. It needs a beta."""


class MessageCountTokensParams(PromptSettings):
    model: str
    """Such as `claude-sonnet-5-5`. `thinwire models list` shows those that are known."""
    messages: Iterable[MessageParam]
    """The conversation so far, oldest first."""
    tools: NotRequired[Iterable[ToolUnionParam] | Omit]
    """What the model may call."""


class MessageCreateParamsBase(MessageCountTokensParams, ReplySettings):
    max_tokens: int
    """The most output to pay for, thinking included. 0 only warms the cache."""


class MessageCreateParamsNonStreaming(MessageCreateParamsBase):
    stream: NotRequired[Literal[False]]


class MessageCreateParamsStreaming(MessageCreateParamsBase):
    stream: Literal[True]


MessageCreateParams = MessageCreateParamsNonStreaming | MessageCreateParamsStreaming


class BatchRequestParam(TypedDict):
    custom_id: str
    """Finds this request's result: up to 64 letters, digits, `_` and `-`, and unique."""
    params: MessageCreateParamsNonStreaming


class BatchCreateParams(TypedDict):
    requests: Iterable[BatchRequestParam]
    """Up to 100,000."""


class BatchListParams(TypedDict, total=False):
    limit: int | Omit
    """The size of a page, from 1 to 1,000."""
    after_id: str | Omit
    """Start after this item."""
    before_id: str | Omit
    """Go backwards from this item."""


class ModelListParams(BatchListParams, total=False):
    lifecycle: Sequence[Literal["active", "deprecated", "retired"]] | Omit
    """Which models to list. Retired ones are left out by default."""


class FileListParams(TypedDict, total=False):
    limit: int | Omit
    """The size of a page."""
    page: str | Omit | None
    """The `next_page` of the page before."""
    ids: Sequence[str] | Omit | None
    """Only these files."""
    scope_id: str | Omit
    """Only the files of this scope. It needs a beta."""
