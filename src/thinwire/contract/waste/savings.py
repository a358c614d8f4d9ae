"""Adds waste up into the rows of the report."""

from collections import defaultdict
from collections.abc import Iterable

import msgspec

from thinwire.contract.waste.causes import wording_for
from thinwire.models.prices import NANOUSD

Total = tuple[str, str, str, int, int]
"""A key, a cause, a place, the requests and the nanodollars."""


class Saving(msgspec.Struct, frozen=True):
    """What one key would have saved without one fault."""

    key: str
    cause: str
    place: str
    requests: int
    usd: float
    help: str

    @property
    def problem(self) -> str:
        return wording_for(self.cause, self.place).problem


def row_of(key: str, cause: str, place: str) -> tuple[str, str, str]:
    """Places that differ only in the index of a tool or a message share a row.

    So do all of a key's pauses, since their remedy makes all of its writes dearer.
    """
    if cause == "cache-expired":
        return key, cause, ""
    section = place.partition(".")[0]
    return key, cause, section if section in ("tools", "messages") else place


def savings_of(totals: Iterable[Total]) -> list[Saving]:
    """The dearest first. A remedy that would have cost more than it saved has no row."""
    rows = defaultdict[tuple[str, str, str], list[Total]](list)
    for total in totals:
        rows[row_of(*total[:3])].append(total)
    savings = []
    for (key, cause, section), parts in rows.items():
        places = {place for _, _, place, requests, _ in parts if requests}
        if places and (nanousd := sum(part[4] for part in parts)) > 0:
            place = places.pop() if len(places) == 1 else f"{section}.*".lstrip(".")
            requests, help = sum(part[3] for part in parts), wording_for(cause, place).help
            savings.append(Saving(key, cause, place, requests, nanousd / NANOUSD, help))
    return sorted(savings, key=lambda row: (-row.usd, row.key, row.cause, row.place))
