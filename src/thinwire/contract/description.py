"""The shape of a request, after the official SDK's request types.

Blocks that only the API writes are described loosely: they come back as they were sent.
"""

from typing import Final

from thinwire.contract.findings import Endpoint
from thinwire.contract.shapes import (
    AnyObject,
    Anything,
    Array,
    Choice,
    Either,
    Number,
    Object,
    Scalar,
    Shape,
    Tagged,
    nullable,
)
from thinwire.protocol.api import JSONObject

STRING: Final = Scalar("string", str)
BOOLEAN: Final = Scalar("boolean", bool)
INTEGER: Final = Number(whole=True)
ANYTHING: Final = Anything()
ANY_OBJECT: Final = AnyObject()
STRINGS: Final = Array(STRING)

_CACHE_CONTROL = nullable(
    Object({"type": Choice("ephemeral", closed=True)}, {"ttl": Choice("5m", "1h", closed=True)})
)
_CACHEABLE: dict[str, Shape] = {"cache_control": _CACHE_CONTROL}
_CITATIONS_SWITCH = nullable(Object({}, {"enabled": BOOLEAN}))

# Content blocks

SERVER_RESULT_TYPES: Final = (
    "web_search_tool_result",
    "web_fetch_tool_result",
    "code_execution_tool_result",
    "bash_code_execution_tool_result",
    "text_editor_code_execution_tool_result",
    "tool_search_tool_result",
    "advisor_tool_result",
    "mcp_tool_result",
)
IMAGE_TYPES: Final = ("image/jpeg", "image/png", "image/gif", "image/webp")
_CORE_TYPES = frozenset(
    {"image", "document", "tool_use", "tool_result", "thinking", "redacted_thinking"}
)

_TEXT = Object({"text": STRING}, {"citations": nullable(Array(ANY_OBJECT)), **_CACHEABLE})
_TEXT_ONLY = Array(Tagged({"text": _TEXT}, elsewhere=_CORE_TYPES))
_LINKED_SOURCES = {"url": Object({"url": STRING}), "file": Object({"file_id": STRING})}


def _inline_source(*media_types: str) -> Object:
    return Object({"media_type": Choice(*media_types, closed=True), "data": STRING})


_IMAGE = Object(
    {"source": Tagged({"base64": _inline_source(*IMAGE_TYPES), **_LINKED_SOURCES})},
    {"transformations": nullable(ANY_OBJECT), **_CACHEABLE},
)
_DOCUMENT_SOURCES = {
    "base64": _inline_source("application/pdf"),
    "text": _inline_source("text/plain"),
    "content": Object({"content": Either(STRING, Array(Tagged({"text": _TEXT, "image": _IMAGE})))}),
    **_LINKED_SOURCES,
}
_DOCUMENT = Object(
    {"source": Tagged(_DOCUMENT_SOURCES)},
    {
        "title": nullable(STRING),
        "context": nullable(STRING),
        "citations": _CITATIONS_SWITCH,
        **_CACHEABLE,
    },
)
_SEARCH_RESULT = Object(
    {"source": STRING, "title": STRING, "content": _TEXT_ONLY},
    {"citations": _CITATIONS_SWITCH, **_CACHEABLE},
)
MATERIAL: Final = {
    "text": _TEXT,
    "image": _IMAGE,
    "document": _DOCUMENT,
    "search_result": _SEARCH_RESULT,
}
"""The blocks that may stand both in a message and in a tool result."""

_RESULT_BLOCK = Tagged(
    {
        **MATERIAL,
        "tool_reference": Object({"tool_name": STRING}, _CACHEABLE),
        "browser_state": Object({"tabs": ANYTHING}, {"state_changes": ANYTHING, **_CACHEABLE}),
    },
    elsewhere=_CORE_TYPES,
)
_CALL: dict[str, Shape] = {"id": STRING, "name": STRING, "input": ANY_OBJECT}
_CALLER: dict[str, Shape] = {"caller": ANY_OBJECT, **_CACHEABLE}
_SERVER_RESULT = Object({"tool_use_id": STRING, "content": ANYTHING}, _CALLER)

