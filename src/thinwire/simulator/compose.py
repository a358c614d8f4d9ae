"""What the simulated model says: blocks are drafted in full, then cut where it would stop."""

import json
from hashlib import blake2b
from typing import Final

import jiter
import msgspec

from thinwire.contract.cache.prompt import Prompt
from thinwire.contract.rules.shared import is_summary
from thinwire.models.catalogue import Model
from thinwire.models.tokens import BYTES_PER_TOKEN, estimate_tokens
from thinwire.protocol.api import JSONObject
from thinwire.simulator.endpoints import new_id
from thinwire.simulator.examples import example
from thinwire.simulator.script import Reply, ToolCall
from thinwire.simulator.signatures import sign

_THOUGHT: Final = "This is simulated thinking."
_QUOTED_CHARACTERS: Final = 80
_TEXT_FIELD: Final = {"text": "text", "thinking": "thinking"}


class Output(msgspec.Struct):
    content: list[JSONObject] = []
    stop_reason: str = "end_turn"
    stop_sequence: str | None = None
    tokens: int = 0
    thinking_tokens: int = 0
    cut_json: str | None = None
    """All that was written of the last block's input, if `max_tokens` fell inside it."""


def compose(
    request: JSONObject, model: Model, prompt: Prompt, reply: Reply, bound_to: Prompt
) -> Output:
    """Its thinking is `bound_to` the prompt, or to the summary that has taken its place."""
    output = Output(stop_reason="end_turn" if request["max_tokens"] else "max_tokens")
    for block in _draft(request, prompt, reply):
        if not _write(output, dict(block), request):
            break
    else:
        if any(block["type"] == "tool_use" for block in output.content):
            output.stop_reason = "tool_use"
        output.stop_reason = reply.stop_reason or output.stop_reason

    display = (request.get("thinking") or {}).get("display") or model.thinking_display
    for block in output.content:
        if block["type"] == "thinking" and "signature" not in block:
            block["signature"] = sign(bound_to)
            if display == "omitted" and reply.content is None:
                block["thinking"] = ""
    return output


def _draft(request: JSONObject, prompt: Prompt, reply: Reply) -> list[JSONObject]:
    text, calls = reply.text, reply.tool_calls
    if text is None and not calls and reply.content is None:
        calls = _choose_tool(request, prompt)
        text = None if calls else _default_text(request, prompt)

    blocks = list(reply.content or ())
    if reply.content is None and _thinks(request):
        blocks.append({"type": "thinking", "thinking": _THOUGHT})
    if text:
        blocks.append({"type": "text", "text": text})
    blocks += [_tool_use(call, request) for call in calls]
    return [_with_id(block, prompt, index) for index, block in enumerate(blocks)]


def _thinks(request: JSONObject) -> bool:
    asked = (request.get("thinking") or {}).get("type") in ("enabled", "adaptive", "auto")
    return asked and request["messages"][-1]["role"] != "assistant"


def _last_turn(prompt: Prompt) -> list[JSONObject]:
    """The blocks that the user has sent since the assistant last spoke, newest first."""
    blocks = []
    for part in reversed(prompt.parts):
        if part.role == "user":
            blocks.append(part.value)
        elif blocks:
            break
    return blocks


def _last_words(prompt: Prompt) -> str:
    for block in _last_turn(prompt):
        match block:
            case {"text": str(text)} | {"content": [{"text": str(text)}, *_]}:
                return text
    return ""


def _default_text(request: JSONObject, prompt: Prompt) -> str:
    match (request.get("output_config") or {}).get("format") or request.get("output_format"):
        case {"schema": dict(schema)}:
            return json.dumps(example(schema), ensure_ascii=False)
    return quoting("This is a simulated reply", " to", prompt)


def quoting(opening: str, link: str, prompt: Prompt) -> str:
    quoted = " ".join(_last_words(prompt)[:_QUOTED_CHARACTERS].split())
    return f"{opening}{link}: {quoted}" if quoted else f"{opening}."


def _choose_tool(request: JSONObject, prompt: Prompt) -> list[ToolCall]:
    """Left to itself, the model makes one call and then answers, so that every tool loop ends."""
    choice = request.get("tool_choice") or {"type": "auto"}
    if choice["type"] == "tool":
        return [ToolCall(choice["name"])]
    answered = any(block.get("type") == "tool_result" for block in _last_turn(prompt))
    answered |= is_summary(prompt.parts[-1].value)
    if choice["type"] == "none" or (answered and choice["type"] != "any"):
        return []
    tools = [part.value for part in prompt.parts if part.kind == "tools"]
    names = [tool["name"] for tool in tools if "input_schema" in tool]
    if choice["type"] == "any" and not names:
        names = [tool["name"] for tool in tools if "name" in tool]
    if answered:  # a forced loop comes to each tool in turn, and so to one that ends it
        called = [p.value.get("name") for p in prompt.parts if p.role == "assistant"]
        names = [name for name in names if name not in called] or names
    words = _last_words(prompt)
    mentioned = sorted((name for name in names if name in words), key=len, reverse=True)
    return [ToolCall(name) for name in (mentioned or names)[:1]]


def _tool_use(call: ToolCall, request: JSONObject) -> JSONObject:
    arguments = call.input
    if arguments is None:
        schemas = {tool.get("name"): tool.get("input_schema") for tool in request.get("tools", ())}
        arguments = example(schemas.get(call.name) or {"type": "object"})
    return {"type": "tool_use", "name": call.name, "input": arguments, "caller": {"type": "direct"}}


def _with_id(block: JSONObject, prompt: Prompt, index: int) -> JSONObject:
    """The same conversation gets the same call ids, and no id comes twice in it."""
    if block["type"] != "tool_use":
        return block
    seed = blake2b(b"%b%d" % (prompt.parts[-1].key, index)).digest()
    return {"type": "tool_use", "id": new_id("toolu", seed), **block}


def input_json(block: JSONObject) -> str:
    return json.dumps(block["input"], ensure_ascii=False)


def _write(output: Output, block: JSONObject, request: JSONObject) -> bool:
    """Add as much of `block` as the request allows, and say whether the model may go on."""
    field = _TEXT_FIELD.get(block["type"])
    whole = block[field] if field else input_json(block) if "input" in block else ""
    room_bytes = (request["max_tokens"] - output.tokens) * BYTES_PER_TOKEN
    written = whole.encode()[:room_bytes].decode(errors="ignore")
    stop = _first_stop(written, request) if field == "text" else None
    if stop:
        written = written[: written.index(stop)]
        output.stop_reason, output.stop_sequence = "stop_sequence", stop
    elif written != whole:
        output.stop_reason = "max_tokens"

    ran_out = written != whole and not stop
    tokens = estimate_tokens(room_bytes if ran_out else len((written + (stop or "")).encode()))
    output.tokens += tokens
    output.thinking_tokens += tokens if field == "thinking" else 0
    if field:
        block[field] = written
    elif ran_out and written:
        output.cut_json = written
        block["input"] = jiter.from_json(written.encode(), partial_mode=True)
    if written or not whole:
        output.content.append(block)
    return written == whole


def _first_stop(text: str, request: JSONObject) -> str | None:
    """The stop sequence that is completed first."""
    found: list[str] = [stop for stop in request.get("stop_sequences") or () if stop in text]
    return min(found, key=lambda stop: text.index(stop) + len(stop), default=None)
