"""The subset of JSON Schema that `strict` tools and output formats may use."""

import json
import re
from collections.abc import Iterator
from typing import Any, Final, Literal, NamedTuple

import msgspec

from thinwire.contract.bounds import MAX_NESTING, nests_deeper
from thinwire.contract.edits import Path, plain_copy, value_at
from thinwire.contract.schemas.walk import (
    DEFINITIONS,
    is_object,
    member,
    reachable,
    resolve,
    subschemas,
)
from thinwire.contract.wording import dotted, shown
from thinwire.protocol.api import JSONObject

FORMATS: Final = (
    *("date-time", "time", "date", "duration"),
    *("email", "hostname", "uri", "ipv4", "ipv6", "uuid"),
)
_REFUSED: Final = frozenset(
    {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "maxItems"}
)
# The documentation refuses these, or does not list them. `minLength` has been seen to pass.
_DOUBTFUL: Final = frozenset(
    """minLength maxLength multipleOf uniqueItems contains minContains maxContains prefixItems
    minProperties maxProperties patternProperties propertyNames dependentRequired dependentSchemas
    oneOf not if then else""".split()  # noqa: SIM905
)
_ESCAPE_OR_LOOKAROUND: Final = re.compile(r"\\.|\(\?<?[=!]")
_ADVANCED: Final = re.compile(r"\\[bBk1-9]|\(.*")


class Breach(NamedTuple):
    """A place where a schema leaves the subset."""

    path: Path
    keyword: str | None
    """`None` for a schema that is not an object, such as `true`."""
    message: str
    api: str
    sure: bool = True


LossKind = Literal["merged-root", "json-string", "closed-object", "any-of", "unenforced"]


class Loss(NamedTuple):
    """Something that a schema gave up to enter the subset. Code reads `kind`; people, the text."""

    kind: LossKind
    path: Path
    description: str

    def __str__(self) -> str:
        return f"{dotted(self.path) or 'root'}: {self.description}"


class StrictSchema(msgspec.Struct, frozen=True):
    schema: JSONObject
    lost: list[str]
    """What the new schema no longer says or allows, each with its path."""


def breaches(root: JSONObject) -> Iterator[Breach]:
    applied, circles = reachable(root)
    for path, node in applied.items():
        if isinstance(node, dict):
            yield from _breaches_of(root, path, node)
        else:
            api = "For 'object' type, property 'properties' is not supported"
            yield Breach(path, None, "a schema must be an object, not `true` or `false`", api)
    for path in dict.fromkeys(circles):
        yield Breach(path, "$ref", "a schema can't refer to itself", _circle_wording(root, path))


def _circle_wording(root: JSONObject, path: Path) -> str:
    """The API's refusal of the circular `$ref` at `path`.

    The API names a definition that refers to itself. How it names a longer circle, or one through
    the root, is not known, so there the names are left out.
    """
    names = ""
    target = resolve(root, member(value_at(root, path), "$ref", str))
    if target and target[0] == path[:2] and len(path) >= 2 and path[0] in DEFINITIONS:
        names = f": {shown(path[1])} -> {shown(path[1])}"
    return (
        f"Invalid schema: Circular reference detected in schema definitions{names}. "
        "Self-referencing or mutually-referencing definitions are not supported."
    )


def _breaches_of(root: JSONObject, path: Path, node: JSONObject) -> Iterator[Breach]:
    kind = node["type"] if node.get("type") in ("integer", "array", "string") else "number"
    if is_object(node) and node.get("additionalProperties") is not False:
        api = "For 'object' type, 'additionalProperties' must be explicitly set to false"
        message = "an object needs `additionalProperties: false`"
        yield Breach(path, "additionalProperties", message, api)
    if "$ref" in node and not resolve(root, node["$ref"]):
        message = "`$ref` must point into this schema"
        is_outside = not member(node, "$ref", str).startswith("#")
        yield Breach(path, "$ref", message, f"Invalid schema: {message}", is_outside)
    for keyword, value in node.items():
        sure = keyword in _REFUSED or _is_refused_value(keyword, value)
        if sure or keyword in _DOUBTFUL or _is_doubtful_value(keyword, value):
            api = f"For '{kind}' type, property '{keyword}' is not supported"
            yield Breach(path, keyword, f"this `{keyword}` is not supported", api, sure)


def _is_refused_value(keyword: str, value: Any) -> bool:
    if keyword == "pattern" and isinstance(value, str):
        return any(map(_ADVANCED.match, _ESCAPE_OR_LOOKAROUND.findall(value)))
    return keyword == "minItems" and value not in (0, 1)