BLOCK: Final = Tagged(
    {
        **MATERIAL,
        "thinking": Object({"thinking": STRING, "signature": STRING}),
        "redacted_thinking": Object({"data": STRING}),
        "tool_use": Object(_CALL, {"toolset_name": nullable(STRING), **_CALLER}),
        "tool_result": Object(
            {"tool_use_id": STRING},
            {
                "content": Either(STRING, Array(_RESULT_BLOCK)),
                "is_error": BOOLEAN,
                "status": Choice("running", "completed", "failed"),
                "toolset_name": nullable(STRING),
                **_CACHEABLE,
            },
        ),
        "server_tool_use": Object(_CALL, _CALLER),
        **dict.fromkeys(SERVER_RESULT_TYPES, _SERVER_RESULT),
        "mcp_tool_use": Object({**_CALL, "server_name": STRING}, _CACHEABLE),
        "mcp_tool_result": Object(
            {"tool_use_id": STRING}, {"content": ANYTHING, "is_error": BOOLEAN, **_CACHEABLE}
        ),
        "mcp_tool_listing": Object({"mcp_server_name": STRING, "tools": ANYTHING}),
        "container_upload": Object({"file_id": STRING}, _CACHEABLE),
        "compaction": Object(
            {},
            {
                **dict.fromkeys(("content", "encrypted_content", "signature"), nullable(STRING)),
                "tool_changes": ANYTHING,
                **_CACHEABLE,
            },
        ),
        "fallback": Object({"from": ANY_OBJECT, "to": ANY_OBJECT}, {"trigger": ANYTHING}),
        "tool_addition": Object({"tool": ANY_OBJECT}, _CACHEABLE),
        "tool_removal": Object({"tool": ANY_OBJECT}, _CACHEABLE),
    }
)

_CONTENT: dict[str, Shape] = {"content": Either(STRING, Array(BLOCK))}
_EFFORT = nullable(Choice("low", "medium", "high", "xhigh", "max"))
_MESSAGE = Tagged(
    {
        "user": Object(_CONTENT),
        "assistant": Object(_CONTENT),
        "system": Object(
            {},
            {
                **_CONTENT,
                "clear_at": nullable(Choice("next_user_message", "never")),
                "output_config": nullable(Object({}, {"effort": _EFFORT})),
            },
        ),
    },
    field="role",
    closed=True,
)

# Tools

_ANY_TOOL: dict[str, Shape] = {
    "allowed_callers": STRINGS,
    "defer_loading": BOOLEAN,
    "strict": BOOLEAN,
    **_CACHEABLE,
}
_EXAMPLES: dict[str, Shape] = {"input_examples": Array(ANY_OBJECT)}
_WEB: dict[str, Shape] = {
    "allowed_domains": nullable(STRINGS),
    "blocked_domains": nullable(STRINGS),
    "max_uses": nullable(INTEGER),
}
_SEARCH = _WEB | {"user_location": nullable(ANY_OBJECT)}
_FETCH = _WEB | {
    "citations": _CITATIONS_SWITCH,
    "max_content_tokens": nullable(INTEGER),
    "url_sources": nullable(ANY_OBJECT),
}
_INCLUSION: dict[str, Shape] = {"response_inclusion": Choice("full", "excluded")}
_DISPLAY: dict[str, Shape] = {"display_width_px": INTEGER, "display_height_px": INTEGER}
_COMPUTER = _EXAMPLES | {"display_number": nullable(INTEGER)}
_TOOLSET = Object({}, {"configs": nullable(ANY_OBJECT), **_CACHEABLE})


def _built_in(
    name: str, optional: dict[str, Shape] | None = None, required: dict[str, Shape] | None = None
) -> Object:
    fixed_name = {"name": Choice(name, closed=True)}
    return Object(fixed_name | (required or {}), _ANY_TOOL | (optional or {}))


_TOOL = Tagged(
    {
        "custom": Object(
            {
                "name": STRING,
                "input_schema": Object({"type": Choice("object", closed=True)}, open=True),
            },
            {
                "description": STRING,
                "eager_input_streaming": nullable(BOOLEAN),
                **_EXAMPLES,
                **_ANY_TOOL,
            },
        ),
        "advisor_20260301": _built_in(
            "advisor",
            {
                "caching": _CACHE_CONTROL,
                "max_tokens": nullable(INTEGER),
                "max_uses": nullable(INTEGER),
            },
            {"model": STRING},
        ),
        "bash_20241022": _built_in("bash", _EXAMPLES),
        "bash_20250124": _built_in("bash", _EXAMPLES),
        "browser_toolset_20260801": _TOOLSET,
        "code_execution_20250522": _built_in("code_execution"),
        "code_execution_20250825": _built_in("code_execution"),
        "code_execution_20260120": _built_in("code_execution"),
        "code_execution_20260521": _built_in("code_execution"),
        "computer_20241022": _built_in("computer", _COMPUTER, _DISPLAY),
        "computer_20250124": _built_in("computer", _COMPUTER, _DISPLAY),
        "computer_20251124": _built_in("computer", _COMPUTER | {"enable_zoom": BOOLEAN}, _DISPLAY),
        "computer_toolset_20260801": _TOOLSET,
        "mcp_toolset": Object(
            {"mcp_server_name": STRING},
            {"default_config": ANY_OBJECT, "tools": ANYTHING, **_TOOLSET.fields},
        ),
        "memory_20250818": _built_in("memory", _EXAMPLES),
        "text_editor_20241022": _built_in("str_replace_editor", _EXAMPLES),
        "text_editor_20250124": _built_in("str_replace_editor", _EXAMPLES),
        "text_editor_20250429": _built_in("str_replace_based_edit_tool", _EXAMPLES),
        "text_editor_20250728": _built_in(
            "str_replace_based_edit_tool", _EXAMPLES | {"max_characters": nullable(INTEGER)}
        ),
        "tool_search_tool_bm25": _built_in("tool_search_tool_bm25"),
        "tool_search_tool_bm25_20251119": _built_in("tool_search_tool_bm25"),
        "tool_search_tool_regex": _built_in("tool_search_tool_regex"),
        "tool_search_tool_regex_20251119": _built_in("tool_search_tool_regex"),
        "wait_20261101": Object(
            {"name": Choice("wait", closed=True)}, {"max_wait_seconds": INTEGER, **_CACHEABLE}
        ),
        "web_fetch_20250910": _built_in("web_fetch", _FETCH),
        "web_fetch_20260209": _built_in("web_fetch", _FETCH),
        "web_fetch_20260309": _built_in("web_fetch", _FETCH | {"use_cache": BOOLEAN}),
        "web_fetch_20260318": _built_in("web_fetch", _FETCH | _INCLUSION | {"use_cache": BOOLEAN}),
        "web_search_20250305": _built_in("web_search", _SEARCH),
        "web_search_20260209": _built_in("web_search", _SEARCH),
        "web_search_20260318": _built_in("web_search", _SEARCH | _INCLUSION),
    },
    default="custom",
)

