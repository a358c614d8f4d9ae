"""The Messages API, offline: an ASGI app for tests and demonstrations."""

from thinwire.common.extras import naming_extras
from thinwire.simulator.script import Cut, Error, Reply, Stall, ToolCall

with naming_extras():
    from thinwire.simulator.app import Simulator
    from thinwire.simulator.endpoints import Received

__all__ = ["Cut", "Error", "Received", "Reply", "Simulator", "Stall", "ToolCall"]
