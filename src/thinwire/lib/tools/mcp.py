"""An MCP server's tool, for `tool_runner`. For `tool_loop` there is `thinwire.mcp_tools`."""

from typing import TYPE_CHECKING

from thinwire.client.dropin.functions import async_mcp_tool
from thinwire.common import left_out

__all__ = ["async_mcp_tool"]

if not TYPE_CHECKING:

    def __getattr__(name):
        if "mcp" in name.lower():
            raise ImportError(left_out.explained(name, {name: left_out.NO_SUCH_MCP_HELPER}))
        raise left_out.absent(__name__, name, None)