# The request

_PARALLEL = {"disable_parallel_tool_use": BOOLEAN}
_TOOL_CHOICE = Tagged(
    {
        "auto": Object({}, _PARALLEL),
        "any": Object({}, _PARALLEL),
        "tool": Object({"name": STRING}, _PARALLEL),
        "none": Object(),
    },
    closed=True,
)
_THINKING_OPTIONS = {
    "display": nullable(Choice("summarized", "omitted", "updates", "titles")),
    "block_binding": nullable(ANY_OBJECT),
}
_THINKING = Tagged(
    {
        "adaptive": Object({}, _THINKING_OPTIONS),
        "auto": Object({}, _THINKING_OPTIONS),  # undocumented, and means adaptive
        "enabled": Object({"budget_tokens": Number(1024, whole=True)}, _THINKING_OPTIONS),
        "disabled": Object(),
        "between_tools": Object(),
    }
)
_FORMAT = nullable(Object({"type": Choice("json_schema"), "schema": Object(open=True)}))
_MCP_SERVER = Object(
    {"type": Choice("url"), "name": STRING, "url": STRING},
    {"authorization_token": nullable(STRING), "tool_configuration": nullable(ANY_OBJECT)},
)

_PROMPT: dict[str, Shape] = {"model": STRING, "messages": Array(_MESSAGE)}
_PROMPT_OPTIONS: dict[str, Shape] = {
    "system": Either(STRING, _TEXT_ONLY),
    "tools": Array(_TOOL),
    "tool_choice": _TOOL_CHOICE,
    "thinking": _THINKING,
    "output_config": Object(
        {}, {"effort": _EFFORT, "format": _FORMAT, "task_budget": nullable(ANY_OBJECT)}
    ),
    "output_format": _FORMAT,
    "speed": nullable(Choice("standard", "fast")),
    "mcp_servers": Array(_MCP_SERVER),
    **dict.fromkeys(
        ("billing_policy", "compaction", "context_management", "resumption"), nullable(ANY_OBJECT)
    ),
    **_CACHEABLE,
}
_GENERATION_OPTIONS: dict[str, Shape] = {
    "stream": BOOLEAN,
    "stop_sequences": STRINGS,
    "temperature": Number(0, 1, whole=False),
    "top_p": Number(0, 1, whole=False),
    "top_k": INTEGER,
    "metadata": Object({}, {"user_id": nullable(STRING)}),
    "service_tier": Choice("auto", "standard_only"),
    "inference_geo": nullable(Choice("global", "us")),
    "container": nullable(STRING, ANY_OBJECT),
    "diagnostics": nullable(Object({}, {"previous_message_id": nullable(STRING)})),
    "fallbacks": nullable(STRING, Array(ANY_OBJECT)),
    "fallback_credit_token": nullable(STRING, ANY_OBJECT),
    "server_timeout_minutes": nullable(Number(15, 60, whole=True)),
    "thread": nullable(ANY_OBJECT),
}
_CREATE = Object(
    _PROMPT | {"max_tokens": Number(0, whole=True)}, _PROMPT_OPTIONS | _GENERATION_OPTIONS
)

REQUESTS: Final[dict[Endpoint, Object]] = {
    "messages": _CREATE,
    "count_tokens": Object(_PROMPT, _PROMPT_OPTIONS),
    "batch": _CREATE,
}
BATCH: Final = Object(
    {"requests": Array(Object({"custom_id": STRING, "params": Object(open=True)}))}
)
TOOL_LIST: Final = Object({"tools": _PROMPT_OPTIONS["tools"]})


def request_schema(endpoint: Endpoint = "messages") -> JSONObject:
    """The shape that `check` holds a request to, as JSON Schema with a stable order."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | REQUESTS[endpoint].schema()
