"""Names of tools and of their arguments that OpenAI allows and the API doesn't.

`repair` would leave the calls in the history under their old names, for the model to copy.
"""

from thinwire.contract.rules.shared import as_blocks, legal_tool_name
from thinwire.contract.schemas.renaming import rename_keys, with_legal_names
from thinwire.contract.wording import shown
from thinwire.migrate.draft import Draft
from thinwire.protocol.api import JSONObject


def legalise_names(draft: Draft) -> None:
    """It edits the draft's request, which must have been converted."""
    request = draft.request
    tools = request.get("tools", [])
    blocks = (block for turn in request["messages"] for block in as_blocks(turn["content"]))
    calls = [block for block in blocks if block["type"] == "tool_use"]
    for index, tool in enumerate(tools):
        old = tool["name"]
        own_calls = [call for call in calls if call.get("name") == old]
        _rename_arguments(draft, index, own_calls)
        if (new := legal_name(old, [each["name"] for each in tools])) != old:
            for holder in (*tools, *own_calls, request.get("tool_choice", {})):
                if holder.get("name") == old:
                    holder["name"] = new
            description = f"renamed the tool `{shown(new)}`, so expect calls under that name"
            draft.note(("tools", index, "name"), description, "invalid-tool-name")


def legal_name(name: str, taken: list[str]) -> str:
    stem = new = legal_tool_name(name) or "_"
    number = 1
    while new != name and new in taken:
        number += 1
        new = f"{stem[:120]}_{number}"
    return new


def _rename_arguments(draft: Draft, index: int, calls: list[JSONObject]) -> None:
    tool = draft.request["tools"][index]
    try:
        tool["input_schema"], originals = with_legal_names(tool["input_schema"])
    except TypeError:
        return  # it is no schema, which the checker will say
    for call in calls if originals else ():
        call["input"] = rename_keys(call.get("input"), {old: new for new, old in originals.items()})
    for new in originals:
        description = f"renamed an argument `{shown(new)}`, so expect it under that name"
        draft.note(("tools", index, "input_schema"), description, "invalid-property-name")
