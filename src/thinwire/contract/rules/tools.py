"""The list of tools, and `tool_choice`."""

import re
import zlib
from collections.abc import Iterator
from typing import Final

from thinwire.contract.edits import put, remove, safe, unsafe
from thinwire.contract.rule import Fault, rule
from thinwire.contract.rules.shared import DOCUMENTED, PROBED
from thinwire.contract.rules.thinking import thinking_type
from thinwire.contract.view import View
from thinwire.contract.wording import near_miss, shown

_NAME: Final = re.compile(r"[a-zA-Z0-9_-]{1,128}")
_LET_THE_MODEL_CHOOSE: Final = unsafe("let the model choose", remove(("tool_choice",)))


def is_forced(view: View) -> bool:
    return view.option("tool_choice", "type") in ("any", "tool")


def _names(view: View) -> list[tuple[int, str]]:
    names = ((index, tool.get("name")) for index, tool in enumerate(view.tools))
    return [(index, name) for index, name in names if isinstance(name, str)]


@rule("error", on="tools", fix="unsafe", evidence=PROBED)
def invalid_tool_name(view: View) -> Iterator[Fault]:
    """A tool's name is not 1 to 128 letters, digits, `_` and `-`.

    MCP allows dots and slashes, and the API does not. The fix renames the tool, so your code must
    expect calls under the new name.
    """
    taken = {name for _, name in view.once(_names)}
    for index, name in view.once(_names):
        if not _NAME.fullmatch(name):
            new = re.sub(r"[^a-zA-Z0-9_-]", "_", name)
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


@rule("error", on="tools", fix="safe", evidence=PROBED)
def all_tools_deferred(view: View) -> Iterator[Fault]:
    """Every tool has `defer_loading`, so none could be found.

    The fix loads the first one.
    """
    if "model" in view.body and view.tools and all(t.get("defer_loading") for t in view.tools):
        yield Fault(
            ("tools",),
            "every tool is deferred",
            "add a tool search tool, and don't defer it",
            "At least one tool must have defer_loading=false.",
            safe("load the first tool", remove(("tools", 0, "defer_loading"))),
        )


@rule("error", on="tool_choice", fix="unsafe", evidence=PROBED)
def unknown_tool_choice(view: View) -> Iterator[Fault]:
    """`tool_choice` names a tool that is not declared.

    Where a toolset, a thread or a system message may supply it, nothing is reported.
    """
    name, declared = view.option("tool_choice", "name"), [name for _, name in view.once(_names)]
    unseen = view.continues_thread or "block:tool_addition" in view.features
    if name is None or name in declared or unseen or len(declared) < len(view.tools):
        return
    guess = near_miss(name, map(shown, declared))
    yield Fault(
        ("tool_choice", "name"),
        f"there is no tool `{shown(name)}`",
        f"did you mean `{guess}`?" if guess else "add it to `tools`",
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
