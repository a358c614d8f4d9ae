"""The sync and async clients.

clients.py    `Client` and `AsyncClient`
clouds.py     `AnthropicBedrock` and the other clouds' clients
accounts.py   each client's options, and the platform that they lead to
resources/    their methods, such as `messages.create`
call/         what every method goes through: options, the check, retries and pacing
streaming/    a streamed reply
tools/        the tool loop
"""

from thinwire.client.call.observer import Call, Observer
from thinwire.client.clients import AsyncClient, Client
from thinwire.client.clouds import (
    AnthropicAWS,
    AnthropicBedrock,
    AnthropicBedrockMantle,
    AnthropicFoundry,
    AnthropicGoogleCloud,
    AnthropicVertex,
    AsyncAnthropicAWS,
    AsyncAnthropicBedrock,
    AsyncAnthropicBedrockMantle,
    AsyncAnthropicFoundry,
    AsyncAnthropicGoogleCloud,
    AsyncAnthropicVertex,
)
from thinwire.client.resources.media import image_block, pdf_block
from thinwire.client.resources.parsing import OutputError, ParsedMessage
from thinwire.client.streaming.streams import AsyncMessageStream, MessageStream
from thinwire.client.tools.loop import AsyncToolLoop, ToolLoop
from thinwire.client.tools.tool import Tool
from thinwire.http.deadlines import Timeout

# The official SDK's names, so that its examples run with the import changed.
Anthropic = Client
AsyncAnthropic = AsyncClient

__all__ = [
    "Anthropic",
    "AnthropicAWS",
    "AnthropicBedrock",
    "AnthropicBedrockMantle",
    "AnthropicFoundry",
    "AnthropicGoogleCloud",
    "AnthropicVertex",
    "AsyncAnthropic",
    "AsyncAnthropicAWS",
    "AsyncAnthropicBedrock",
    "AsyncAnthropicBedrockMantle",
    "AsyncAnthropicFoundry",
    "AsyncAnthropicGoogleCloud",
    "AsyncAnthropicVertex",
    "AsyncClient",
    "AsyncMessageStream",
    "AsyncToolLoop",
    "Call",
    "Client",
    "MessageStream",
    "Observer",
    "OutputError",
    "ParsedMessage",
    "Timeout",
    "Tool",
    "ToolLoop",
    "image_block",
    "pdf_block",
]
