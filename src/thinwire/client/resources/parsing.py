"""Structured output."""

from functools import lru_cache
from typing import Any, Generic, TypeVar

import msgspec

from thinwire.client.call.core import Core, fetch
from thinwire.contract import to_strict
from thinwire.contract.schemas.typed import convert, schema_of
from thinwire.protocol.api import JSONObject
from thinwire.protocol.errors import APIError
from thinwire.protocol.messages import Message

T = TypeVar("T")


class ParsedMessage(Message, Generic[T]):
    parsed_output: T = None  # type: ignore[assignment]  # ours, so it is kept out of the dict


class OutputError(APIError):
    """The reply is not a value of the type that was asked for. `partial` is the reply."""


@lru_cache(maxsize=256)
def output_format_of(kind: Any) -> JSONObject:
    strict = to_strict(schema_of(kind))
    # A constraint that is only described is checked when the reply is parsed. These can't be.
    if losses := [loss for loss in strict.lost if "string of JSON" in loss or "not listed" in loss]:
        raise TypeError(
            f"{kind} can't be an output format ({losses[0]}). "
            "It may not be recursive, or have a dict or Any in it."
        )
    return {"type": "json_schema", "schema": strict.schema}


async def parse(core: Core, kind: Any, request: JSONObject) -> ParsedMessage[Any]:
    config = {**(request.get("output_config") or {}), "format": output_format_of(kind)}
    exchange = core.post("/v1/messages", request | {"output_config": config}, "messages")
    message: ParsedMessage[Any] = await fetch(exchange, ParsedMessage)
    problem = f"it stopped with {message.stop_reason}"
    if message.stop_reason in ("end_turn", "stop_sequence"):
        try:
            message.parsed_output = convert(msgspec.json.decode(message.text), kind)
            return message
        except ValueError as error:
            problem = str(error).partition("\n")[0]  # Pydantic's later lines quote the reply
    failure = OutputError(f"The reply is not a whole {getattr(kind, '__name__', kind)}: {problem}")
    failure.partial, failure.request_id = message, message.response.request_id
    raise failure
