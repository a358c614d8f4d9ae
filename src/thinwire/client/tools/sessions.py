"""The tools of an MCP session."""

from collections import Counter
from collections.abc import Callable
from importlib import import_module
from typing import Any

from thinwire.client.tools.mcp import fields_of
from thinwire.client.tools.tool import NeedsApproval, Tool
from thinwire.contract.rules.shared import legal_tool_name
from thinwire.protocol.api import JSONObject


async def mcp_tools(
    session: Any, *, prefix: str = "", needs_approval: NeedsApproval = False
) -> list[Tool]:
    """Every tool of an open `mcp.Client` or `mcp.ClientSession`, for a loop of `AsyncClient`.

    `prefix` begins each name, to keep the tools of two servers apart.
    """
    from zlib import crc32

    listed = await _list_all(session)
    uses = Counter(legal_tool_name(prefix + tool["name"]) for tool in listed)
    tools = []
    for tool in listed:
        name = prefix + tool["name"]
        definition = tool | {"name": name, "inputSchema": tool["input_schema"]}
        made = Tool(_caller(session, tool["name"]), definition, needs_approval=needs_approval)
        if made.name != name and uses[made.name] > 1:  # as a.b is, beside a_b
            made.name = made.definition["name"] = f"{made.name[:119]}_{crc32(name.encode()):08x}"
        tools.append(made)
    return tools


async def _list_all(session: Any) -> list[JSONObject]:
    from inspect import signature

    page = fields_of(await session.list_tools())
    tools, cursors = list(page["tools"]), set()
    while cursor := page.get("next_cursor"):
        if cursor in cursors:
            raise ValueError("The MCP server's list of tools has no end: it repeats a page.")
        cursors.add(cursor)
        following: JSONObject = {"cursor": cursor}
        if "cursor" not in signature(session.list_tools).parameters:
            following = {"params": import_module("mcp.types").PaginatedRequestParams(**following)}
        page = fields_of(await session.list_tools(**following))
        tools += page["tools"]
    return list(map(fields_of, tools))


def _caller(session: Any, name: str) -> Callable[..., Any]:
    from asyncio import get_running_loop

    home = get_running_loop()

    async def call_mcp_tool(**arguments: Any) -> Any:
        if get_running_loop() is not home:  # it would wait for ever
            raise RuntimeError("An MCP session serves only its own event loop. Use AsyncClient.")
        return await session.call_tool(name, arguments)

    return call_mcp_tool
