"""Python types as JSON Schema, and JSON as values of them.

msgspec reads a type unless it has marks that only Pydantic knows, or msgspec can't. Each library
passes over the other's marks in silence, so they are first restated in its own words.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial, reduce
from operator import or_
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Final,
    Literal,
    NamedTuple,
    NotRequired,
    Required,
    TypedDict,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

import msgspec

from thinwire.contract.edits import plain_copy
from thinwire.contract.schemas.walk import reachable, resolve, subschemas
from thinwire.protocol.api import JSONObject

# msgspec, Pydantic and annotated_types have the same names for these.
_LIMITS: Final = ("gt", "ge", "lt", "le", "multiple_of", "min_length", "max_length", "pattern")
_NOTES: Final = ("title", "description", "examples", "extra_json_schema")
_UNIONS: Final = (Union, UnionType)
_STRUCT: Final = "x-struct"
"""Keeps the place of a struct in a schema that Pydantic writes."""


class Typed(NamedTuple):
    schema: JSONObject
    convert: Callable[[Any], Any]
    """Raises `ValueError`."""


def typed(kind: Any) -> Typed:
    """Raises `TypeError` for a type that JSON can't hold."""
    from importlib.util import find_spec

    if any(map(_is_for_pydantic, _parts(kind))) and find_spec("pydantic"):
        return _by_pydantic(kind)
    try:
        return _by_msgspec(kind)
    except TypeError:
        if not find_spec("pydantic"):
            raise
    return _by_pydantic(kind)


_remembered = lru_cache(maxsize=256)(typed)


def schema_of(kind: Any) -> JSONObject:
    return typed(kind).schema


def convert(value: Any, kind: Any) -> Any:
    return _remembered(kind).convert(value)


def _by_msgspec(kind: Any) -> Typed:
    kind = _restated(kind, _for_msgspec, TypedDict)
    if lost := next(filter(_is_for_pydantic, _parts(kind)), None):
        raise TypeError(f"{lost!r} can't be enforced without Pydantic. Install it.")
    definitions: JSONObject = {}

    def of_model(model: Any) -> JSONObject:
        if not hasattr(model, "model_json_schema"):
            raise NotImplementedError
        schema: JSONObject = model.model_json_schema()
        definitions.update(schema.pop("$defs", {}))
        return schema

    def to_model(model: Any, value: Any) -> Any:
        return _validated(model.model_validate_json, value)

    schema = _tidied(msgspec.json.schema(kind, schema_hook=of_model), definitions)
    return Typed(schema, partial(msgspec.convert, type=kind, str_keys=True, dec_hook=to_model))


def _by_pydantic(kind: Any) -> Typed:
    import pydantic
    import typing_extensions

    class Untitled(pydantic.json_schema.GenerateJsonSchema):
        def field_title_should_be_set(self, schema: Any) -> bool:
            return False  # it would only say the field's name again

    kind = _restated(kind, _for_pydantic, typing_extensions.TypedDict)
    if any(isinstance(part, msgspec.Meta) for part in _parts(kind)):
        raise TypeError("a class has msgspec's limits among Pydantic's types. Use `Field` there.")
    try:
        adapter = pydantic.TypeAdapter(kind)
        schema = adapter.json_schema(schema_generator=Untitled)
    except pydantic.PydanticUserError as error:
        raise TypeError(error.message.partition(". ")[0]) from None
    definitions: JSONObject = {}
    for _, node in list(subschemas(schema)):
        if isinstance(node, dict) and _STRUCT in node:
            inner = schema_of(node.pop(_STRUCT))
            definitions |= inner.pop("$defs", {})
            node |= inner | node
    return Typed(_tidied(schema, definitions), partial(_validated, adapter.validate_json))


def _validated(validate_json: Callable[[bytes], Any], value: Any) -> Any:
    import pydantic

    try:
        return validate_json(msgspec.json.encode(value))
    except pydantic.ValidationError as error:  # its own text quotes the value
        found = [(".".join(map(str, each["loc"])), each["msg"]) for each in error.errors()]
    raise ValueError("\n".join(f"{place or 'value'}: {problem}" for place, problem in found))


def _tidied(schema: JSONObject, definitions: JSONObject) -> JSONObject:
    schema["$defs"] = definitions = definitions | schema.get("$defs", {})
    if root := resolve(schema, schema.pop("$ref", None)):  # the API wants the object itself on top
        schema = plain_copy(root[1]) | schema
    used = {path[1] for path in reachable(schema)[0] if path[:1] == ("$defs",)}
    schema["$defs"] = {name: value for name, value in definitions.items() if name in used}
    return schema if used else {key: value for key, value in schema.items() if key != "$defs"}


