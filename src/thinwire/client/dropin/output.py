"""`output_format=`, as the official SDK has it: a type that each text block is parsed into."""

from collections.abc import Mapping
from typing import Any

import msgspec

from thinwire.client.call.core import Core, fetch
from thinwire.client.outputs import output_error, take_format
from thinwire.contract.schemas.typed import convert
from thinwire.protocol.blocks import TextBlock
from thinwire.protocol.messages import PAUSES, ParsedMessage


async def parse(core: Core, arguments: Mapping[str, Any]) -> ParsedMessage[Any]:
    request, kind = take_format(arguments)
    exchange = core.post("/v1/messages", request, "messages")
    return parse_reply(await fetch(exchange, ParsedMessage), kind)


def parse_block(block: TextBlock, kind: Any) -> None:
    """Raises `ValueError`, which for a Pydantic model is its own `ValidationError`."""
    if hasattr(kind, "model_validate_json"):
        block.parsed_output = kind.model_validate_json(block.text)
    else:
        block.parsed_output = convert(msgspec.json.decode(block.text), kind)


def parse_reply(message: ParsedMessage[Any], kind: Any) -> ParsedMessage[Any]:
    """A reply that is not the last of its turn, or has no text, is left without an output."""
    if kind is None or message.stop_reason in ("tool_use", *PAUSES):
        return message
    for block in reversed(message.content):
        if block.type == "text":
            try:
                if block.parsed_output is None:
                    parse_block(block, kind)
            except msgspec.DecodeError as problem:
                raise output_error(message, kind, problem) from None
            message.parsed_output = block.parsed_output
    return message
