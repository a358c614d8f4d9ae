"""The base of every response type: the API's own JSON object, read through attributes.

A record *is* the dict that was decoded. So nothing the API sent can be lost, a block can go
straight back into a request, and a field costs nothing until someone reads it. Annotations on a
subclass say which fields are known: a known field that is absent reads as `None`, and an unknown
one that is present reads like any other.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self

import msgspec

from thinwire.protocol.api import JSONObject

if TYPE_CHECKING:
    from thinwire.protocol.headers import ResponseInfo


class Record(JSONObject):
    """A JSON object from the API. `record.name` and `record["name"]` both work."""

    __slots__ = ()

    def __init_subclass__(cls) -> None:
        for name in cls.__annotations__:
            if not hasattr(cls, name):
                setattr(cls, name, field(_wrap, name))

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"{type(self).__name__} has no field {name!r}")
        self[name] = value = _wrap(self[name])
        return value

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in self.items())
        return f"{type(self).__name__}({fields})"

    def to_dict(self) -> JSONObject:
        """A deep copy in plain dicts and lists, with unknown fields included."""
        plain: JSONObject = msgspec.to_builtins(self)
        return plain

    def to_json(self, *, indent: int | None = 2) -> str:
        encoded = msgspec.json.encode(self)
        return msgspec.json.format(encoded, indent=-1 if indent is None else indent).decode()

    # The names that code written for the official SDK's Pydantic models calls.
    model_dump = to_dict
    model_dump_json = to_json


class WholeBody(Record):
    """A record that is the whole body of a response, and so knows its headers."""

    __slots__ = ("response",)
    response: "ResponseInfo"

    # Ours, not the API's, so they are kept out of the dict.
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
        return self.response.request_id


def field(convert: Callable[[Any], Any], name: str) -> Any:
    """A property that gives `convert(record[name])`, which must accept its own results."""

    def read(record: Record) -> Any:
        value = record.get(name)
        if type(value) is dict or type(value) is list:
            record[name] = value = convert(value)
        return value

    def write(record: Record, value: Any) -> None:
        record[name] = value

    return property(read, write)


def each(convert: Callable[[JSONObject], Any]) -> Callable[[list[Any]], list[Any]]:
    """A converter that turns a list's plain objects into records, in place."""

    def convert_items(items: list[Any]) -> list[Any]:
        for index, item in enumerate(items):
            if type(item) is dict:
                items[index] = convert(item)
        return items

    return convert_items


def verbatim(value: Any) -> Any:
    """The converter for the user's own data, such as a tool's input."""
    return value


_wrap_items = each(Record)


def _wrap(value: Any) -> Any:
    if type(value) is dict:
        return Record(value)
    return _wrap_items(value) if type(value) is list else value
