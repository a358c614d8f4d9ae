"""The list of tools, and `tool_choice`."""

import re
import zlib
from collections.abc import Iterator
from typing import Final

from thinwire.contract.edits import put, remove, safe, unsafe
from thinwire.contract.rule import Fault, rule
from thinwire.contract.rules.declared import added_tools, has_unlisted_tools, tool_names, tool_types
from thinwire.contract.rules.shared import DOCUMENTED, NOT_IN_NAME, PROBED
from thinwire.contract.rules.thinking import thinking_type
from thinwire.contract.schemas.validator import failing_examples
from thinwire.contract.view import View
from thinwire.contract.wording import near_miss, shown

_NAME: Final = re.compile(r"[a-zA-Z0-9_-]{1,128}")
_MAX_DEFERRED: Final = 10_000
_LET_THE_MODEL_CHOOSE: Final = unsafe("let the model choose", remove(("tool_choice",)))


def is_forced(view: View) -> bool:
    return view.option("tool_choice", "type") in ("any", "tool")


def _names(view: View) -> list[tuple[int, str]]:
    return [
        (n, name) for n, tool in enumerate(view.tools) if isinstance(name := tool.get("name"), str)
    ]


@rule("error", on="tools", fix="unsafe", evidence=PROBED)
def invalid_tool_name(view: View) -> Iterator[Fault]:
    """A tool's name is not 1 to 128 letters, digits, `_` and `-`.

    MCP allows dots and slashes, and the API does not. The fix renames the tool, so your code must
    expect calls under the new name.
    """
    taken = {name for _, name in view.once(_names)}
    for index, name in view.once(_names):
        if not _NAME.fullmatch(name):
            new = NOT_IN_NAME.sub("_", name)
            if not _NAME.fullmatch(new) or new in taken:
                new = f"{new[:100]}_{zlib.crc32(name.encode(errors='replace')):08x}"
            taken.add(new)
            edits = [put(("tools", index, "name"), new)]
            if view.option("tool_choice", "name") == name:
                edits.append(put(("tool_choice", "name"), new))
            yield Fault(
                ("tools", index, "name"),
                f"`{shown(name)}` can't be a tool's name",
                "use 1 to 128 letters, digits, `_` and `-`",
                f"tools.{index}.custom.name: String should match pattern '^{_NAME.pattern}$'",
                unsafe("rename the tool", *edits),
            )


@rule("error", on="tools", fix="depends", evidence=PROBED)
def duplicate_tool_name(view: View) -> Iterator[Fault]:
    """Two tools have the same name.

    The fix drops the later one, which is safe if it is a copy.
    """
    first: dict[str, int] = {}
    for index, name in view.once(_names):
        if first.setdefault(name, index) != index:
            is_copy = view.tools[index] == view.tools[first[name]]
            yield Fault(
                ("tools", index, "name"),
                f"tool `{shown(name)}` is already declared at tools.{first[name]}",
                "give each tool its own name",
                "tools: Tool names must be unique.",
                (safe if is_copy else unsafe)("drop the later tool", remove(("tools", index))),
            )


@rule("error", on="tool.defer_loading", fix="safe", evidence=PROBED)
def all_tools_deferred(view: View) -> Iterator[Fault]:
    """Every tool has `defer_loading`, so none could be found.

    The beta for inline tools allows it, so with that this is a warning. The fix loads the first
    one.
    """
    if "model" in view.body and view.tools and all(t.get("defer_loading") for t in view.tools):
        yield Fault(
            ("tools",),
            "every tool is deferred",
            "add a tool search tool, and don't defer it",
            "At least one tool must have defer_loading=false.",
            safe("load the first tool", remove(("tools", 0, "defer_loading"))),
            sure=not (view.has_beta("inline-tools-") or view.once(added_tools)),
        )


