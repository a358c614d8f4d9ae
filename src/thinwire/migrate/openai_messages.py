"""The messages of a Chat Completions request."""

import json
import re
from typing import Any, Final

from thinwire.contract.bounds import MAX_NESTING, nests_deeper
from thinwire.contract.edits import Path
from thinwire.contract.rules.shared import text_block
from thinwire.contract.wording import dotted, shown
from thinwire.migrate.draft import Draft, MigrationError, expect
from thinwire.protocol.api import JSONObject

_DATA_URL: Final = re.compile(r"data:([^;,]*)[^,]*;base64,(.*)", re.DOTALL)
_FIELDS: Final = {
    "system": (),
    "developer": (),
    "user": (),
    "assistant": ("tool_calls", "function_call", "refusal"),
    "tool": ("tool_call_id", "name"),
    "function": ("name",),
}


def convert_messages(draft: Draft, given: list[Any]) -> tuple[list[JSONObject], list[JSONObject]]:
    """The blocks of `system`, and the messages."""
    system: list[JSONObject] = []
    messages: list[JSONObject] = []
    for index, message in enumerate(given):
        path = ("messages", index)
        role = expect(message, dict, *path).get("role")
        if not isinstance(role, str) or role not in _FIELDS:
            raise MigrationError(f"{dotted(path)}.role must be one of {', '.join(_FIELDS)}.")
        draft.drop_others(message, ("role", "content", *_FIELDS[role]), *path)
        content = message.get("content")
        blocks = _blocks(draft, content, (*path, "content"))
        if role in ("system", "developer") and not messages:
            system += blocks
            draft.note(path, f"the {role} message became the top-level `system`")
        elif role in ("tool", "function"):
            call_id = message.get("tool_call_id", f"call_{index - 1}")
            body = content if isinstance(content, str) else blocks
            result = {"type": "tool_result", "tool_use_id": str(call_id), "content": body}
            if not messages or given[index - 1]["role"] not in ("tool", "function"):
                messages.append({"role": "user", "content": []})
            messages[-1]["content"].append(result)
            draft.note(path, f"the {role} message became a `tool_result` block")
        else:
            extra = _assistant_blocks(draft, message, path) if role == "assistant" else []
            body = content if isinstance(content, str) and not extra else blocks + extra
            messages.append({"role": "system" if role == "developer" else role, "content": body})
    return system, messages


def _blocks(draft: Draft, content: Any, path: Path) -> list[JSONObject]:
    if content is None or isinstance(content, str):
        return [text_block(content)] if content else []
    parts = enumerate(expect(content, list, *path))
    return [block for index, part in parts if (block := _block(draft, part, (*path, index)))]


def _block(draft: Draft, part: Any, path: Path) -> JSONObject | None:
    match part:
        case str(text):
            return text_block(text)
        case {"type": "text", "text": str(text)} | {"type": "refusal", "refusal": str(text)}:
            draft.drop_others(part, ("type", "text", "refusal", "cache_control"), *path)
            marker = {"cache_control": part["cache_control"]} if "cache_control" in part else {}
            return text_block(text) | marker
        case {"image_url": {"url": str(url)} | str(url) as image}:
            draft.drop_others(
                image if isinstance(image, dict) else {}, ("url",), *path, "image_url"
            )
            draft.note(path, "`image_url` became an `image` block")
            return {"type": "image", "source": source_of(url)}
        case {"file": {"file_data": str(url)} as file} if url.startswith("data:application/pdf"):
            draft.note(path, "the file became a `document` block")
            title = {"title": str(file["filename"])} if file.get("filename") else {}
            return {"type": "document", "source": source_of(url), **title}
    kind = shown(expect(part, dict, *path).get("type"))
    draft.note(path, f"dropped a part of type `{kind}`, which has no equivalent", "dropped")
    return None


def source_of(url: str) -> JSONObject:
    if found := _DATA_URL.fullmatch(url):
        return {"type": "base64", "media_type": found[1], "data": found[2]}
    return {"type": "url", "url": url}


def _assistant_blocks(draft: Draft, message: JSONObject, path: Path) -> list[JSONObject]:
    blocks = [text_block(str(message["refusal"]))] if message.get("refusal") else []
    for index, call in enumerate(
        expect(message.get("tool_calls") or [], list, *path, "tool_calls")
    ):
        place = (*path, "tool_calls", index)
        call_id = expect(expect(call, dict, *place).get("id"), str, *place, "id")
        blocks.append(_tool_use(draft, call_id, call.get("function"), (*place, "function")))
    if function := message.get("function_call"):
        blocks.append(_tool_use(draft, f"call_{path[1]}", function, (*path, "function_call")))
    return blocks


def _tool_use(draft: Draft, call_id: str, function: Any, path: Path) -> JSONObject:
    name = expect(expect(function, dict, *path).get("name"), str, *path, "name")
    arguments = written = function.get("arguments") or {}
    if isinstance(written, str):
        try:
            arguments = json.loads(written, parse_constant=str)
        except (ValueError, RecursionError):
            arguments = None
    if isinstance(arguments, dict) and not nests_deeper(arguments, MAX_NESTING // 2):
        draft.note(path, "the call became a `tool_use` block")
    else:
        arguments = {"arguments": written}
        draft.note(
            path, "the arguments are not a JSON object, so they were wrapped in one", "added"
        )
    return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}
