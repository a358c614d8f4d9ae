"""The one reader of request files.

    read_request(name)   the only request in a file
    read_json(name)      the only JSON value in a file, as it is
    read_text(name)      a text file, such as a prompt
    InputFile(name)      any number of requests, streamed: `with InputFile(name) as file`

A name of `-` is stdin. The content, never the name, says whether a file is JSON or JSON Lines. A
file is cut into *passages*, which joined give back its exact text, so that a command can rewrite
some and leave the rest alone. A passage holds *entries*: requests, taken out of the audit line,
batch or list that they came in.

The standard library parses, since it keeps a lone surrogate for the checker to report.
"""

import io
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any, Final, NoReturn, Self, cast

from thinwire.cli._output import remark
from thinwire.common.errors import AnthropicError
from thinwire.protocol.api import MAX_BATCH_BODY_BYTES, split_betas

STDIN: Final = "-"
REDACTED: Final = "[redacted]"
MAX_DOCUMENT_CHARS: Final = MAX_BATCH_BODY_BYTES
"""The most that is held at once: one line of JSON Lines, or all of any other file."""

_LOOK_AHEAD_LINES: Final = 20
_BLANK: Final = re.compile(r"[ \t\r\n\ufeff]*")
_UNDECODED_BYTE: Final = re.compile("[\udc80-\udcff]")
_REMEDIES: Final = (
    (r"\s*\Z", "it ends too soon; was it cut short?"),
    (r"//|/\*|#", "remove the comment"),
    (r"[]}]|,\s*[]}]", "look for a comma too many, or a value that is missing"),
    (r"['\u2018\u2019\u201c\u201d]", "use straight double quotes"),
    (r"True|False|None", "write true, false and null, not Python's words"),
    (r"[\r\n\t]", r"close the string, or write a line break in it as \n and a tab as \t"),
    (r"\\", "write a backslash as two"),
    (r"\xa0", "replace the no-break space with a plain one"),
    (r"```", "remove the Markdown fence"),
)


class InputError(AnthropicError):
    """A file, or one line of it, can't be read."""

    def __init__(self, name: str, problem: str, line: int | None = None) -> None:
        super().__init__(f"{name}:{line}: {problem}" if line else f"{name}: {problem}")
        self.name, self.problem, self.line = name, problem, line


@dataclass(frozen=True, slots=True)
class Entry:
    """One request, with what its wrapping said about it."""

    request: Any
    """Any JSON value: judging it is the checker's job."""
    name: str
    line: int
    within: tuple[str | int, ...] = ()
    """The path to `request` from the top of its passage."""
    endpoint: str | None = None
    api_version: str | None = None
    betas: tuple[str, ...] | None = None
    custom_id: str | None = None
    captured: bool = False
    """It is from the gateway's audit log, so a string in it may be or contain `REDACTED`."""

    @property
    def place(self) -> str:
        return f"{self.name}:{self.line}"


@dataclass(frozen=True, slots=True)
class Passage:
    """A stretch of a file that holds one JSON value, or nothing, or an error."""

    text: str
    line: int
    """The line on which `text` begins."""
    start: int | None = None
    """Where in `text` the value begins, if there is one."""
    value: Any = None
    entries: tuple[Entry, ...] = ()
    error: InputError | None = None


