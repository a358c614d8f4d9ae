"""The Messages API, offline: an ASGI app for tests and demonstrations."""

from thinwire._extras import naming_extras
from thinwire.simulator._script import Cut, Error, Reply, Stall, ToolCall

with naming_extras():
    from thinwire.simulator._app import Simulator
    from thinwire.simulator._http import Received

__all__ = ["Cut", "Error", "Received", "Reply", "Simulator", "Stall", "ToolCall"]
