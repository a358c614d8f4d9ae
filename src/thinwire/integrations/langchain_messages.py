"""LangChain's messages to the API's, and back."""

from collections.abc import Sequence
from typing import Any, Final

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage
from langchain_core.messages.ai import UsageMetadata
from langchain_core.messages.tool import invalid_tool_call, tool_call

from thinwire.contract.rules.shared import as_blocks, text_block
from thinwire.migrate.openai_messages import source_of
from thinwire.protocol import Message, ToolUseBlock
from thinwire.protocol.api import JSONObject

_LANGCHAIN_ONLY: Final = ("index", "extras")
_CALLS: Final = ("tool_use", "tool_call", "invalid_tool_call", "tool_call_chunk")


def to_request(messages: Sequence[BaseMessage]) -> JSONObject:
    """`system` and `messages`. The API reads consecutive results as one turn."""
    system: list[JSONObject] = []
    turns: list[JSONObject] = []
    for message in messages:
        blocks = [block for part in as_blocks(message.content) if (block := _block(part))]
        role = "user"
        if isinstance(message, SystemMessage):
            role = "system"
        elif isinstance(message, AIMessage):
            role, blocks = "assistant", _with_calls(message, blocks)
        elif isinstance(message, ToolMessage):
            failed = {"is_error": True} if message.status == "error" else {}
            result = {"type": "tool_result", "tool_use_id": message.tool_call_id, "content": blocks}
            blocks = [result | failed]
        if role == "system" and not turns:
            system += blocks
        else:
            turns.append({"role": role, "content": blocks})
    return {"system": system, "messages": turns} if system else {"messages": turns}


def _with_calls(message: AIMessage, blocks: list[JSONObject]) -> list[JSONObject]:
    """`tool_calls` is the truth, since a graph may have edited it."""
    calls = [
        {"type": "tool_use", "id": call["id"], "name": call["name"], "input": call["args"]}
        for call in message.tool_calls
    ]
    return [block for block in blocks if block.get("type") not in _CALLS] + calls


def _block(part: Any) -> JSONObject | None:
    match part:
        case "" | {"type": "text", "text": ""}:
            return None
        case str():
            return text_block(part)
        case {"type": "image_url", "image_url": {"url": str(url)} | str(url)}:
            return {"type": "image", "source": source_of(url)}
        case {"type": "image" | "file"} if "source" not in part:
            data = {
                "media_type": part.get("mime_type"),
                "data": part.get("base64", part.get("data")),
            }
            source = source_of(part["url"]) if "url" in part else {"type": "base64", **data}
            if "file_id" in part:
                source = {"type": "file", "file_id": part["file_id"]}
            return {"type": "image" if part["type"] == "image" else "document", "source": source}
        case {"type": "reasoning", "extras": {"signature": signature}}:
            return {
                "type": "thinking",
                "thinking": part.get("reasoning", ""),
                "signature": signature,
            }
        case {"type": "reasoning"}:
            return None  # another provider's, which the API can't verify
        case {"type": "text"}:
            return {
                k: v for k, v in part.items() if k in ("type", "text", "cache_control", "citations")
            }
    return {name: value for name, value in part.items() if name not in _LANGCHAIN_ONLY}


def calls_of(message: Message) -> JSONObject:
    """A call that was cut short is an invalid one, so that no agent runs it."""
    blocks = [b for b in message.content if isinstance(b, ToolUseBlock) and b.type == "tool_use"]
    is_sound = message.stop_reason not in ("refusal", "schema_enforcement_failed")
    whole = [block for block in blocks if is_sound and not block.incomplete]
    return {
        "tool_calls": [tool_call(name=b.name, args=b.input, id=b.id) for b in whole],
        "invalid_tool_calls": [
            invalid_tool_call(name=b.name, id=b.id, error=f"stopped with {message.stop_reason}")
            for b in blocks
            if b not in whole
        ],
    }


def metadata_of(message: Message) -> JSONObject:
    cost = message.cost
    return {
        "usage_metadata": UsageMetadata(
            input_tokens=cost.tokens - cost.output_tokens,  # LangChain's includes cached tokens
            output_tokens=cost.output_tokens,
            total_tokens=cost.tokens,
            input_token_details={
                "cache_read": cost.cache_read_input_tokens,
                "cache_creation": cost.cache_creation_input_tokens,
            },
        ),
        "response_metadata": {
            "id": message.id,
            "model_name": message.model,
            "stop_reason": message.stop_reason,
            "usage": message.usage.to_dict(),
        },
    }


def to_ai_message(message: Message) -> AIMessage:
    blocks = message.to_dict()["content"]
    is_plain = all(block["type"] == "text" and not block.get("citations") for block in blocks)
    content = message.text if is_plain else blocks
    return AIMessage(content, **calls_of(message), **metadata_of(message))
