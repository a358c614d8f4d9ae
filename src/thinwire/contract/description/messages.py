"""Messages and their blocks.

What only the API writes is described as far as clients are known to damage it when they store it.
"""

from typing import Final

from thinwire.contract.description.common import (
    ANY_OBJECT,
    ANYTHING,
    BOOLEAN,
    CACHEABLE,
    CITATIONS_SWITCH,
    INTEGER,
    NATURAL,
    POSITIVE,
    STRING,
)
from thinwire.contract.shapes import Array, Choice, Either, Object, Shape, Tagged, Text, nullable

SERVER_CALL_TYPES: Final = ("server_tool_use", "mcp_tool_use")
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
IN_RESULTS_ONLY: Final = ("tool_reference", "browser_state")
_IMAGE_TYPES: Final = ("image/jpeg", "image/png", "image/gif", "image/webp")
_CORE_TYPES = frozenset(
    {"image", "document", "tool_use", "tool_result", "thinking", "redacted_thinking"}
)

_TITLE = Text(1, 500)
_OF_DOCUMENT = {"cited_text": STRING, "document_index": NATURAL, "document_title": nullable(_TITLE)}
_FILE = {"file_id": nullable(STRING)}  # as replies have it
_OF_BLOCKS = {"start_block_index": NATURAL, "end_block_index": INTEGER}
_CITATION = Tagged(
    {
        "char_location": Object(
            _OF_DOCUMENT | {"start_char_index": NATURAL, "end_char_index": INTEGER}, _FILE
        ),
        "page_location": Object(
            _OF_DOCUMENT | {"start_page_number": POSITIVE, "end_page_number": INTEGER}, _FILE
        ),
        "content_block_location": Object(_OF_DOCUMENT | _OF_BLOCKS, _FILE),
        "search_result_location": Object(
            {
                "cited_text": STRING,
                "search_result_index": NATURAL,
                "source": STRING,
                "title": nullable(STRING),
                **_OF_BLOCKS,
            }
        ),
        "web_search_result_location": Object(
            {
                "cited_text": STRING,
                "encrypted_index": STRING,
                "title": nullable(Text(1, 512)),
                "url": Text(1),
            }
        ),
    }
)
_TEXT = Object({"text": STRING}, {"citations": nullable(Array(_CITATION)), **CACHEABLE})
TEXT_ONLY = Array(Tagged({"text": _TEXT}, elsewhere=_CORE_TYPES))
_LINKED_SOURCES = {"url": Object({"url": STRING}), "file": Object({"file_id": STRING})}


def _inline_source(*media_types: str) -> Object:
    return Object({"media_type": Choice(*media_types, closed=True), "data": STRING})


_IMAGE = Object(
    {"source": Tagged({"base64": _inline_source(*_IMAGE_TYPES), **_LINKED_SOURCES})},
    {
        "transformations": nullable(Object({}, {"oversized_image": Choice("downsize", "error")})),
        **CACHEABLE,
    },
)
_DOCUMENT_SOURCES = {
    "base64": _inline_source("application/pdf"),
    "text": _inline_source("text/plain"),
    "content": Object(
        {
            "content": Either(
                Text(1), Array(Tagged({"text": _TEXT, "image": _IMAGE}, elsewhere=_CORE_TYPES), 1)
            )
        }
    ),
    **_LINKED_SOURCES,
}
_DOCUMENT = Object(
    {"source": Tagged(_DOCUMENT_SOURCES)},
    {
        "title": nullable(_TITLE),
        "context": nullable(Text(1)),
        "citations": CITATIONS_SWITCH,
        **CACHEABLE,
    },
)
_SEARCH_RESULT = Object(
    {"source": STRING, "title": STRING, "content": Array(TEXT_ONLY.item, 1)},
    {"citations": CITATIONS_SWITCH, **CACHEABLE},
)
MATERIAL: Final = {
    "text": _TEXT,
    "image": _IMAGE,
    "document": _DOCUMENT,
    "search_result": _SEARCH_RESULT,
}
"""The blocks that may stand both in a message and in a tool result."""