def _is_for_pydantic(part: Any) -> bool:
    """Its marks and dataclasses, and annotated_types' marks. A model reads itself."""
    if isinstance(part, type):
        return hasattr(part, "__is_pydantic_dataclass__")
    return type(part).__module__.partition(".")[0] in ("pydantic", "annotated_types")


def _fields(kind: Any) -> dict[str, Any]:
    """Those of a dataclass, a `TypedDict` or a named tuple."""
    if isinstance(kind, type) and (
        hasattr(kind, "__dataclass_fields__") or issubclass(kind, dict | tuple)
    ):
        return get_type_hints(kind, include_extras=True)
    return {}


def _parts(kind: Any, within: tuple[Any, ...] = ()) -> Iterator[Any]:
    """The type, and the types, marks and defaults inside it."""
    yield kind
    if not any(kind is outer for outer in within):
        defaults = [field.default for field in getattr(kind, "__dataclass_fields__", {}).values()]
        aliased = [getattr(kind, a) for a in ("__value__", "__supertype__") if hasattr(kind, a)]
        for inner in (*get_args(kind), *_fields(kind).values(), *defaults, *aliased):
            yield from _parts(inner, (*within, kind))


def _restated(kind: Any, restate: Callable[[Any], Any], typed_dict: Any) -> Any:
    """With `restate` applied to each type inside it. Of classes, it enters only `TypedDict`s."""
    again = partial(_restated, restate=restate, typed_dict=typed_dict)
    origin, arguments = get_origin(kind), get_args(kind)
    if hasattr(kind, "__supertype__"):  # a `NewType`
        return again(kind.__supertype__)
    if hasattr(kind, "__required_keys__"):
        return _restated_dict(kind, restate, typed_dict)
    if origin is Annotated:
        kind = _marked(again(arguments[0]), arguments[1:])
    elif origin not in (None, Literal) and (inner := tuple(map(again, arguments))) != arguments:
        kind = (Union if origin in _UNIONS else origin)[inner if inner[1:] else inner[0]]
    return restate(kind)


@lru_cache(maxsize=256)  # so that one that is used twice is still one class
def _restated_dict(kind: Any, restate: Callable[[Any], Any], typed_dict: Any) -> Any:
    if sum(part is kind for part in _parts(kind)) > 1:
        return kind  # it holds itself
    hints = {}
    for name, hint in _fields(kind).items():
        is_said = name in kind.__required_keys__ or get_origin(hint) in (Required, NotRequired)
        hints[name] = _restated(hint if is_said else NotRequired[hint], restate, typed_dict)
    copy = typed_dict(kind.__name__, hints)
    copy.__doc__, copy.__module__ = kind.__doc__, kind.__module__
    return copy


def _marked(kind: Any, marks: Sequence[Any]) -> Any:
    return Annotated[kind, *marks] if marks and kind is not NoneType else kind


def _limits(mark: Any, *more: str) -> JSONObject:
    found = {name: getattr(mark, name, None) for name in (*_LIMITS, *more)}
    return {name: value for name, value in found.items() if value is not None}


def _for_msgspec(kind: Any) -> Any:
    if get_origin(kind) is not Annotated:
        return kind
    base, *marks = get_args(kind)
    limits = [msgspec.Meta(**_limits(mark, *_NOTES)) for mark in marks if _limits(mark)]
    # msgspec takes limits on the members of a union, and not on the union.
    members = get_args(base) if get_origin(base) in _UNIONS else (base,)
    limited = reduce(or_, [_marked(member, limits) for member in members])
    return _marked(limited, [mark for mark in marks if not _limits(mark)])


def _for_pydantic(kind: Any) -> Any:
    from pydantic import AfterValidator, Field, WithJsonSchema

    def field(mark: Any) -> Any:
        if not isinstance(mark, msgspec.Meta):
            return mark
        said = _limits(mark, *_NOTES)
        if extra := said.pop("extra_json_schema", None):
            said["json_schema_extra"] = extra
        return Field(**said)

    if isinstance(kind, msgspec.StructMeta):
        reader = AfterValidator(lambda value: convert(value, kind))
        return Annotated[Any, reader, WithJsonSchema({_STRUCT: kind})]
    if get_origin(kind) is Annotated:
        return _marked(kind.__origin__, list(map(field, kind.__metadata__)))
    return kind
