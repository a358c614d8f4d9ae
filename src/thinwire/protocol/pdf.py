"""Counts a PDF's pages roughly, since each page is paid for however few bytes it takes."""

import binascii
import re
import zlib
from typing import Final

_PAGE: Final = re.compile(rb"/Type\s*/Page\b")
_COUNT: Final = re.compile(rb"/Count\s+(\d{1,9})")
_ESCAPED_LETTER: Final = re.compile(rb"#([4-7][0-9A-Fa-f])")
_OBJECT_STREAM: Final = re.compile(rb"/ObjStm.{0,1000}?stream\r?\n", re.DOTALL)
_MOST_INFLATED_BYTES: Final = 16 * 1024 * 1024


def most_pages(pdf: bytes) -> int | None:
    """At least as many as it says that it has. `None` if it hides them where we can't read."""
    counts = page_counts(pdf)
    return max(counts) if counts else None


def most_pages_in_base64(data: str) -> int | None:
    try:
        return most_pages(binascii.a2b_base64(data))
    except ValueError:
        return 0  # the API will refuse it


def page_counts(pdf: bytes, room: int = _MOST_INFLATED_BYTES) -> tuple[int, int] | None:
    """How many pages it holds, and the most that it says it has. If they agree, they are right."""
    parts, room = [pdf], min(room, _MOST_INFLATED_BYTES)
    starts = [found.end() for found in _OBJECT_STREAM.finditer(pdf)]
    for start, end in zip(starts, [*starts[1:], None], strict=False):  # compressed objects
        inflater = zlib.decompressobj()
        try:
            parts.append(inflater.decompress(pdf[start:end], room))
        except zlib.error:
            return None
        if (room := room - len(parts[-1])) <= 0 or not inflater.eof:
            return None
    escapes_left = 100 + len(pdf) // 20  # each costs a call, and compressed ones are nearly free
    for position, part in enumerate(parts):
        parts[position], count = _ESCAPED_LETTER.subn(_unescaped, part, escapes_left)
        if not (escapes_left := escapes_left - count):
            return None
    counts = [int(count) for part in parts for count in _COUNT.findall(part)]
    return sum(len(_PAGE.findall(part)) for part in parts), max(counts, default=0)


def _unescaped(found: re.Match[bytes]) -> bytes:
    return bytes.fromhex(found[1].decode())
