"""What holds, routing and savings have worked out from a known prefix. It is kept with that."""

from typing import Final

import msgspec

from thinwire.contract.abridging.cutting import known_of
from thinwire.contract.waste.rows import NO_ROWS, Rows


class Notes(msgspec.Struct, frozen=True):
    digest: bytes = b""
    """For `prefixes.py`."""
    rows: Rows = NO_ROWS
    """For the fingerprint."""
    opening: bytes = b""
    """For `choice.py`."""


_NONE: Final = Notes()


def notes_on(items: object) -> tuple[int, Notes]:
    """How many of a request's tools or messages are known, and the notes on those."""
    known = known_of(items)
    return known.count, known.notes or _NONE
