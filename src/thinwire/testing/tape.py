"""A recording's file: JSON, laid out to be read and compared line by line."""

import json
from pathlib import Path
from typing import Annotated, Any, Final, Literal

import msgspec

from thinwire.common.files import write_atomically
from thinwire.protocol.api import JSONObject

VERSION: Final = 1
_WIDTH: Final = 120
_HeaderText = Annotated[str, msgspec.Meta(pattern=r"\A[ -~]*\Z")]


class _Part(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    pass


class TapedRequest(_Part):
    method: str
    path: str
    """With its query."""
    headers: dict[str, str] = {}
    body: Any = None


class TapedReply(_Part):
    """It has its body in one of five forms."""

    status: Annotated[int, msgspec.Meta(ge=200, le=599)]
    headers: dict[_HeaderText, _HeaderText] = {}
    json: Any = None
    events: list[JSONObject] | None = None
    lines: list[Any] | None = None
    text: str | None = None
    base64: bytes | None = None
    end: Literal["whole", "broken", "abandoned"] = "whole"
    """The connection may have broken, or the caller may have left."""


class Take(_Part):
    request: TapedRequest
    response: TapedReply | None = None
    """`None` if the caller left before the headers came."""


class _Tape(_Part):
    version: int
    exchanges: list[Take]


def read_tape(path: Path) -> list[Take]:
    """Raises `OSError` or `ValueError`."""
    tape = json.loads(path.read_bytes())
    if isinstance(tape, dict) and tape.get("version", VERSION) != VERSION:
        raise ValueError(f"its version is {tape['version']!r}, and this thinwire reads {VERSION}")
    return msgspec.convert(tape, _Tape).exchanges


def write_tape(path: Path, takes: list[Take]) -> None:
    text = _laid_out(msgspec.to_builtins(_Tape(VERSION, takes)), "")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, f"{text}\n".encode(errors="backslashreplace"))  # a lone surrogate


def _laid_out(value: Any, indent: str) -> str:
    """Whatever fits on a line gets one, and no more."""
    flat, inner = json.dumps(value, ensure_ascii=False), f"{indent}  "
    if len(indent + flat) <= _WIDTH or not (value and isinstance(value, dict | list)):
        return flat
    if isinstance(value, list):
        items = [_laid_out(item, inner) for item in value]
    else:
        items = [f"{_laid_out(key, '')}: {_laid_out(item, inner)}" for key, item in value.items()]
    lines = ",\n".join(inner + item for item in items)
    return f"{flat[0]}\n{lines}\n{indent}{flat[-1]}"
