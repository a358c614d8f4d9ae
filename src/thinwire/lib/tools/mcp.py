"""An MCP server's tool, for `tool_runner`. For `tool_loop` there is `thinwire.mcp_tools`."""

from thinwire.client.dropin.functions import async_mcp_tool

__all__ = ["async_mcp_tool"]
