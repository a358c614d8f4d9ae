"""A finished message, retold as the events of a stream."""

import re
from collections.abc import Iterator
from typing import Final

from thinwire.protocol.api import JSONObject
from thinwire.simulator.compose import input_json

_WORD: Final = re.compile(r"\s*\S{1,40}|\s+")
_JSON_FRAGMENT_CHARACTERS: Final = 12
_STOP_FIELDS: Final = ("stop_reason", "stop_sequence", "stop_details", "container")
_ONLY_AT_START: Final = ("cache_creation", "service_tier", "inference_geo", "speed")
_ONLY_AT_END: Final = ("output_tokens_details", "server_tool_use", "iterations")


def events_of(message: JSONObject, cut_json: str | None) -> Iterator[JSONObject]:
    usage, content = message["usage"], message["content"]
    early = {name: value for name, value in usage.items() if name not in _ONLY_AT_END}
    first_pass = (usage.get("iterations") or [{}])[0]
    early |= {name: value for name, value in first_pass.items() if name in early}
    early["output_tokens"] = min(usage["output_tokens"], 1)
    opening = message | dict.fromkeys(_STOP_FIELDS) | {"content": [], "usage": early}
    edits = {name: opening.pop(name) for name in ("context_management",) if name in opening}
    yield {"type": "message_start", "message": opening}

    for index, block in enumerate(content):
        unfinished = cut_json if index == len(content) - 1 else None
        empty, deltas = _take_apart(block, unfinished)
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        if index == 0:
            yield {"type": "ping"}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        if unfinished is None:
            yield {"type": "content_block_stop", "index": index}

    yield {
        "type": "message_delta",
        "delta": {name: message[name] for name in _STOP_FIELDS},
        "usage": {name: value for name, value in usage.items() if name not in _ONLY_AT_START},
        **edits,
    }
    yield {"type": "message_stop"}


def _take_apart(block: JSONObject, cut_json: str | None) -> tuple[JSONObject, list[JSONObject]]:
    """The fields that start empty, and the deltas that fill them."""
    match block:
        case {"type": "text", "text": text}:
            cited = [
                {"type": "citations_delta", "citation": c} for c in block.get("citations") or ()
            ]
            words = [{"type": "text_delta", "text": word} for word in _WORD.findall(text)]
            return {"text": "", "citations": []} if cited else {"text": ""}, cited + words
        case {"type": "thinking", "thinking": text, "signature": signature}:
            words = [{"type": "thinking_delta", "thinking": word} for word in _WORD.findall(text)]
            signed = {"type": "signature_delta", "signature": signature}
            return {"thinking": "", "signature": ""}, [*words, signed]
        case {"type": "compaction", "content": str()} if "signature" not in block:
            return {"content": None}, [block | {"type": "compaction_delta"}]
        case {"input": arguments}:
            source = cut_json or (input_json(block) if arguments else "")
            size = _JSON_FRAGMENT_CHARACTERS
            fragments = ["", *(source[n : n + size] for n in range(0, len(source), size))]
            return {"input": {}}, [
                {"type": "input_json_delta", "partial_json": f} for f in fragments
            ]
    return {}, []
