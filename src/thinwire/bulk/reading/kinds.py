"""Tells what a JSON value in a file is meant to be, so that nothing else is judged or rewritten."""

from typing import Final, Literal

from thinwire.bulk.reading.entries import Entry
from thinwire.contract.description import REQUESTS
from thinwire.contract.edits import value_at
from thinwire.contract.tool_lists import is_tool, tools_path

_EXPECTED: Final = "a request (`model` and `messages`), a batch, a tool or a list of tools"
_PROMPTS: Final = frozenset({"messages", "prompt", "input", "contents"})
_SETTINGS: Final = frozenset({"model", "max_tokens", "max_tokens_to_sample"})


def kind_of(entry: Entry) -> Literal["request", "part of a request", "tools"] | None:
    """A part may as well be a saved chat or an agent's settings, so it is never rewritten."""
    value = entry.request
    if entry.captured or entry.custom_id is not None:
        return "request"
    if is_tool(value):
        return "tools"
    if (where := tools_path(value)) is not None:
        tools = value_at(value, where)
        is_list = isinstance(tools, list) and (not tools or any(map(_may_be_tool, tools)))
        return "tools" if is_list else None
    if not isinstance(value, dict):
        return None
    settings, known = _SETTINGS.intersection(value), value.keys() & REQUESTS["messages"].fields
    is_all_known = len(known) == len(value)
    if "messages" in value and ("max_tokens" in value or ("model" in value and is_all_known)):
        return "request"
    has_messages = isinstance(value.get("messages"), list) and (is_all_known or len(known) > 1)
    is_part = has_messages or (not _PROMPTS.isdisjoint(value)) + len(settings) > 1
    return "part of a request" if is_part else None


def _may_be_tool(item: object) -> bool:
    return is_tool(item) or (isinstance(item, dict) and item.keys() >= {"name", "description"})


def complaint(value: object, expected: str = _EXPECTED) -> str:
    """For a value of no kind: what it seems to be, and what was expected."""
    match value:
        case {"role": "assistant", "stop_reason": _} | {"custom_id": _, "result": _}:
            found = "a reply"
        case {"role": _} | [{"role": _}, *_]:
            found = "only messages"
        case {"$schema": _, "type": _} | {"type": "object", "properties": _}:
            found = "only a schema"
        case {"custom_id": _, "body": _}:
            found = "an entry of an OpenAI batch"
        case _:
            return f"this is not a request; expected {expected}"
    return f"this is {found}, not a request; expected {expected}"
