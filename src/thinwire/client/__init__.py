"""The sync and async clients.

clients.py    `Client` and `AsyncClient`
dropin/       `Anthropic` and the clouds' clients, which follow the official SDK
accounts.py   each client's options, and the platform that they lead to
resources/    their methods, such as `messages.create`
call/         what every method goes through: options, the check, retries and pacing
outputs.py    structured output: a reply as a value of a type
streaming/    a streamed reply
tools/        tools, and the loop that runs them
"""

from importlib import import_module
from typing import TYPE_CHECKING

from thinwire.client.call.observer import Call, Observer
from thinwire.client.clients import AsyncClient, Client
from thinwire.client.outputs import OutputError
from thinwire.client.streaming.streams import AsyncMessageStream, MessageStream
from thinwire.http.deadlines import Timeout
from thinwire.protocol.messages import ParsedMessage

if TYPE_CHECKING:
    from thinwire.client.dropin.clients import Anthropic, AsyncAnthropic
    from thinwire.client.dropin.clouds import (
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
    from thinwire.client.tools.loop import AsyncToolLoop, ToolLoop
    from thinwire.client.tools.results import ToolError
    from thinwire.client.tools.sessions import mcp_tools
    from thinwire.client.tools.state import StaleStateError
    from thinwire.client.tools.tool import Tool
else:
    _HOMES = {
        **dict.fromkeys(("Anthropic", "AsyncAnthropic"), "dropin.clients"),
        **dict.fromkeys(("ToolLoop", "AsyncToolLoop"), "tools.loop"),
        **dict.fromkeys(("image_block", "pdf_block"), "resources.media"),
        "StaleStateError": "tools.state",
        "Tool": "tools.tool",
        "ToolError": "tools.results",
        "mcp_tools": "tools.sessions",
    }

    def __getattr__(name):
        """A program does not wait for what it does not use."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'dropin.clouds')}"), name)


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
    "StaleStateError",
    "Timeout",
    "Tool",
    "ToolError",
    "ToolLoop",
    "image_block",
    "mcp_tools",
    "pdf_block",
]
