"""Changes some members of a JSON object, and keeps every byte of the others.

msgspec finds where each value ends, without decoding it. What lies between the values is only a
name, a colon, a comma and white space.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from json import loads
from typing import Any, Final

import msgspec

from thinwire.protocol.encoding import to_json

_decode: Final = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_decode_array: Final = msgspec.json.Decoder(list[msgspec.Raw]).decode
_NAME: Final = re.compile(rb'\s*"(?:[^"\\]|\\.)*+"\s*:\s*')
_END: Final = re.compile(rb"(\s*)([,}])")

_Padding = tuple[bytes, bytes]
"""What comes before a value, and what follows it up to the comma."""


class Envelope:
    def __init__(self, body: bytes) -> None:
        """Raises `ValueError` unless `body` is a JSON object."""
        try:
            self.members: dict[str, msgspec.Raw] = _decode(body)
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
        self.body = body

    def get(self, name: str) -> Any:
        raw = self.members.get(name)
        return None if raw is None else msgspec.json.decode(raw)

    def changed(self, values: Mapping[str, object], without: Collection[str] = ()) -> bytes:
        """A new member goes last. A value that is a `msgspec.Raw` is taken as it is."""
        if not values and self.members.keys().isdisjoint(without):
            return self.body
        head, paddings, tail = self._layout() or (b"{", {}, b"}")
        parts: list[bytes | msgspec.Raw] = []
        for name, value in {**self.members, **values}.items():
            if name not in without:
                before, after = paddings.get(name) or (to_json(name) + b":", b"")
                parts += (
                    b",",
                    before,
                    value if type(value) is msgspec.Raw else to_json(value),
                    after,
                )
        return b"".join([head, *parts[1:], tail])

    def _layout(self) -> tuple[bytes, dict[str, _Padding], bytes] | None:
        """`None` if a name is repeated. Then only its last value is kept, as in the API."""
        body, paddings, end = self.body, {}, None
        at = start = body.index(b"{") + 1
        for name, raw in self.members.items():
            before = _NAME.match(body, at)
            if not (before and body.startswith(raw, before.end())):
                return None
            if not (end := _END.match(body, before.end() + len(raw))):
                return None
            paddings[name], at = (before[0], end[1]), end.end()
        return (body[:start], paddings, body[at - 1 :]) if end and end[2] == b"}" else None


def edited(json: bytes, path: Sequence[str], edit: Callable[[Envelope], bytes], sign: str) -> bytes:
    """With each object at `path` edited, where `*` is every item of an array.

    Only what has a member named `sign` somewhere in it is looked into.
    """
    opening = b"[" if path and path[0] == "*" else b"{"
    if f'"{sign}"'.encode() not in json or not json.lstrip().startswith(opening):
        return json
    if opening == b"[":
        items = list(map(bytes, _decode_array(json)))
        new_items = [edited(item, path[1:], edit, sign) for item in items]
        return json if new_items == items else b"[%b]" % b",".join(new_items)
    envelope = Envelope(json)
    if not path:
        return edit(envelope)
    old = bytes(envelope.members.get(path[0], b""))
    new = edited(old, path[1:], edit, sign)
    return json if new == old else envelope.changed({path[0]: msgspec.Raw(new)})


def with_model(body: bytes, model: str) -> bytes:
    return with_member(body, "model", model)


def with_member(body: bytes, name: str, value: object) -> bytes:
    """`body` is a request that the checker could read."""
    try:
        return Envelope(body).changed({name: value})
    except ValueError:  # half a surrogate pair, which only the standard parser takes
        return to_json(loads(body) | {name: value})
