"""The methods that code written for the official SDK's Pydantic models calls on a reply.

A record has a *dialect* if `Anthropic` received it, and hands that on to the records inside it. It
then reads as the SDK's model would: times are `datetime`s, and a dump has `None` for each known
field that the API left out. The SDK has one set of models for `client.beta` and one for the rest,
so there are two dialects. The dict itself is always the API's JSON.
"""

import copy
from collections.abc import Collection, Iterable, Mapping
from types import NoneType, UnionType
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Literal,
    Self,
    TypedDict,
    TypeVar,
    Union,
    Unpack,
    get_args,
    get_origin,
)

import msgspec

from thinwire.protocol.api import JSONObject
from thinwire.protocol.sentinels import Omit, omit

T = TypeVar("T")

Dialect = Literal["sdk", "beta"]
Beta = Annotated[T, "beta"]
"""A field that only the models of `client.beta` have."""
Timestamp = Annotated[Any, "time"]
"""A `datetime` from `Anthropic`, and the API's RFC 3339 string from `Client`."""
Selection = Collection[Any] | Mapping[Any, Any]
"""Names or positions, each perhaps with a selection of its own. `"__all__"` is every one."""


class DumpOptions(TypedDict, total=False):
    mode: str
    include: Selection | None
    exclude: Selection | None
    exclude_unset: bool
    exclude_defaults: bool
    exclude_none: bool
    # These change nothing: there are no aliases, serializers or warnings.
    by_alias: bool | None
    use_api_names: bool
    round_trip: bool
    serialize_as_any: bool
    warnings: bool | str
    context: Any


def alternatives(hint: Any) -> list[Any]:
    """The members of a union, or else the type alone, without what `Annotated` adds."""
    if get_origin(hint) is Annotated:
        return alternatives(get_args(hint)[0])
    if get_origin(hint) in (Union, UnionType):
        return [each for member in get_args(hint) for each in alternatives(member)]
    return [hint]


def key_of(field: str) -> str:
    """The JSON's name for a field, which differs for `from_`."""
    return field.removesuffix("_")


class ModelLike(JSONObject):
    _hints: ClassVar[Mapping[str, Any]] = {}
    """The known fields, in the official SDK's order."""
    _dialect: Dialect | None = None
    __match_args__ = ()  # or pyright would refuse keywords in a pattern, as it does for a dict

    def __bool__(self) -> bool:
        """Written out so that a mock of a record is true. It has a dict's length, which is 0."""
        return len(self) > 0

    def _members(self, *, with_unset: bool) -> JSONObject:
        def is_shown(name: str, hint: Any) -> bool:
            is_known = self._dialect == "beta" or "beta" not in get_args(hint)[1:]
            return key_of(name) in self or bool(with_unset and self._dialect and is_known)

        known = {key_of(n): getattr(self, n) for n, h in self._hints.items() if is_shown(n, h)}
        return known | self.model_extra if self._dialect else {**self, **known}

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in self.__rich_repr__())
        return f"{type(self).__name__}({fields})"

    def __rich_repr__(self) -> Iterable[tuple[str, Any]]:
        """With this, `rich.print` gives each field a line, as it does for the SDK's models."""
        return (self._members(with_unset=True) if self._dialect else self).items()

    def __eq__(self, other: object) -> bool:
        """Between two records, a field that is `None` is the same as one that is absent."""
        if (is_same := dict.__eq__(self, other)) is True or not isinstance(other, ModelLike):
            return is_same
        return self.to_dict(exclude_none=True, mode="json") == other.to_dict(
            exclude_none=True, mode="json"
        )

    def __ne__(self, other: object) -> bool:
        return not self == other

    @property
    def model_fields_set(self) -> set[str]:
        return set(self)

    @property
    def model_extra(self) -> JSONObject:
        """The fields that thinwire does not know."""
        known = set(map(key_of, self._hints))
        return {name: value for name, value in self.items() if name not in known}

    def model_dump(self, **options: Unpack[DumpOptions]) -> JSONObject:
        """A deep copy in plain dicts and lists, with unknown fields included."""
        if unknown := options.keys() - DumpOptions.__optional_keys__:
            raise TypeError(f"A dump has no option {min(unknown)!r}.")
        if not (options or self._dialect):
            return dict(msgspec.to_builtins(self))
        return dict(_dump(self, options.get("include"), options.get("exclude"), options))

    def model_dump_json(
        self, *, indent: int | Omit | None = omit, **options: Unpack[DumpOptions]
    ) -> str:
        if isinstance(indent, Omit):
            indent = None if self._dialect else 2
        encoded = msgspec.json.encode(self.model_dump(**options))
        return msgspec.json.format(encoded, indent=-1 if indent is None else indent).decode()

    def to_dict(self, **options: Unpack[DumpOptions]) -> JSONObject:
        """As `model_dump`, with only the fields that the API sent."""
        return self.model_dump(**self._only_sent(options))

    def to_json(self, *, indent: int | None = 2, **options: Unpack[DumpOptions]) -> str:
        return self.model_dump_json(indent=indent, **self._only_sent(options))

    def _only_sent(self, options: DumpOptions) -> DumpOptions:
        return {"exclude_unset": True, **options} if self._dialect else options

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        made = copy.deepcopy(self) if deep else copy.copy(self)
        made.update(update or ())
        return made

    @classmethod
    def model_construct(cls, _fields_set: object = None, **fields: Any) -> Self:
        """A record of these fields, unchecked."""
        made = cls(fields)
        made._dialect = "sdk"
        return made

    @classmethod
    def model_validate(cls, obj: object, **_: object) -> Self:
        """Raises `ValueError` if a known field is missing or has the wrong type."""
        if isinstance(obj, cls):
            return obj
        if hasattr(obj, "model_dump"):
            obj = obj.model_dump(mode="json", exclude_unset=True, by_alias=True)
        if not isinstance(obj, Mapping):
            raise ValueError(f"A {cls.__name__} is made from a dict, not a {type(obj).__name__}.")
        made = cls.model_construct(**copy.deepcopy(dict(obj)))
        _validate(made, cls, cls.__name__)
        return made

    @classmethod
    def model_validate_json(cls, json_data: str | bytes, **_: object) -> Self:
        return cls.model_validate(msgspec.json.decode(json_data))

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> Any:
        """Lets a record be a field of a Pydantic model."""
        from pydantic_core import core_schema

        return core_schema.no_info_wrap_validator_function(
            lambda value, _: cls.model_validate(value), core_schema.dict_schema()
        )

    if not TYPE_CHECKING:  # Pydantic 1's names
        dict, json, copy = model_dump, model_dump_json, model_copy
        construct, parse_obj = model_construct, model_validate


