"""Opt-in rules, for a team that wants to be stricter than the API."""

from collections.abc import Iterator

from thinwire.contract.edits import put, safe, unsafe
from thinwire.contract.rule import Fault, rule
from thinwire.contract.rules.models import alias_fault
from thinwire.contract.rules.schemas import surveyed
from thinwire.contract.rules.shared import OURS, as_blocks
from thinwire.contract.schemas.walk import is_object, subschemas
from thinwire.contract.view import UNKNOWN_MODEL, View


@rule("error", on="messages", activation="house", evidence=OURS)
def require_system(view: View) -> Iterator[Fault]:
    """The request has no `system` prompt, or a blank one."""
    if not any(str(b.get("text", "")).strip() for b in as_blocks(view.body.get("system"))):
        yield Fault(("system",), "there is no system prompt", "add a `system` that is not blank")


@rule("error", on="messages", fix="safe", activation="house", evidence=OURS)
def require_block_content(view: View) -> Iterator[Fault]:
    """A message's content is a string, not an array of blocks.

    The fix writes it as one text block, which the API reads alike.
    """
    for index, message in enumerate(view.messages):
        if isinstance(content := message.get("content"), str):
            path = ("messages", index, "content")
            fix = safe("make it a text block", put(path, as_blocks(content)))
            yield Fault(path, "the content is a string", "send an array of blocks", fix=fix)


@rule("error", on="model", fix="safe", activation="house", evidence=OURS)
def require_pinned_model(view: View) -> Iterator[Fault]:
    """The model is named by an alias.

    The fix uses the id behind the alias.
    """
    if view.body["model"] in view.model.aliases:
        yield alias_fault(view)
    elif view.model is UNKNOWN_MODEL and view.body["model"].endswith("-latest"):
        yield Fault(("model",), "the model is named by an alias", "use its pinned id")


@rule("error", on="tools", fix="unsafe", activation="house", evidence=OURS)
def require_closed_schemas(view: View) -> Iterator[Fault]:
    """An object in a tool's schema lacks `required` or `additionalProperties: false`.

    The fix closes the object, and writes an empty `required`.
    """
    for each in view.once(surveyed):
        for path, node in subschemas(each.schema, each.path) if each.path[0] == "tools" else ():
            if not is_object(node):
                continue
            if "required" not in node:
                fix = unsafe("write an empty `required`", put((*path, "required"), []))
                message = f"an object in {each.name} has no `required`"
                yield Fault(path, message, "list its required properties", fix=fix)
            if node.get("additionalProperties") is not False:
                fix = unsafe("close the object", put((*path, "additionalProperties"), False))
                message = f"an object in {each.name} allows other properties"
                yield Fault(path, message, "set `additionalProperties` to false", fix=fix)
