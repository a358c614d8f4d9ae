"""The schemas of tools and of the output format."""

from collections.abc import Iterator
from functools import cache, partial, reduce
from typing import Final, NamedTuple

from thinwire.contract.edits import Fix, Path, plain_copy, put, remove, unsafe
from thinwire.contract.rule import Fault, rule
from thinwire.contract.rules.shared import DOCUMENTED, HEARSAY, OURS, PROBED, RECORDED, REPORTED
from thinwire.contract.schemas.strict import Loss, flatten_root, strict_with_losses
from thinwire.contract.schemas.survey import Survey, survey
from thinwire.contract.schemas.walk import COMBINATORS
from thinwire.contract.view import View
from thinwire.contract.wording import shown
from thinwire.protocol.api import JSONObject

_ON_SCHEMAS: Final = "tools output_config output_format"
MAX_STRICT_TOOLS: Final = 20
MAX_OPTIONAL: Final = 24
MAX_UNIONS: Final = 16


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
        return f"tools.{self.path[1]}.custom" if self.path[0] == "tools" else str(self.path[0])


def surveyed(view: View) -> list[Surveyed]:
    found = [
        Surveyed(
            ("tools", n, "input_schema"), tool, survey(schema, strict=bool(tool.get("strict")))
        )
        for n, tool in enumerate(view.tools)
        if tool.get("type") in (None, "custom") and (schema := tool.get("input_schema"))
    ]
    for path in (("output_config", "format"), ("output_format",)):
        if schema := view.option(*path, "schema"):
            found.append(
                Surveyed((*path, "schema"), view.option(*path), survey(schema, strict=True))
            )
    return found


@rule("warning", on=_ON_SCHEMAS, evidence=OURS)
def schema_too_large(view: View) -> Iterator[Fault]:
    """A schema is over 1 MiB or has over 20,000 parts, so it was not checked.

    This is thinwire's limit, which keeps a check quick.
    """
    for each in view.once(surveyed):
        if each.survey.too_large:
            yield Fault(
                each.path, f"the schema of {each.name} is too large to check", "split it up"
            )


@rule("error", on=_ON_SCHEMAS, evidence=REPORTED)
def invalid_schema(view: View) -> Iterator[Fault]:
    """A schema is not valid JSON Schema, draft 2020-12.

    The usual causes are `"required": true` inside a property, and a type such as `str` or `int`.
    In an output format, or a schema that declares an older draft, this is a warning.
    """
    for each in view.once(surveyed):
        if (place := each.survey.invalid_at) is not None:
            yield Fault(
                (*each.path, *place),
                f"the schema of {each.name} is not valid JSON Schema here",
                "write this keyword as draft 2020-12 has it",
                f"{each.api_path}.input_schema: JSON schema is invalid. "
                "It must match JSON Schema draft 2020-12.",
                sure=each.path[0] == "tools" and "draft-0" not in str(each.schema.get("$schema")),
            )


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
    return _rewritten(each, "flatten the schema", flatten_root(schema), schema)


def _made_strict(each: Surveyed) -> Fix:
    schema, lost = strict_with_losses(each.schema)
    return _rewritten(each, "convert the schema to strict form", lost, schema)


def _rewritten(each: Surveyed, action: str, lost: list[Loss], schema: JSONObject) -> Fix:
    losses = f" ({'; '.join(map(str, lost))})" if lost else ""
    return unsafe(f"{action}, for {each.name}{losses}", put(each.path, schema))


@rule("warning", on="tools", evidence=HEARSAY)
def invalid_property_name(view: View) -> Iterator[Fault]:
    """A property's name has characters other than letters, digits, `_`, `.` and `-`.

    OData's `$top` is the usual one. There is no fix, since the arguments would have to be mapped
    back. The client's tool loop does both.
    """
    for each in view.once(surveyed):
        for place in each.survey.bad_names if each.path[0] == "tools" else ():
            yield Fault(
                (*each.path, *place),
                f"{each.name} has a property named `{shown(place[-1])}`",
                "use at most 64 letters, digits, `_`, `.` and `-`",
                f"{each.api_path}.input_schema.properties: "
                "Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'",
            )


