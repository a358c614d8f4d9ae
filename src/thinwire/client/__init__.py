"""The sync and async clients.

_clients, _messages, _models, _batches, _files   what a caller sees
_core, _body                                     arguments become a checked request
_exchange, _pacing, _timing                      attempts, waits and deadlines
_reader, _streams                                a streamed reply
_tool_loop, _tools, _parsing, _typed, _media     what is built on a call
_transport, _urllib3, _aiohttp, _route           the network
"""

from thinwire.client._clients import AsyncClient, Client
from thinwire.client._media import image_block, pdf_block
from thinwire.client._observer import Call, Observer
from thinwire.client._parsing import OutputError, ParsedMessage
from thinwire.client._streams import AsyncMessageStream, MessageStream
from thinwire.client._timing import Timeout
from thinwire.client._tool_loop import AsyncToolLoop, ToolLoop
from thinwire.client._tools import Tool

# The official SDK's names, so that its examples run with the import changed.
Anthropic = Client
AsyncAnthropic = AsyncClient

__all__ = [
    "Anthropic",
    "AsyncAnthropic",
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
