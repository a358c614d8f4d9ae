"""The vocabulary in which `description/` describes a request.

A shape can do three things. `native` is a type with which msgspec confirms in C that a value fits,
which is nearly always so. `inspect` walks a value that may not fit and lists every mismatch, using
`native` to skip the parts that do. `schema` is the same shape as JSON Schema. `native` may refuse
what `inspect` accepts, but never the reverse.
"""

import re
from collections.abc import Mapping
from functools import cached_property, reduce
from operator import or_
from typing import Annotated, Any, Final, Literal, NamedTuple

import msgspec

from thinwire.contract.bounds import MAX_NESTING, nests_deeper
from thinwire.contract.edits import ARRAY, Abridged, Path, present_in
from thinwire.protocol.api import JSONObject

Problem = Literal[
    "missing-field",
    "unknown-field",
    "wrong-type",
    "unknown-value",
    "invalid-value",
    "out-of-range",
    "wrong-length",
    "wrong-pattern",
    "too-deep",
]


class Tag(str):
    """A union's tag as a step of a path. The API's paths have these steps and ours do not."""


class Mismatch(NamedTuple):
    problem: Problem
    api_path: Path
    value: Any
    shape: Any
    """What was expected there. For a missing or unknown field, the object's shape."""
    is_optional: bool = False

    @property
    def path(self) -> Path:
        return tuple(step for step in self.api_path if not isinstance(step, Tag))


class Shape:
    json_type: str
    """The type's name in JSON Schema. An `Either` has several, and so has only `json_types`."""
    python_types: tuple[type, ...]
    native: Any

    @property
    def json_types(self) -> tuple[str, ...]:
        """The JSON types that a value may have, apart from null."""
        return () if self.json_type == "null" else (self.json_type,)

    def schema(self) -> JSONObject:
        return {"type": self.json_type}

    def has_type(self, value: Any) -> bool:
        is_bool_for_number = isinstance(value, bool) and bool not in self.python_types
        return isinstance(value, self.python_types) and not is_bool_for_number

    def inspect(self, value: Any, path: Path, found: list[Mismatch]) -> None:
        if self.has_type(value):
            self.look_inside(value, path, found)
        else:
            found.append(Mismatch("wrong-type", path, value, self))
            _limit_nesting(value, path, found)

    def look_inside(self, value: Any, path: Path, found: list[Mismatch]) -> None:
        """Inspect a value that is of the right JSON type."""

    @cached_property
    def _holder(self) -> Any:
        """msgspec compiles a struct's types once, and any other type on every call."""
        return msgspec.defstruct("Holder", [("value", self.native)], array_like=True, gc=False)

    def fits(self, value: Any) -> bool:
        try:
            msgspec.convert((value,), self._holder)
        except (ValueError, OverflowError):
            return False
        return True


def _limit_nesting(value: Any, path: Path, found: list[Mismatch]) -> None:
    if nests_deeper(value, MAX_NESTING - sum(not isinstance(step, Tag) for step in path)):
        found.append(Mismatch("too-deep", path, None, None))


class Scalar(Shape):
    def __init__(self, json_type: str, python_type: type) -> None:
        self.json_type, self.python_types, self.native = json_type, (python_type,), python_type


class Sized(Shape):
    """A string or an array, whose length may be bounded."""

    shortest: int | None
    longest: int | None

    def measure(self, value: Any, path: Path, found: list[Mismatch]) -> None:
        if len(value) < (self.shortest or 0) or len(value) > (self.longest or len(value)):
            found.append(Mismatch("wrong-length", path, value, self))

    def bounds(self, unit: str) -> JSONObject:
        bounds = {f"min{unit}": self.shortest, f"max{unit}": self.longest}
        return {keyword: n for keyword, n in bounds.items() if n is not None}


class Text(Sized):
    json_type, python_types = "string", (str,)

    def __init__(
        self, shortest: int | None = None, longest: int | None = None, pattern: str | None = None
    ) -> None:
        self.shortest, self.longest, self.pattern = shortest, longest, pattern
        self._whole = pattern and pattern.removesuffix("$") + r"\Z"  # `$` would allow a line break
        limits = msgspec.Meta(min_length=shortest, max_length=longest, pattern=self._whole)
        self.native = Annotated[str, limits]

    def schema(self) -> JSONObject:
        pattern = {"pattern": self.pattern} if self.pattern else {}
        return super().schema() | self.bounds("Length") | pattern

    def look_inside(self, value: Any, path: Path, found: list[Mismatch]) -> None:
        self.measure(value, path, found)
        if value and self._whole and not re.match(self._whole, value):
            found.append(Mismatch("wrong-pattern", path, value, self))


