"""Cuts a JSON or JSON Lines file into passages, as it is read.

The content, never the name, says which of the two a file is. The passages, joined, give back the
file's exact text, so that a command can rewrite some and leave the rest alone.
"""

import json
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, Final, cast

from thinwire.bulk.reading.entries import Entry, unwrap
from thinwire.bulk.reading.json_syntax import DECODER, explain_syntax_error
from thinwire.bulk.reading.text import InputError, TextFile

_LOOK_AHEAD_LINES: Final = 20
_BLANK: Final = re.compile(r"[ \t\r\n\ufeff]*")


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


class InputFile(TextFile):
    """A file of requests."""

    def __init__(self, name: str | os.PathLike[str]) -> None:
        super().__init__(name)
        self.is_lines = False
        """Whether it is JSON Lines. That is known once the first passage has been read."""
        self.skipped = 0
        """Audit lines so far that hold no request."""
        self.unreadable = 0
        """Bad lines so far."""

    def entries(self, on_bad_line: Callable[[InputError], object]) -> Iterator[Entry]:
        for passage in self.passages():
            if passage.error:
                on_bad_line(passage.error)
            yield from passage.entries

    def sound_passages(self) -> Iterator[Passage]:
        """Raises the first error that it comes to."""
        for passage in self.passages():
            if passage.error:
                raise passage.error
            yield passage

    def passages(self) -> Iterator[Passage]:
        lines = self.lines()
        head, self.is_lines = _look_ahead(lines)
        if self.is_lines:
            for number, text in enumerate(chain(head, lines), 1):
                yield from self._parse(text, number)
        else:
            yield from self._parse(self.join(chain(head, lines)), 1)

    def _parse(self, text: str, line: int) -> Iterator[Passage]:
        """The values in `text`: usually one, but `jq` prints them one after another."""
        error = self.encoding_error(text, line)
        first_line, done = line, 0
        while not error and (start := _skip_blank(text, done)) < len(text):
            value_line = line + text.count("\n", done, start)
            try:
                value, end = DECODER.raw_decode(text, start)
                entries = tuple(unwrap(Entry(value, self.name, value_line)))
            except json.JSONDecodeError as fault:
                at = first_line if self.is_lines else fault.lineno
                error = InputError(self.name, explain_syntax_error(fault), at)
            except RecursionError:
                error = InputError(self.name, "the JSON is nested too deeply", value_line)
            except ValueError as fault:
                # Python's error for a very long integer ends in advice meant for programmers.
                error = InputError(self.name, str(fault).partition(": value has")[0], value_line)
            else:
                end = _skip_blank(text, end)
                self.skipped += not entries
                yield Passage(text[done:end], line, start - done, value, entries)
                line, done = line + text.count("\n", done, end), end
        self.unreadable += bool(error)
        if done < len(text):
            yield Passage(text[done:], line, error=error)


def _skip_blank(text: str, start: int) -> int:
    return cast(re.Match[str], _BLANK.match(text, start)).end()


def _is_whole_object(line: str) -> bool:
    try:
        return line.startswith("{") and bool(DECODER.raw_decode(line)[1] == len(line.rstrip()))
    except (ValueError, RecursionError):
        return False


def _look_ahead(lines: Iterator[str]) -> tuple[list[str], bool]:
    """The lines that it had to read to tell whether the file is JSON Lines, and the answer.

    The file is JSON Lines if its first line is a whole object. That line may be damaged, so it is
    also enough that a later whole object is followed by another object or by the end of the file.
    Inside one JSON document, a comma or a closing bracket would follow.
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
        filled.append("{")  # the end of the file counts as another object
    return head, any(_is_whole_object(a) and b.startswith("{") for a, b in pairwise(filled))
