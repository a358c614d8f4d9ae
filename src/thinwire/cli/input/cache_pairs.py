"""Reads the pairs of requests that `thinwire cache explain` compares: two files, or a log."""

from collections.abc import Iterator
from typing import NamedTuple

from thinwire.cli.input.entries import Entry
from thinwire.cli.input.passages import InputFile
from thinwire.cli.input.single import read_request
from thinwire.cli.input.text import InputError
from thinwire.contract.bounds import MAX_NESTING, nests_deeper
from thinwire.contract.cache.explain import Explanation, History, explain
from thinwire.contract.cache.prompt import Prompt, read_prompt


class CachePair(NamedTuple):
    """Where two requests are, and how much the later one reads of what the earlier one cached."""

    earlier: str
    later: str
    found: Explanation


def pair_of_files(first: str, second: str) -> CachePair:
    a, b = read_request(first), read_request(second)
    return CachePair(a.name, b.name, explain(_prompt(a), _prompt(b)))


def pairs_in_log(file: InputFile) -> Iterator[CachePair]:
    """Each request with the earlier one whose cached prefix it should have read."""
    history, count = History(), 0
    for entry in file:
        if entry.endpoint != "count_tokens":
            count += 1
            if found := history.add(entry.place, _prompt(entry)):
                yield CachePair(found[0], entry.place, found[1])
    if count < 2:
        raise InputError(file.name, "give a log of two or more requests, or a second file")


def _prompt(entry: Entry) -> Prompt:
    request = entry.request
    is_request = isinstance(request, dict) and isinstance(request.get("messages"), list)
    if not is_request or nests_deeper(request, MAX_NESTING):
        raise InputError(entry.name, "this is not a request; run `thinwire check`", entry.line)
    return read_prompt(request)