class Number(Shape):
    def __init__(self, low: int | None = None, high: int | None = None, *, whole: bool) -> None:
        self.low, self.high = low, high
        self.json_type = "integer" if whole else "number"
        self.python_types = (int,) if whole else (int, float)
        self.native = Annotated[int if whole else float, msgspec.Meta(ge=low, le=high)]

    def schema(self) -> JSONObject:
        bounds = {"minimum": self.low, "maximum": self.high}
        return super().schema() | {key: n for key, n in bounds.items() if n is not None}

    def look_inside(self, value: Any, path: Path, found: list[Mismatch]) -> None:
        if not (
            (self.low is None or value >= self.low) and (self.high is None or value <= self.high)
        ):
            found.append(Mismatch("out-of-range", path, value, self))


class Choice(Shape):
    """One of some strings. Unless the list is `closed`, another may be one that is new to us."""

    json_type, python_types = "string", (str,)

    def __init__(self, *values: str, closed: bool = False) -> None:
        self.values, self.closed = values, closed
        self.native = Literal[values]

    def schema(self) -> JSONObject:
        return {"type": "string", "enum": sorted(self.values)}

    def look_inside(self, value: Any, path: Path, found: list[Mismatch]) -> None:
        if value not in self.values:
            problem: Problem = "invalid-value" if self.closed else "unknown-value"
            found.append(Mismatch(problem, path, value, self))


def _json_type(levels: int) -> Any:
    scalar = str | int | float | bool | None
    if not levels:
        return scalar
    inner = _json_type(levels - 1)
    return scalar | list[inner] | dict[str, inner]  # type: ignore[valid-type]


_SHALLOW_JSON: Final = _json_type(3)


class Anything(Shape):
    """Any JSON value: the user's own data, or a block that only the API writes."""

    json_type, python_types, native = "value", (object, bool), _SHALLOW_JSON

    def schema(self) -> JSONObject:
        return {}

    def look_inside(self, value: Any, path: Path, found: list[Mismatch]) -> None:
        _limit_nesting(value, path, found)


class AnyObject(Anything):
    json_type, python_types = "object", (dict,)  # type: ignore[assignment]
    native = dict[str, _SHALLOW_JSON]  # type: ignore[valid-type]

    def schema(self) -> JSONObject:
        return {"type": "object"}


class Array(Sized):
    json_type, python_types = "array", ARRAY

    def __init__(
        self, item: Shape, shortest: int | None = None, longest: int | None = None
    ) -> None:
        self.item, self.shortest, self.longest = item, shortest, longest

    @cached_property
    def native(self) -> Any:
        limits = msgspec.Meta(min_length=self.shortest, max_length=self.longest)
        return Annotated[list[self.item.native], limits]  # type: ignore[name-defined]

    def schema(self) -> JSONObject:
        return {"type": "array", "items": self.item.schema()} | self.bounds("Items")

    def look_inside(self, value: Any, path: Path, found: list[Mismatch]) -> None:
        if type(value) is Abridged or not self.fits(value):
            self.measure(value, path, found)
            for index in present_in(value):
                if not self.item.fits(item := value[index]):
                    self.item.inspect(item, (*path, index), found)


class Either(Shape):
    """One of several shapes, told apart by JSON type."""

    def __init__(self, *options: Shape) -> None:
        self.options = options
        self.python_types = tuple(t for option in options for t in option.python_types)

    @property
    def json_types(self) -> tuple[str, ...]:
        return tuple(name for option in self.options for name in option.json_types)

    @cached_property
    def native(self) -> Any:
        return reduce(or_, (option.native for option in self.options))

    def schema(self) -> JSONObject:
        options = (option.schema() for option in self.options)
        return {"anyOf": [each for option in options for each in option.get("anyOf", [option])]}

    def look_inside(self, value: Any, path: Path, found: list[Mismatch]) -> None:
        next(o for o in self.options if o.has_type(value)).look_inside(value, path, found)


