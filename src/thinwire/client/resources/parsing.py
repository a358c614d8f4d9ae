"""`messages.parse`."""

from typing import Any

from thinwire.client.call.core import Core, fetch
from thinwire.client.outputs import ParsedMessage as ParsedMessage
from thinwire.client.outputs import read_output, with_format
from thinwire.protocol.api import JSONObject


async def parse(core: Core, kind: Any, request: JSONObject) -> ParsedMessage[Any]:
    exchange = core.post("/v1/messages", with_format(request, kind), "messages")
    message: ParsedMessage[Any] = await fetch(exchange, ParsedMessage)
    message.parsed_output = read_output(message, kind)
    return message
