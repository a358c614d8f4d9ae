"""A small value that fits a JSON Schema, the same one every time.

This builds, and does not search: it takes the first branch of a union and the least that each
bound allows. So `not`, `if` and lookaround in a pattern are not honoured. Work is capped, since a
schema can refer to itself or ask for a billion items, and only local references are followed.
"""

import math
import re
import string
from re import _parser as regex_parser  # type: ignore[attr-defined]
from typing import Any, Final

from thinwire.protocol.api import JSONObject

_MAX_DEPTH: Final = 32
_MAX_VALUES: Final = 2000
_MAX_CHARACTERS: Final = 2000
_WORD: Final = "simulated"
_ALPHABET: Final = string.ascii_letters + string.digits + string.punctuation + " "
_FORMATS: Final = {
    "date-time": "2026-01-01T00:00:00Z",
    "date": "2026-01-01",
    "time": "00:00:00Z",
    "duration": "P1D",
    "email": "simulated@example.com",
    "hostname": "example.com",
    "uri": "https://example.com/simulated",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


def example(schema: JSONObject) -> Any:
    try:
        return _Builder(schema).value(schema, depth=0)
    except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError, re.error):
        return {}  # The API takes some schemas that make no sense, so we must answer them too.


class _Builder:
    def __init__(self, root: JSONObject) -> None:
        self._root = root
        self._values_left = _MAX_VALUES

    def value(self, schema: Any, depth: int, variant: int = 0) -> Any:
        """Different `variant`s give different values where that is easy, for `uniqueItems`."""
        self._values_left -= 1
        if depth > _MAX_DEPTH or self._values_left < 0:
            return None
        if not isinstance(schema, dict):
            return _WORD
        if flatter := self._unwrap(schema, depth):
            return self.value(flatter, depth + 1, variant)
        if "const" in schema:
            return schema["const"]
        if choices := schema.get("enum"):
            return choices[variant % len(choices)]
        match _type_of(schema):
            case "object":
                return self._object(schema, depth, variant)
            case "array":
                return self._array(schema, depth)
            case "integer" | "number" as kind:
                return _number(schema, variant, whole=kind == "integer")
            case "boolean":
                return variant % 2 == 0
            case "null":
                return None
        return _string(schema, variant)

    def _unwrap(self, schema: JSONObject, depth: int) -> JSONObject | None:
        """`schema` with one reference or combinator merged into it, if it has any."""
        keyword = next((k for k in ("$ref", "allOf", "anyOf", "oneOf") if k in schema), None)
        if keyword is None:
            return None
        merged = {name: value for name, value in schema.items() if name != keyword}
        if keyword == "$ref":
            branches = [self._resolve(schema[keyword])]
        elif keyword == "allOf":
            branches = schema[keyword]
        else:  # Null says least, but it is also how a recursive schema ends.
            deep = depth > _MAX_DEPTH // 4
            branches = [min(schema[keyword], key=lambda b: (b == {"type": "null"}) != deep)]
        for branch in branches:
            merged = _merge(merged, branch if isinstance(branch, dict) else {})
        return merged or {"type": "string"}

    def _resolve(self, reference: str) -> Any:
        if not reference.startswith("#"):
            return {}
        target: Any = self._root
        for step in reference.split("/")[1:]:
            name = step.replace("~1", "/").replace("~0", "~")
            target = target[int(name)] if isinstance(target, list) else target.get(name, {})
        return target

    def _object(self, schema: JSONObject, depth: int, variant: int) -> JSONObject:
        properties = schema.get("properties", {})
        required = dict.fromkeys(schema.get("required", ()))
        wanted = schema.get("minProperties", 0 if required or depth else len(properties))
        spare = [name for name in properties if name not in required]
        spare += [f"{_WORD}_{n}" for n in range(min(wanted, _MAX_VALUES))]
        other = schema.get("additionalProperties")
        return {
            name: self.value(properties.get(name, other), depth + 1, variant)
            for name in [*required, *spare[: max(wanted - len(required), 0)]]
        }

    def _array(self, schema: JSONObject, depth: int) -> list[Any]:
        first = schema.get("prefixItems", ())
        usual = len(first) or (1 if depth <= _MAX_DEPTH // 4 else 0)
        count = min(max(schema.get("minItems", 0), usual), schema.get("maxItems", _MAX_VALUES))
        return [
            self.value(first[n] if n < len(first) else schema.get("items"), depth + 1, n)
            for n in range(min(count, self._values_left))
        ]


def _merge(schema: JSONObject, other: JSONObject) -> JSONObject:
    merged = other | schema
    if "properties" in schema and "properties" in other:
        merged["properties"] = other["properties"] | schema["properties"]
    if "required" in schema and "required" in other:
        merged["required"] = list(dict.fromkeys([*schema["required"], *other["required"]]))
    return merged


def _type_of(schema: JSONObject) -> object:
    kind = schema.get("type", "object" if "properties" in schema else "string")
    return min(kind, key=lambda name: name == "null") if isinstance(kind, list) else kind


def _number(schema: JSONObject, variant: int, *, whole: bool) -> float:
    above: Any = schema.get("exclusiveMinimum")
    below: Any = schema.get("exclusiveMaximum")
    low, high = schema.get("minimum", above), schema.get("maximum", below)
    step = schema.get("multipleOf", 1)
    lowest = -math.inf if low is None else math.ceil(low / step)
    highest = math.inf if high is None else math.floor(high / step)
    lowest += lowest * step == above
    highest -= highest * step == below
    if lowest > highest and not whole:
        return float(low + high) / 2
    number: float = min(max(1, lowest) + variant, highest) * step
    return int(number) if whole else number


def _string(schema: JSONObject, variant: int) -> str:
    if known := _FORMATS.get(schema.get("format", "")):
        return known
    shortest = min(schema.get("minLength", 0), _MAX_CHARACTERS)
    if "pattern" in schema:
        tree = regex_parser.parse(schema["pattern"])
        text = _matching(tree, repeats=1)
        return text if len(text) >= shortest else _matching(tree, shortest - len(text) + 1)
    word = f"{variant}-{_WORD}" if variant else _WORD
    return word.ljust(shortest, "x")[: schema.get("maxLength")]


def _matching(tree: Any, repeats: int) -> str:
    """Text that a parsed regular expression matches. The expression itself is never run."""
    text = ""
    for operator, argument in tree:
        match str(operator):
            case "LITERAL":
                text += chr(argument)
            case "ANY" | "NOT_LITERAL":
                text += "b" if argument == ord("a") else "a"
            case "IN":
                text += _member_of(argument)
            case "BRANCH":
                text += _matching(argument[1][0], repeats)
            case "SUBPATTERN":
                text += _matching(argument[-1], repeats)
            case "MAX_REPEAT" | "MIN_REPEAT":
                fewest, most, body = argument
                text += _matching(body, 1) * min(max(fewest, repeats), most, _MAX_CHARACTERS)
        text = text[:_MAX_CHARACTERS]
    return text


def _member_of(character_class: list[tuple[Any, Any]]) -> str:
    def is_listed(character: str) -> bool:
        return any(_holds(str(kind), item, character) for kind, item in character_class)

    kind, first = character_class[0]
    if found := next((c for c in _ALPHABET if is_listed(c) != (str(kind) == "NEGATE")), None):
        return found
    return chr(first[0] if str(kind) == "RANGE" else first)


def _holds(kind: str, item: Any, character: str) -> bool:
    if kind == "CATEGORY":  # such as CATEGORY_NOT_DIGIT
        tests = {"DIGIT": str.isdigit, "SPACE": str.isspace, "WORD": str.isalnum}
        return tests[str(item).rpartition("_")[2]](character) != ("_NOT_" in str(item))
    if kind == "RANGE":
        return bool(item[0] <= ord(character) <= item[1])
    return bool(item == ord(character))