@rule("warning", on="tool:tool_search", fix="safe", evidence=DOCUMENTED)
def deferred_tool_search(view: View) -> Iterator[Fault]:
    """The tool search tool is itself deferred, so nothing can find it.

    The fix loads it.
    """
    for path, tool in view.built_in["tool_search"]:
        if tool.get("defer_loading"):
            place, help = (*path, "defer_loading"), "defer only the tools that it is to find"
            yield Fault(place, "tool search is deferred", help, fix=safe("load it", remove(place)))


@rule("error", on="tool.defer_loading", evidence=DOCUMENTED)
def too_many_deferred_tools(view: View) -> Iterator[Fault]:
    """More than 10,000 tools have `defer_loading`."""
    if (
        len(view.tools) > _MAX_DEFERRED
        and (count := sum(bool(t.get("defer_loading")) for t in view.tools)) > _MAX_DEFERRED
    ):
        yield Fault(("tools",), f"{count:,} tools are deferred", f"send at most {_MAX_DEFERRED:,}")


@rule("error", on="tool.input_examples", fix="unsafe", evidence=DOCUMENTED)
def invalid_input_example(view: View) -> Iterator[Fault]:
    """One of a tool's `input_examples` does not fit its schema.

    A schema that is very large, is recursive or has lookaround in a pattern is not tried. The fix
    drops the example.
    """
    for index, tool in enumerate(view.tools):
        schema, examples = tool.get("input_schema"), tool.get("input_examples")
        if tool.get("type") not in (None, "custom") or not schema or not examples:
            continue
        for position, keyword in failing_examples(schema, examples):
            path = ("tools", index, "input_examples", position)
            message = (
                f"an example for `{shown(tool.get('name'))}` breaks its schema's `{shown(keyword)}`"
            )
            fix = unsafe("drop the example", remove(path))
            yield Fault(path, message, "make the example valid input", fix=fix)


@rule("error", on="tool_choice", fix="unsafe", evidence=PROBED)
def unknown_tool_choice(view: View) -> Iterator[Fault]:
    """`tool_choice` names a tool that is not declared, or is `any` with no tools.

    A toolset and its members can't be named. Where an MCP server or a thread may supply the tool,
    nothing is reported.
    """
    if view.continues_thread:
        return
    if view.option("tool_choice", "type") == "any" and not view.once(tool_types):
        api = "tool_choice.any may only be specified while providing tools"
        message, help = "a call is forced, but there are no tools", "add `tools`, or leave it out"
        yield Fault(("tool_choice", "type"), message, help, api, _LET_THE_MODEL_CHOOSE)
    name, declared = view.option("tool_choice", "name"), view.once(tool_names)
    if not isinstance(name, str) or name in declared or has_unlisted_tools(view):
        return
    guess = near_miss(name, map(shown, sorted(declared)))
    yield Fault(
        ("tool_choice", "name"),
        f"there is no tool `{shown(name)}`" + (f"; did you mean `{guess}`?" if guess else ""),
        "name a tool that is in `tools`",
        f"Tool '{shown(name)}' not found in provided tools",
        _LET_THE_MODEL_CHOOSE,
    )


@rule("error", on="tool_choice", fix="unsafe", evidence=f"{DOCUMENTED} {PROBED}")
def unsupported_forced_tool(view: View) -> Iterator[Fault]:
    """`tool_choice` forces a call, which this model or its thinking mode does not allow.

    Ask for the call in the prompt instead, as the tool loop's `require_tool` does.
    """
    if not is_forced(view):
        return
    if view.model.forced_tool is False:
        message = f"{view.model.id} can't be forced to call a tool"
        api = 'tool_choice: type "tool" and "any" are not supported for this model.'
    elif thinking_type(view) == "enabled":
        message = "a call can't be forced while thinking is `enabled`"
        api = "Thinking may not be enabled when tool_choice forces tool use."
    else:
        return
    help = "use `auto`, and ask for the call in the prompt"
    yield Fault(("tool_choice", "type"), message, help, api, _LET_THE_MODEL_CHOOSE)
