"""The base of every response type: the API's own JSON object, read through attributes.

A record *is* the dict that was decoded. So nothing the API sent can be lost, a block can go
straight back into a request, and a field costs nothing until someone reads it.

A subclass's annotations say which fields are known, and which class a nested object becomes when it
is first read. A known field that is absent reads as `None`. An unknown one that is present reads
like any other, but only at run time: to a type checker it is a misspelling, so write `record["x"]`.
"""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Any, Self, TypeVar, get_args, get_origin

from thinwire.protocol.api import JSONObject
from thinwire.protocol.modelling import (
    Dialect,
    ModelLike,
    Timestamp,
    alternatives,
    is_record_class,
    key_of,
)

if TYPE_CHECKING:
    from thinwire.protocol.headers import ResponseInfo

T = TypeVar("T")
_Convert = Callable[[Any], Any]


class Record(ModelLike):
    """A JSON object from the API. `record.name` and `record["name"]` both work."""

    def __init_subclass__(cls) -> None:
        # An annotation with a value is an attribute of ours, which is kept out of the dict.
        own = vars(cls)
        hints = {
            name: hint
            for name, hint in cls.__annotations__.items()
            if name not in own or isinstance(own[name], property)
        }
        for name in hints.keys() - own.keys():
            setattr(cls, name, field(name, hints[name]))
        cls._hints = hints or cls._hints

    if not TYPE_CHECKING:

        @property
        def __dict__(self):
            """Programs log `vars(usage)`."""
            return self._members(with_unset=True) if self._dialect else super().__dict__

        def __getattr__(self, name):
            if name not in self:
                raise AttributeError(f"{type(self).__name__} has no field {name!r}")
            self[name] = value = _of_unknown_field(self[name])
            return value

        def __setattr__(self, name, value):
            if self._dialect and not hasattr(type(self), name):
                self[name] = value
            else:
                object.__setattr__(self, name, value)


class WholeBody(Record):
    """A record that is the whole body of a response, and so knows its headers."""

    __slots__ = ("response",)
    response: "ResponseInfo"

    findings: Sequence[Any] = ()
    """What the client's checker found in the request, as it was sent."""
    changes: Sequence[Any] = ()
    """What the client repaired in the request."""

    @classmethod
    def of(cls, body: JSONObject, response: "ResponseInfo") -> Self:
        reply = cls(body)
        reply.response = response
        return reply

    @property
    def _request_id(self) -> str | None:
        return self.response.request_id if hasattr(self, "response") else None

    @property
    def _workspace_id(self) -> str | None:
        return self.response.workspace_id if hasattr(self, "response") else None


def in_dialect(value: T, dialect: Dialect | None) -> T:
    """Have a record, or each of a list of them, read as the official SDK's model would."""
    if dialect:
        for each in value if isinstance(value, list) else (value,):
            if isinstance(each, Record):
                object.__setattr__(each, "_dialect", dialect)
    return value


def field(name: str, hint: Any, finish: Callable[[Any, Any], Any] | None = None) -> Any:
    """The property for a known field. It gives `finish(record, value)`, if there is one."""
    key, convert = key_of(name), None

    def read(record: Record) -> Any:
        nonlocal convert
        value = record.get(key)
        if type(value) is dict or type(value) is list:
            convert = convert or converter(hint)
            record[key] = value = convert(value)
        if dialect := record._dialect:  # noqa: SLF001
            value = _as_time(value, hint) if type(value) is str else in_dialect(value, dialect)
        return value if finish is None else finish(record, value)

    def write(record: Record, value: Any) -> None:
        record[key] = value

    return property(read, write)


def _as_time(text: str, hint: Any) -> Any:
    is_time = hint is Timestamp or Timestamp in getattr(hint, "__args__", ())
    try:
        return datetime.fromisoformat(text) if is_time else text
    except ValueError:
        return text


@cache
def converter(hint: Any) -> _Convert:
    """Turns a plain object into the record that `hint` names for it, and a list's in place.

    In a union the object's `type` chooses. One that is new to us becomes the members' common base.
    """
    kinds = alternatives(hint)
    items = next((converter(get_args(k)[0]) for k in kinds if get_origin(k) is list), None)
    classes = list(filter(is_record_class, kinds))
    by_type = {tag: cls for cls in classes for tag in get_args(cls._hints.get("type"))}
    bases = (b for cls in classes for b in cls.__mro__ if all(issubclass(c, b) for c in classes))
    base = next(bases, None)

    def convert(value: Any) -> Any:
        if type(value) is dict:
            tag = value.get("type")
            cls = by_type.get(tag, base) if type(tag) is str else base
            return value if cls is None else cls(value)
        if items is not None and type(value) is list:
            value[:] = map(items, value)
        return value

    return convert


_of_unknown_field = converter(Record | list[Record])
