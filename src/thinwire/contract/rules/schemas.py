"""The schemas of tools and of the output format."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Final, NamedTuple

from thinwire.contract.edits import Fix, Path, plain_copy, put, safe, unsafe
from thinwire.contract.rule import Fault, rule
from thinwire.contract.rules.shared import OURS, REPORTED
from thinwire.contract.schemas.drafts import modernised
from thinwire.contract.schemas.renaming import rename_keys, with_legal_names
from thinwire.contract.schemas.reshaping import Loss, flatten_root
from thinwire.contract.schemas.survey import Survey, survey
from thinwire.contract.schemas.walk import COMBINATORS
from thinwire.contract.view import View
from thinwire.contract.wording import dotted, listed, shown
from thinwire.protocol.api import JSONObject

ON_SCHEMAS: Final = "tools output_config output_format"


class Surveyed(NamedTuple):
    path: Path
    owner: JSONObject
    """The tool or the format that has the schema."""
    survey: Survey

    @property
    def schema(self) -> JSONObject:
        schema: JSONObject = self.owner[str(self.path[-1])]
        return schema

    @property
    def name(self) -> str:
        is_tool = self.path[0] == "tools"
        return f"tool `{shown(self.owner.get('name'))}`" if is_tool else "the output format"

    @property
    def api_path(self) -> str:
        return f"tools.{self.path[1]}.custom" if self.path[0] == "tools" else dotted(self.path)


def surveyed(view: View) -> list[Surveyed]:
    found = [
        Surveyed(
            ("tools", n, "input_schema"), tool, survey(schema, strict=bool(tool.get("strict")))
        )
        for n, tool in enumerate(view.tools)
        if (schema := tool.get("input_schema")) and tool.get("type") in (None, "custom")
    ]
    for path in (("output_config", "format"), ("output_format",)):
        if (schema := view.option(*path, "schema")) is not None:
            found.append(
                Surveyed((*path, "schema"), view.option(*path), survey(schema, strict=True))
            )
    return found


@rule("warning", on=ON_SCHEMAS, evidence=OURS)
def schema_too_large(view: View) -> Iterator[Fault]:
    """A schema is over 1 MiB or has over 20,000 parts, so it was not checked.

    This is thinwire's limit, which keeps a check quick.
    """
    for each in view.once(surveyed):
        if each.survey.too_large:
            yield Fault(
                each.path, f"the schema of {each.name} is too large to check", "split it up"
            )


@rule("error", on=ON_SCHEMAS, fix="safe", evidence=REPORTED)
def invalid_schema(view: View) -> Iterator[Fault]:
    """A schema is not valid JSON Schema, draft 2020-12, whichever draft it declares.

    The fix mends the usual causes: an array under `items`, which is now `prefixItems`; `"required":
    true` inside a property; `exclusiveMinimum: true`; and a type such as `str` or `STRING`. In an
    output format this is a warning.
    """
    for each in view.once(surveyed):
        if (place := each.survey.invalid_at) is None:
            continue
        help, fix = "write this keyword as draft 2020-12 has it", None
        if place[-1:] == ("items",):
            help = "for a tuple, write `prefixItems` in place of `items`"
        if each.survey.can_be_modernised:
            fix = Fix(True, "write it in draft 2020-12", plan=partial(_modernised, each))
        yield Fault(
            (*each.path, *place),
            f"the schema of {each.name} is not valid JSON Schema here",
            help,
            f"{each.api_path}.input_schema: JSON schema is invalid. "
            "It must match JSON Schema draft 2020-12.",
            fix,
            sure=each.path[0] == "tools",
        )


def _modernised(each: Surveyed) -> Fix:
    return safe("write it in draft 2020-12", put(each.path, modernised(each.schema)))


@rule("error", on="tools", fix="unsafe", evidence=REPORTED)
def root_combinator(view: View) -> Iterator[Fault]:
    """A tool's schema has `anyOf`, `oneOf` or `allOf` at its root.

    One such tool from an MCP server fails the whole request. The fix merges the branches into one
    object, and says which constraints were lost.
    """
    for each in view.once(surveyed):
        if each.path[0] == "tools" and not each.schema.keys().isdisjoint(COMBINATORS):
            keyword = next(name for name in COMBINATORS if name in each.schema)
            yield Fault(
                (*each.path, keyword),
                f"the schema of {each.name} has `{keyword}` at its root",
                "move the choice into a property, or split the tool",
                f"{each.api_path}.input_schema: "
                "input_schema does not support oneOf, allOf, or anyOf at the top level",
                Fix(False, "flatten the schema", plan=partial(_flattened, each)),
            )


def _flattened(each: Surveyed) -> Fix:
    schema = plain_copy(each.schema)
    return rewritten(each, "flatten the schema", flatten_root(schema), schema)


def rewritten(each: Surveyed, action: str, lost: list[Loss], schema: JSONObject) -> Fix:
    losses = f" ({'; '.join(map(str, lost))})" if lost else ""
    return unsafe(f"{action}, for {each.name}{losses}", put(each.path, schema))


@rule("error", on="tools", fix="unsafe", evidence=REPORTED)
def invalid_property_name(view: View) -> Iterator[Fault]:
    """A property's name is not 1 to 64 letters, digits, `_`, `.` and `-`.

    OData's `$top` is the usual one. In a nested object it is a warning. The fix renames it, so your
    code must expect the new name. The client's tool loop renames it and maps the arguments back.
    """
    for each in view.once(surveyed):
        if each.path[0] != "tools" or not each.survey.bad_names:
            continue
        fix = Fix(False, "rename the property", plan=cache(partial(_renamed, each)))
        for place in each.survey.bad_names:
            yield Fault(
                (*each.path, *place),
                f"{each.name} has a property named `{shown(place[-1])}`",
                "use at most 64 letters, digits, `_`, `.` and `-`",
                f"{each.api_path}.input_schema.properties: "
                "Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'",
                fix,
                sure=len(place) == 2,
            )


def _renamed(each: Surveyed) -> Fix:
    schema, originals = with_legal_names(each.schema)
    edits = [put(each.path, schema)]
    if examples := each.owner.get("input_examples"):
        renamed = rename_keys(examples, {old: new for new, old in originals.items()})
        edits.append(put((*each.path[:2], "input_examples"), renamed))
    return unsafe(f"rename properties of {each.name} to {listed(originals)}", *edits)