class Object(Shape):
    """An object with known fields. An `open` one may have others, which are not looked at."""

    json_type, python_types = "object", (dict,)

    def __init__(
        self,
        required: Mapping[str, Shape] | None = None,
        optional: Mapping[str, Shape] | None = None,
        *,
        open: bool = False,
    ) -> None:
        self.required = dict(required or {})
        self.fields = {**self.required, **(optional or {})}
        self.open = open

    @cached_property
    def native(self) -> Any:
        return self.struct()

    def struct(self, tag_field: str | None = None, tag: str | None = None) -> Any:
        fields: list[Any] = [
            (name, shape.native) if name in self.required else (name, shape.native, None)
            for name, shape in self.fields.items()
            if name != tag_field
        ]
        return msgspec.defstruct(
            "Object",
            fields,
            tag_field=tag_field,
            tag=tag,
            forbid_unknown_fields=not self.open,
            gc=False,
        )

    def schema(self) -> JSONObject:
        return {
            "type": "object",
            "properties": {name: self.fields[name].schema() for name in sorted(self.fields)},
            "required": sorted(self.required),
            "additionalProperties": self.open,
        }

    def look_inside(self, value: Any, path: Path, found: list[Mismatch]) -> None:
        for name in self.required:
            if name not in value:
                found.append(Mismatch("missing-field", (*path, name), None, self))
        for name, member in value.items():
            if shape := self.fields.get(name):
                if member is None and name not in self.required and not shape.has_type(None):
                    found.append(Mismatch("wrong-type", (*path, name), None, shape, True))
                else:
                    shape.inspect(member, (*path, name), found)
            elif not self.open:
                found.append(Mismatch("unknown-field", (*path, name), member, self))
                _limit_nesting(member, (*path, name), found)


class Tagged(Shape):
    """One of several objects, told apart by a field.

    A tag that is not listed may be new, unless the list is `closed` or the tag is one of those
    that belong `elsewhere`. `default` is the variant of an object that has no tag.
    """

    json_type, python_types = "object", (dict,)

    def __init__(
        self,
        variants: Mapping[str, Object],
        *,
        field: str = "type",
        closed: bool = False,
        elsewhere: frozenset[str] = frozenset(),
        default: str | None = None,
    ) -> None:
        self.field, self.closed, self.elsewhere, self.default = field, closed, elsewhere, default
        self.values = tuple(variants)
        self.variants = {tag: self._with_tag(tag, shape) for tag, shape in variants.items()}

    def _with_tag(self, tag: str, shape: Object) -> Object:
        if tag == self.default:
            return Object(shape.required, shape.fields | {self.field: nullable(Choice(tag))})
        return Object({self.field: Choice(tag)} | shape.required, shape.fields, open=shape.open)

    @cached_property
    def native(self) -> Any:
        if self.default or len(self.variants) == 1:  # msgspec would not insist on a lone tag
            return self.variants[self.default or self.values[0]].native
        return reduce(or_, (shape.struct(self.field, tag) for tag, shape in self.variants.items()))

    def schema(self) -> JSONObject:
        return {"anyOf": [self.variants[tag].schema() for tag in sorted(self.variants)]}

    def look_inside(self, value: Any, path: Path, found: list[Mismatch]) -> None:
        tag, tag_path = value.get(self.field), (*path, self.field)
        tag = self.default if tag is None else tag
        if isinstance(tag, str) and tag in self.variants:
            steps = (Tag(tag),) if self.field == "type" and len(self.variants) > 1 else ()
            self.variants[tag].look_inside(value, (*path, *steps), found)
            return
        if self.field not in value:
            found.append(Mismatch("missing-field", tag_path, None, self))
        elif not isinstance(tag, str) or self.closed or tag in self.elsewhere:
            found.append(Mismatch("invalid-value", tag_path, tag, self))
        else:
            found.append(Mismatch("unknown-value", tag_path, tag, self))
        _limit_nesting(value, path, found)


NULL: Final = Scalar("null", type(None))


def nullable(*options: Shape) -> Either:
    return Either(*options, NULL)