def _dump(value: Any, include: Any, exclude: Any, options: DumpOptions) -> Any:
    if isinstance(value, ModelLike):
        members = value._members(with_unset=not options.get("exclude_unset"))  # noqa: SLF001
        if options.get("exclude_none") or options.get("exclude_defaults"):
            members = {name: each for name, each in members.items() if each is not None}
        value = members
    elif not isinstance(value, dict | list):
        return msgspec.to_builtins(value) if options.get("mode") == "json" else value
    kept = {}
    for key, member in value.items() if isinstance(value, dict) else enumerate(value):
        wanted = True if include is None else _selected(include, key)
        if wanted and (unwanted := _selected(exclude or (), key)) is not True:
            kept[key] = _dump(member, None if wanted is True else wanted, unwanted, options)
    return kept if isinstance(value, dict) else list(kept.values())


def _selected(selection: Selection, key: object) -> Any:
    """True for all of a member, a selection for some of it, or something false for none."""
    if not isinstance(selection, Mapping):
        return key in selection or "__all__" in selection
    inner = selection.get(key, selection.get("__all__"))
    return inner is ... or inner


def _validate(value: Any, hint: Any, place: str) -> None:
    kinds = alternatives(hint)
    if isinstance(value, ModelLike) and any(map(is_record_class, kinds)):
        hints = value._hints  # noqa: SLF001
        if get_origin(tags := hints.get("type")) is Literal and value.get("type") not in get_args(
            tags
        ):
            raise ValueError(f"{place}.type is not one of {get_args(tags)}.")
        for name, inner in hints.items():
            _validate(getattr(value, name), inner, f"{place}.{name}")
    elif not (fitting := [kind for kind in kinds if _fits(value, kind)]):
        raise ValueError(f"{place} is {'missing' if value is None else 'of the wrong type'}.")
    elif get_origin(fitting[0]) is list:
        for index, item in enumerate(value):
            _validate(item, get_args(fitting[0])[0], f"{place}.{index}")


def is_record_class(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, ModelLike)


def _fits(value: Any, kind: Any) -> bool:
    if kind is Any or get_origin(kind) is Literal:  # the API adds values without notice
        return value is not None if kind is Any else isinstance(value, str)
    return isinstance(value, NoneType if kind is None else get_origin(kind) or kind)
