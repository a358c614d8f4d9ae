"""Where in a file's text a path leads, and how to write a changed value back in its style."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterable
from typing import Any, Final

from thinwire.bulk.reading.json_syntax import DECODER
from thinwire.bulk.reading.passages import Passage

_FILLER: Final = re.compile(r"[\s,:]*")
_SURROGATE: Final = re.compile("[\ud800-\udfff]")


class Locator:
    """Finds paths in one passage. It scans only the objects and arrays that a path enters."""

    def __init__(self, passage: Passage) -> None:
        self._passage, self._text = passage, passage.text
        self._line_starts: list[int] = []
        self._members_at: dict[int, dict[str, tuple[int, int]]] = {}

    def find(self, steps: Iterable[object]) -> tuple[int, int]:
        """The line and column of as much of the path as exists."""
        place = value = self._passage.start or 0
        for step in steps:
            if (member := self._members(value).get(str(step))) is None:
                break
            place, value = member
        if not self._line_starts:
            self._line_starts = [0, *(found.end() for found in re.finditer("\n", self._text))]
        row = bisect_right(self._line_starts, place) - 1
        before = self._text[self._line_starts[row] : place].removeprefix("\ufeff")
        return self._passage.line + row, len(before) + 1

    def _members(self, start: int) -> dict[str, tuple[int, int]]:
        """For the object or array at `start`: the offsets of each member and of its value."""
        if start not in self._members_at:
            members = self._members_at[start] = {}
            at = self._skip(start + 1)
            while self._text[start] in "[{" and self._text[at] not in "]}":
                place, name = at, str(len(members))
                if self._text[start] == "{":
                    name, end = DECODER.raw_decode(self._text, at)
                    at = self._skip(end)
                members[name] = place, at
                at = self._skip(DECODER.raw_decode(self._text, at)[1])
        return self._members_at[start]

    def _skip(self, at: int) -> int:
        found = _FILLER.match(self._text, at)
        return found.end() if found else at


def rewritten(passage: Passage, value: Any) -> str:
    """The passage with another value, in the same indentation, line ends and escapes."""
    before, old = passage.text[: passage.start], passage.text[passage.start :]
    body = old.rstrip()
    indent = found[1] if (found := re.match(r"[\[{]\s*?\n([ \t]*)", body)) else None
    is_tight = indent is None and not re.match(r'[\[{\s]*"[^"]*": ', body)
    is_escaped = body.isascii() and "\\u" in body
    text = json.dumps(
        value, indent=indent, separators=(",", ":") if is_tight else None, ensure_ascii=is_escaped
    )
    text = _SURROGATE.sub(lambda half: f"\\u{ord(half[0]):04x}", text)
    return before + text.replace("\n", "\r\n" if "\r\n" in body else "\n") + old[len(body) :]