@rule("error", on=_ON_SCHEMAS, fix="unsafe", evidence=f"{RECORDED} {PROBED} {DOCUMENTED}")
def outside_strict_subset(view: View) -> Iterator[Fault]:
    """A strict tool or the output format uses JSON Schema that can't be compiled.

    Every object needs `additionalProperties: false`. Recursion, outside references, numeric and
    array bounds, and lookaround in a pattern are refused. Keywords on which the sources disagree,
    such as `minLength`, are warnings. The fix is `to_strict`, and says what was given up.
    """
    for each in view.once(surveyed):
        if not each.survey.breaches:
            continue
        fix = Fix(
            False, "convert the schema to strict form", plan=cache(partial(_made_strict, each))
        )
        for breach in each.survey.breaches:
            yield Fault(
                (*each.path, *breach.path, *([breach.keyword] if breach.keyword else [])),
                f"{each.name} is strict, and {breach.message}",
                "keep to the strict subset: `thinwire check --fix --unsafe` converts a schema",
                f"{each.api_path}: {breach.api}",
                fix,
                breach.sure,
            )


@rule("error", on=_ON_SCHEMAS, fix="unsafe", evidence=RECORDED)
def strict_limits(view: View) -> Iterator[Fault]:
    """The strict schemas of a request are too many or too complex.

    A request may have 20 strict tools, with 24 optional and 16 union-typed parameters between
    them. One object that uses up either allowance alone is too complex. The fix turns `strict` off
    for the tool that passes the limit.
    """
    strict = [e for e in view.once(surveyed) if e.path[0] != "tools" or e.owner.get("strict")]
    total, used = reduce(_Load.plus, strict, _Load()), _Load()
    for each in strict:
        load = used.plus(each)
        if (passed := _passed_limit(each, load, total)) is None:
            used = load
            continue
        problem, api = passed
        is_tool = each.path[0] == "tools"
        yield Fault(
            each.path,
            f"{each.name} passes a limit on strict schemas: {problem}",
            "make more parameters required and plain, or fewer tools strict",
            api,
            unsafe("turn `strict` off", remove((*each.path[:2], "strict"))) if is_tool else None,
            sure=not each.owner.get("defer_loading"),
        )


class _Load(NamedTuple):
    """How much of each limit some strict schemas use between them."""

    tools: int = 0
    optional: int = 0
    unions: int = 0

    def plus(self, each: Surveyed) -> "_Load":
        return _Load(
            self.tools + (each.path[0] == "tools"),
            self.optional + sum(each.survey.optional_counts),
            self.unions + sum(each.survey.union_counts),
        )


def _passed_limit(each: Surveyed, load: _Load, total: _Load) -> tuple[str, str] | None:
    """Our wording and the API's for the limit that `each` passes, if it passes one.

    Ours quotes `load`, the count up to and including this schema. The API quotes `total`, the
    count for the whole request.
    """
    if load.tools > MAX_STRICT_TOOLS:
        return (
            f"too many strict tools ({load.tools})",
            f"Too many strict tools ({total.tools}). The maximum number of strict tools supported "
            f"is {MAX_STRICT_TOOLS}. Try reducing the number of tools marked as strict.",
        )
    if load.optional > MAX_OPTIONAL:
        return (
            f"schemas contains too many optional parameters ({load.optional})",
            f"Schemas contains too many optional parameters ({total.optional}), which would make "
            "grammar compilation inefficient. Reduce the number of optional parameters in your "
            f"tool schemas (limit: {MAX_OPTIONAL}).",
        )
    if load.unions > MAX_UNIONS:
        return (
            f"schemas contains too many parameters with union types ({load.unions})",
            f"Schemas contains too many parameters with union types ({total.unions} parameters "
            "with type arrays or anyOf). This causes exponential compilation cost. Reduce the "
            "number of nullable or union-typed parameters "
            f"(limit: {MAX_UNIONS} parameters with unions).",
        )
    if MAX_OPTIONAL in each.survey.optional_counts or MAX_UNIONS in each.survey.union_counts:
        return (
            "schema is too complex for compilation",
            "Schema is too complex for compilation. "
            "Try reducing the number of tools or simplifying tool schemas.",
        )
    return None