_ONE_LINE = r"^[^\x00-\x1f\x7f-\x9f\u2028\u2029]*$"
_BROWSER_ID, _BROWSER_TEXT = Text(1, 4096, _ONE_LINE), Text(None, 4096, _ONE_LINE)
_TAB = Object(
    {"tab_id": _BROWSER_ID, "title": _BROWSER_TEXT, "url": _BROWSER_TEXT}, {"active": BOOLEAN}
)
_DOWNLOAD = {"download_id": _BROWSER_ID, "url": _BROWSER_TEXT}
_BROWSER_CHANGE = Tagged(
    {
        "tab_opened": Object({"tab_id": _BROWSER_ID}),
        "download_started": Object(_DOWNLOAD),
        "download_completed": Object(
            _DOWNLOAD, {"path": nullable(_BROWSER_TEXT), "size_bytes": nullable(NATURAL)}
        ),
        "download_failed": Object(_DOWNLOAD, {"error": nullable(_BROWSER_TEXT)}),
    }
)
RESULT_BLOCK = Tagged(
    {
        **MATERIAL,
        "tool_reference": Object({"tool_name": STRING}, CACHEABLE),
        "browser_state": Object(
            {"tabs": Array(_TAB, None, 100)},
            {"state_changes": nullable(Array(_BROWSER_CHANGE, 1, 200)), **CACHEABLE},
        ),
    },
    elsewhere=_CORE_TYPES,
)
_CALL: dict[str, Shape] = {"id": STRING, "name": STRING, "input": ANY_OBJECT}
_CALLER: dict[str, Shape] = {"caller": ANY_OBJECT, **CACHEABLE}
_TOOLSET_NAME: dict[str, Shape] = {"toolset_name": nullable(Text(1, 64, "^[a-zA-Z0-9_-]+$"))}
_SERVER_TOOL_NAME = Choice(
    *("advisor", "web_search", "web_fetch", "code_execution", "bash_code_execution"),
    *("text_editor_code_execution", "tool_search_tool_regex", "tool_search_tool_bm25"),
)
_SERVER_RESULT = Object({"tool_use_id": STRING, "content": ANY_OBJECT}, _CALLER)
_WEB_PAGE = Object(
    {"encrypted_content": Text(1), "title": STRING, "url": STRING}, {"page_age": nullable(STRING)}
)
_WEB_PAGES = Either(Array(Tagged({"web_search_result": _WEB_PAGE})), ANY_OBJECT)

BLOCK: Final = Tagged(
    {
        **MATERIAL,
        "thinking": Object({"thinking": STRING, "signature": STRING}),
        "redacted_thinking": Object({"data": STRING}),
        "tool_use": Object(_CALL | {"name": Text(1, 200)}, _TOOLSET_NAME | _CALLER),
        "tool_result": Object(
            {"tool_use_id": STRING},
            {
                "content": nullable(STRING, Array(RESULT_BLOCK)),
                "is_error": BOOLEAN,
                "status": Choice("running", "completed", "failed"),
                **_TOOLSET_NAME,
                **CACHEABLE,
            },
        ),
        "server_tool_use": Object(_CALL | {"name": _SERVER_TOOL_NAME}, _CALLER),
        **dict.fromkeys(SERVER_RESULT_TYPES, _SERVER_RESULT),
        "web_search_tool_result": Object({"tool_use_id": STRING, "content": _WEB_PAGES}, _CALLER),
        "mcp_tool_use": Object({**_CALL, "server_name": STRING}, CACHEABLE),
        "mcp_tool_result": Object(
            {"tool_use_id": STRING}, {"content": ANYTHING, "is_error": BOOLEAN, **CACHEABLE}
        ),
        "mcp_tool_listing": Object({"mcp_server_name": Text(1, 255), "tools": ANYTHING}),
        "container_upload": Object({"file_id": STRING}, CACHEABLE),
        "compaction": Object(
            {},
            {
                "content": nullable(Text(1)),
                **dict.fromkeys(("encrypted_content", "signature"), nullable(STRING)),
                "tool_changes": ANYTHING,
                **CACHEABLE,
            },
        ),
        "fallback": Object({"from": ANY_OBJECT, "to": ANY_OBJECT}, {"trigger": ANYTHING}),
        "tool_addition": Object({"tool": ANY_OBJECT}, CACHEABLE),
        "tool_removal": Object({"tool": ANY_OBJECT}, CACHEABLE),
    }
)

_CONTENT: dict[str, Shape] = {"content": Either(STRING, Array(BLOCK))}
EFFORT = nullable(Choice("low", "medium", "high", "xhigh", "max"))
MESSAGE = Tagged(
    {
        "user": Object(_CONTENT),
        "assistant": Object(_CONTENT),
        "system": Object(
            {},
            {
                **_CONTENT,
                "clear_at": nullable(Choice("next_user_message", "never", closed=True)),
                "output_config": nullable(Object({}, {"effort": EFFORT})),
            },
        ),
    },
    field="role",
    closed=True,
)