class InputFile:
    """An open file. Iterating it gives its entries; a bad line is reported on stderr and passed."""

    def __init__(self, name: str | os.PathLike[str]) -> None:
        self.is_stdin = os.fspath(name) == STDIN
        self.name = "<stdin>" if self.is_stdin else os.fspath(name)
        self.is_lines = False
        self.skipped = 0
        """Audit lines so far that hold no request."""
        self.unreadable = 0
        """Bad lines so far."""
        with self._reading():
            source: Any = sys.stdin.buffer if self.is_stdin else io.FileIO(name)
            self._bytes = source if hasattr(source, "peek") else io.BufferedReader(source)
            head = self._bytes.peek(4)[:4]
        # Name the byte order, so that the BOM stays in the text and survives a rewrite.
        codec = json.detect_encoding(head).removesuffix("-sig")
        if codec in ("utf-16", "utf-32"):
            codec += "-le" if head[0] == 0xFF else "-be"
        errors = "surrogateescape" if codec == "utf-8" else "surrogatepass"
        self._text = io.TextIOWrapper(self._bytes, codec, errors, newline="")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.is_stdin:
            self._text.detach()
        else:
            self._text.close()

    def __iter__(self) -> Iterator[Entry]:
        for passage in self.passages():
            if passage.error:
                remark(f"error: {passage.error}")
            yield from passage.entries

    @property
    def position_bytes(self) -> int:
        return cast(int, self._bytes.tell()) if self._bytes.seekable() else 0

    def encode(self, text: str) -> bytes:
        """The bytes that stand for `text` in this file."""
        return text.encode(self._text.encoding, self._text.errors or "strict")

    def passages(self) -> Iterator[Passage]:
        lines = self._lines()
        head, self.is_lines = _look_ahead(lines)
        if self.is_lines:
            for number, text in enumerate(chain(head, lines), 1):
                yield from self._parse(text, number)
        else:
            yield from self._parse(self._join(chain(head, lines)), 1)

    def text(self) -> str:
        text = self._join(self._lines())
        if error := self._encoding_error(text, 1):
            raise error
        return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except IsADirectoryError:
            raise InputError(self.name, "this is a folder; name the files in it") from None
        except OSError as error:
            raise InputError(self.name, f"can't be read: {error.strerror}") from None
        except UnicodeError:
            problem = f"damaged {self._text.encoding.upper()} text; save the file as UTF-8"
            raise InputError(self.name, problem) from None

    def _lines(self) -> Iterator[str]:
        with self._reading():
            while line := self._text.readline(MAX_DOCUMENT_CHARS + 1):
                self._refuse_past_limit(len(line))
                yield line

    def _join(self, lines: Iterable[str]) -> str:
        whole = io.StringIO(newline="")
        for line in lines:
            whole.write(line)
            self._refuse_past_limit(whole.tell())
        return whole.getvalue()

    def _refuse_past_limit(self, chars: int) -> None:
        if chars > MAX_DOCUMENT_CHARS:
            limit = f"over {MAX_DOCUMENT_CHARS:,} characters in one piece"
            raise InputError(self.name, f"{limit}; save it as JSON Lines, one request a line")

    def _encoding_error(self, text: str, line: int) -> InputError | None:
        if self._text.encoding != "utf-8" or text.isascii():
            return None
        if not (found := _UNDECODED_BYTE.search(text)):
            return None
        problem = f"byte 0x{ord(found[0]) & 0xFF:02x} is not UTF-8; save the file as UTF-8 text"
        return InputError(self.name, problem, line + text.count("\n", 0, found.start()))

    def _parse(self, text: str, line: int) -> Iterator[Passage]:
        """The values in `text`: usually one, but `jq` prints them one after another."""
        error = self._encoding_error(text, line)
        first_line, done = line, 0
        while not error and (start := _skip_blank(text, done)) < len(text):
            value_line = line + text.count("\n", done, start)
            try:
                value, end = DECODER.raw_decode(text, start)
                entries = tuple(_unwrap(Entry(value, self.name, value_line)))
            except json.JSONDecodeError as fault:
                at = first_line if self.is_lines else fault.lineno
                error = InputError(self.name, _explain(fault), at)
            except RecursionError:
                error = InputError(self.name, "the JSON is nested too deeply", value_line)
            except ValueError as fault:
                error = InputError(self.name, str(fault).partition(": value has")[0], value_line)
            else:
                end = _skip_blank(text, end)
                self.skipped += not entries
                yield Passage(text[done:end], line, start - done, value, entries)
                line, done = line + text.count("\n", done, end), end
        self.unreadable += bool(error)
        if done < len(text):
            yield Passage(text[done:], line, error=error)


def read_text(name: str | os.PathLike[str]) -> str:
    with InputFile(name) as file:
        return file.text()


def read_json(name: str | os.PathLike[str]) -> Any:
    with InputFile(name) as file:
        values = (p.value for p in _without_errors(file) if p.start is not None)
        return _only(values, file, "JSON value")


