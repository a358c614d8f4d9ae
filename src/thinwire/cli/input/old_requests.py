"""Reads what `thinwire migrate request` converts: requests in JSON, or a prompt in a .txt file."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from thinwire.bulk.reading.passages import InputFile
from thinwire.bulk.reading.text import InputError, read_text


class OldRequest(NamedTuple):
    place: str
    value: Any
    is_one_of_many: bool


def read_old_requests(name: str) -> Iterator[OldRequest | InputError]:
    """A bad line is yielded as an error, so that the lines after it are still converted."""
    if name.lower().endswith(".txt"):
        if not (prompt := read_text(name)).strip():
            raise InputError(name, "the file is empty")
        yield OldRequest(name, prompt, False)
        return
    with InputFile(name) as file:
        is_empty = True
        for passage in file.passages():
            is_empty &= not (passage.error or passage.entries)
            if passage.error:
                yield passage.error
            for entry in passage.entries:
                is_one_of_many = file.is_lines or len(passage.entries) > 1
                yield OldRequest(entry.place, entry.request, is_one_of_many)
    if is_empty:
        raise InputError(file.name, "holds no request")
