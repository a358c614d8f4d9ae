"""A request as bytes."""

import json
from typing import Final

import msgspec

_encode: Final = msgspec.json.Encoder().encode


def to_json(value: object) -> bytes:
    try:
        return _encode(value)
    except UnicodeEncodeError:  # half a surrogate pair, which only an escape can carry
        return json.dumps(value, default=msgspec.to_builtins).encode()