def read_request(name: str | os.PathLike[str]) -> Entry:
    """The only entry in a file. Its `request` is a JSON object."""
    with InputFile(name) as file:
        entry: Entry = _only((e for p in _without_errors(file) for e in p.entries), file, "request")
    if not isinstance(entry.request, dict):
        raise InputError(entry.name, "a request is a JSON object, in { and }", entry.line)
    return entry


def _without_errors(file: InputFile) -> Iterator[Passage]:
    for passage in file.passages():
        if passage.error:
            raise passage.error
        yield passage


def _only(items: Iterable[Any], file: InputFile, noun: str) -> Any:
    found = [item for _, item in zip(range(2), items, strict=False)]
    if len(found) != 1:
        count = "more than one" if found else "no"
        raise InputError(file.name, f"holds {count} {noun}; give a file with exactly one")
    return found[0]


def _refuse_constant(word: str) -> NoReturn:
    raise ValueError(f"not valid JSON: {word} is not a number in JSON; write null or a string")


DECODER: Final = json.JSONDecoder(parse_constant=_refuse_constant)


def _skip_blank(text: str, start: int) -> int:
    return cast(re.Match[str], _BLANK.match(text, start)).end()


def _explain(fault: json.JSONDecodeError) -> str:
    remedies = (remedy for at, remedy in _REMEDIES if re.compile(at).match(fault.doc, fault.pos))
    what = fault.msg.removesuffix(" at").removesuffix(" starting")
    remedy = next(remedies, "check the quotes, commas and brackets just before it")
    return f"not valid JSON at column {fault.colno} ({what[0].lower()}{what[1:]}): {remedy}"


def _is_whole_object(line: str) -> bool:
    try:
        return line.startswith("{") and bool(DECODER.raw_decode(line)[1] == len(line.rstrip()))
    except (ValueError, RecursionError):
        return False


def _look_ahead(lines: Iterator[str]) -> tuple[list[str], bool]:
    """The first lines, and whether the file is JSON Lines even though those may be damaged.

    In one JSON document, a line that is a whole object is followed by a comma or a bracket.
    """
    head: list[str] = []
    filled: list[str] = []
    for line in lines:
        head.append(line)
        if (start := _skip_blank(line, 0)) < len(line):
            if not filled and _is_whole_object(line[start:]):
                return head, True
            filled.append(line)
        if len(filled) == _LOOK_AHEAD_LINES:
            break
    else:
        filled.append("{")
    return head, any(_is_whole_object(a) and b.startswith("{") for a, b in pairwise(filled))


def _unwrap(entry: Entry) -> Iterator[Entry]:
    def inside(*path: str | int, value: Any, **facts: Any) -> Entry:
        return replace(entry, request=value, within=(*entry.within, *path), **facts)

    match entry.request:
        case {"audit_version": 1, "request": dict(request)} as audit:
            version, betas = audit.get("api_version"), audit.get("betas")
            betas = ",".join(map(str, betas)) if isinstance(betas, list) else betas
            yield inside(
                "request",
                value=request,
                endpoint="count_tokens" if audit.get("endpoint") == "count_tokens" else "messages",
                api_version=version if isinstance(version, str) else None,
                betas=split_betas(betas) if isinstance(betas, str) else None,
                captured=True,
            )
        case {"audit_version": 1}:
            pass
        case {"audit_version": _}:
            raise ValueError("this audit line has a version that we can't read; upgrade thinwire")
        case {"custom_id": custom_id, "params": params}:
            yield inside("params", value=params, custom_id=str(custom_id))
        case {"requests": [{"params": _}, *_] as requests}:
            yield from _unwrap(inside("requests", value=requests))
        case [{"messages": _} | {"prompt": _} | {"params": _} | {"audit_version": _}, *_] as items:
            for index, item in enumerate(items):
                yield from _unwrap(inside(index, value=item))
        case _:
            yield entry


def parse_request(text: str) -> dict[str, Any] | None:
    """The request that `text` is, if it is one and not a prompt."""
    with suppress(ValueError, RecursionError):
        match DECODER.decode(text):
            case {"messages": _} as request:
                return cast(dict[str, Any], request)
    return None
