"""Tools on their own: a bare list, or what an MCP server answers to `tools/list`."""

import re
from typing import Any, Final

import msgspec

from thinwire.contract.checker import Unreadable, errors_first, judge, terms_of, view_of
from thinwire.contract.description import TOOL, TOOL_LIST
from thinwire.contract.edits import ARRAY, Path, apply, plain_copy, put, value_at
from thinwire.contract.findings import Finding, Repair
from thinwire.contract.policy import DEFAULT_POLICY, Policy
from thinwire.contract.repairer import repair_part
from thinwire.contract.view import Terms
from thinwire.contract.wording import dotted
from thinwire.models.hosting import FIRST_PARTY
from thinwire.protocol.api import LATEST_VERSION

_DATED: Final = re.compile(r"[a-z0-9_]{1,64}_20\d{6}")
_MCP_NAMES: Final = {"name": "name", "description": "description", "inputSchema": "input_schema"}


def tools_path(document: object) -> Path | None:
    """Where the list is, if `document` is tools and not a request."""
    match document:
        case {"messages": _} | {"model": _} | [{"role": _}, *_]:
            return None
        case {"result": {"tools": _}}:
            return ("result", "tools")
        case {"tools": _}:
            return ("tools",)
    return () if isinstance(document, ARRAY) else None


def is_tool(value: object) -> bool:
    """Whether it is meant as one tool, in the API's form, MCP's or OpenAI's."""
    match value:
        case {"messages": _}:
            return False
        case {"input_schema": _} | {"inputSchema": _} | {"type": "function", "function": _}:
            return True
        case {"name": _, "parameters": dict()}:
            return True
        case {"type": str(kind)}:
            return kind in TOOL.variants or bool(_DATED.fullmatch(kind))
    return False


def _is_mcp(tool: object) -> bool:
    return isinstance(tool, dict) and "inputSchema" in tool


def api_tools(document: object) -> Any:
    """The tools in a document, in the API's form."""
    tools = value_at(document, tools_path(document) or ())
    if not isinstance(tools, ARRAY):
        return tools
    return [
        {ours: tool[theirs] for theirs, ours in _MCP_NAMES.items() if tool.get(theirs) is not None}
        if _is_mcp(tool)
        else tool
        for tool in tools
    ]


def _relocated(document: object, finding: Finding) -> Finding:
    """With the path as it is in the user's document."""
    where, steps = tools_path(document) or (), finding.path.split(".")[1:]
    if steps[1:2] == ["input_schema"] and _is_mcp(value_at(document, (*where, int(steps[0])))):
        steps[1] = "inputSchema"
    return msgspec.structs.replace(finding, path=".".join([*map(str, where), *steps]))


def _of_lone_tool(finding: Finding) -> Finding:
    return msgspec.structs.replace(finding, path=finding.path.partition(".")[2])


def check_tools(
    tools: object, *, policy: Policy | None = None, platform: str = FIRST_PARTY
) -> list[Finding]:
    """Everything wrong with a tool, a list of them, an MCP `tools/list` result, or a request's."""
    return _check(tools, terms_of(LATEST_VERSION, None, "messages", platform), policy)


def _check(tools: object, terms: Terms, policy: Policy | None) -> list[Finding]:
    if is_tool(tools):
        return [_of_lone_tool(finding) for finding in _check([tools], terms, policy)]
    if isinstance(tools, dict) and tools_path(tools) is None:
        tools = {"tools": tools.get("tools", [])}
    try:
        view = view_of({"tools": api_tools(tools)}, TOOL_LIST, terms)
        verdicts = judge(view, policy or DEFAULT_POLICY)
    except Unreadable as unreadable:
        verdicts = [unreadable.verdict]
    return errors_first([_relocated(tools, verdict.finding()) for verdict in verdicts])


def repair_tools(
    document: Any, *, unsafe: bool, policy: Policy | None, platform: str = FIRST_PARTY
) -> tuple[Any, Repair]:
    """The document with its tools repaired, in the form that it had, and what was done."""
    if is_tool(document):
        (tool,), done = repair_tools([document], unsafe=unsafe, policy=policy, platform=platform)
        changes = [msgspec.structs.replace(change, path="") for change in done.changes]
        return tool, Repair({}, changes, [_of_lone_tool(each) for each in done.remaining])
    where = tools_path(document) or ()
    tools, terms = value_at(document, where), terms_of(LATEST_VERSION, None, "messages", platform)
    if isinstance(tools, ARRAY) and any(map(_is_mcp, tools)):
        return _repair_mcp(document, where, terms, unsafe, policy)
    done = repair_part({"tools": tools}, TOOL_LIST, terms, policy, unsafe)
    return _with_tools(document, where, done.request.get("tools", []), done, terms, policy)


def _repair_mcp(
    document: Any, where: Path, terms: Terms, unsafe: bool, policy: Policy | None
) -> tuple[Any, Repair]:
    """One tool at a time, so that each keeps the fields that only MCP has."""
    tools, changes = [], []
    for index, tool in enumerate(value_at(document, where)):
        if _is_mcp(tool):
            done = repair_part({"tools": api_tools([tool])}, TOOL_LIST, terms, policy, unsafe)
            fixed = done.request["tools"][0]
            tool = tool | {name: fixed[ours] for name, ours in _MCP_NAMES.items() if ours in fixed}
            place = dotted((*where, index))
            changes += [msgspec.structs.replace(change, path=place) for change in done.changes]
        tools.append(tool)
    return _with_tools(document, where, tools, Repair({}, changes, []), terms, policy)


def _with_tools(
    document: Any, where: Path, tools: Any, done: Repair, terms: Terms, policy: Policy | None
) -> tuple[Any, Repair]:
    document = plain_copy(apply(document, [put(where, tools)]) if where else tools)
    return document, Repair({}, done.changes, _check(document, terms, policy))
