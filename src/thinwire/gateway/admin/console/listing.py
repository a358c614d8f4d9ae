"""Searches, sorts and pages a table, as the query's `q`, `sort` and `at` say."""

from collections.abc import Iterable, Mapping
from operator import attrgetter
from typing import Any, Final, NamedTuple

ROWS: Final = 50


class Listing(NamedTuple):
    rows: list[Any]
    first: int
    matches: int
    sort: str
    """A field's name, after a `-` if the greatest comes first."""

    @property
    def last(self) -> int:
        return self.first + len(self.rows)


def listing(rows: Iterable[Any], query: Mapping[str, str], *, search: str, sorts: str) -> Listing:
    """`search` and `sorts` name fields, with spaces between. The first sort is the usual one."""
    found, orders = list(rows), sorts.split()
    if wanted := query.get("q", "").casefold().split():
        texts = attrgetter(*search.split(), search.split()[0])  # two or more give a tuple
        lines = ((row, " ".join(texts(row)).casefold()) for row in found)
        found = [row for row, line in lines if all(word in line for word in wanted)]
    sort = query.get("sort", "")
    sort = sort if sort.removeprefix("-") in (each.lstrip("-") for each in orders) else orders[0]
    found.sort(key=attrgetter(search.split()[0]))
    found.sort(key=attrgetter(sort.lstrip("-")), reverse=sort.startswith("-"))
    at = query.get("at", "")
    first = int(at) if at.isdecimal() and len(at) < 9 and int(at) < len(found) else 0
    return Listing(found[first : first + ROWS], first, len(found), sort)