def _is_doubtful_value(keyword: str, value: Any) -> bool:
    if keyword == "enum":
        return nests_deeper(value, 1)
    return keyword == "format" and value not in FORMATS


def to_strict(schema: JSONObject) -> StrictSchema:
    """A copy of `schema` inside the strict subset, and what that cost.

    A constraint that the subset lacks moves into the description, where the model can still read
    it. A part that it can't express at all, such as a recursive one, becomes a string of JSON.
    """
    strict, losses = strict_with_losses(schema)
    return StrictSchema(strict, [str(loss) for loss in losses])


def strict_with_losses(schema: JSONObject) -> tuple[JSONObject, list[Loss]]:
    """The same conversion as `to_strict`, for a caller that must tell the kinds of loss apart."""
    if nests_deeper(schema, MAX_NESTING):
        raise ValueError(f"The schema is nested more than {MAX_NESTING} levels deep.")
    root: JSONObject = plain_copy(schema)
    lost = flatten_root(root)
    for _, node in subschemas(root):
        if isinstance(node, dict) and "properties" in node:
            node.setdefault("type", "object")
    # From the inside out, so that no change moves a place that is still to come.
    for breach in sorted(breaches(root), key=lambda breach: -len(breach.path)):
        if loss := _mend(root, breach):
            lost.append(loss)
    return root, lost


def _mend(root: JSONObject, breach: Breach) -> Loss | None:
    """Edit `root` in place to remove one breach. Returns what that gave up, if anything."""
    path, keyword = breach.path, breach.keyword
    node = value_at(root, path)
    if keyword is None:
        value_at(root, path[:-1])[path[-1]] = _json_text({})
        return Loss("json-string", path, "any value is now a string of JSON")
    if keyword == "$ref":
        node.pop("$ref", None)
        node.update(_json_text(node) if path else {})
        return Loss("json-string", path, "a recursive or outside reference is now a string of JSON")
    if keyword == "additionalProperties":
        was_open = keyword in node or not node.get("properties")
        node[keyword] = False
        description = "properties that are not listed are no longer allowed"
        return Loss("closed-object", path, description) if was_open else None
    value = node.pop(keyword)
    if keyword == "oneOf" and "anyOf" not in node:
        node["anyOf"] = value
        return Loss("any-of", path, "`oneOf` became `anyOf`, so a value may fit several branches")
    _note(node, f"{keyword}: {json.dumps(value, ensure_ascii=False, default=str)}")
    return Loss("unenforced", path, f"`{keyword}` is described, but no longer enforced")


def _json_text(node: JSONObject) -> JSONObject:
    described = {"type": "string", "description": member(node, "description", str)}
    _note(described, "written as JSON")
    return described


def _note(node: JSONObject, text: str) -> None:
    node["description"] = f"{member(node, 'description', str)} ({text})".strip()


def flatten_root(root: JSONObject) -> list[Loss]:
    """Replace an `allOf`, `anyOf` or `oneOf` at the top of a schema with one object, in place.

    The object has the properties of all the branches. Returns what the merge gave up.
    """
    lost = []
    for keyword in ("allOf", "anyOf", "oneOf"):
        if keyword not in root:
            continue
        branches = [_inline(root, branch) for branch in member(root, keyword, list)]
        del root[keyword]
        variants: dict[str, list[Any]] = {}
        for branch in (root, *branches):
            for name, schema in member(branch, "properties", dict).items():
                if schema not in variants.setdefault(name, []):
                    variants[name].append(schema)
        join = "allOf" if keyword == "allOf" else "anyOf"
        root["type"] = "object"
        root["properties"] = {n: v[0] if len(v) == 1 else {join: v} for n, v in variants.items()}

        needs = [list(map(str, member(branch, "required", list))) for branch in branches]
        named = dict.fromkeys(name for need in needs for name in need)
        kept = [n for n in named if keyword == "allOf" or all(n in need for need in needs)]
        root["required"] = list(dict.fromkeys([*map(str, member(root, "required", list)), *kept]))
        text = f"`{keyword}` was merged into one object, without its branches' own constraints"
        optional = [dotted((name,)) for name in named if name not in root["required"]]
        if optional:
            text += f"; no longer required: {', '.join(optional)}"
        lost.append(Loss("merged-root", (), text))
    return lost


def _inline(root: JSONObject, branch: Any) -> Any:
    target = resolve(root, member(branch, "$ref", str))
    return plain_copy(target[1]) if target else branch
