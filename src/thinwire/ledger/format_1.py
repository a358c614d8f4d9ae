"""Reads what format 1 stored, which a replica that has not been upgraded may still be writing.

In both stores a hold named only its key, and counted against that key and the total. In Redis the
amounts were also known by their position, not their name; redis/format_1.lua does the rest there.
"""

from collections.abc import Iterator, Mapping
from typing import Final

import msgspec

from thinwire.ledger.records import TOTAL, Hold

REDIS_PREFIX: Final = "{thinwire}:v1:"
_SPEND_COLUMNS: Final = {
    "1": "requests",
    "2": "input_tokens",
    "3": "output_tokens",
    "4": "cache_creation_input_tokens",
    "5": "cache_read_input_tokens",
    "6": "nanousd",
    "7": "estimated_requests",
}


def decode_hold(stored: bytes) -> Hold:
    fields = msgspec.json.decode(stored, type=dict)
    return msgspec.convert(fields | {"scopes": (fields["key"], TOTAL)}, Hold)


def decode_redis_hold(stored: bytes) -> Hold:
    """Redis put its own time, and a space, before the hold."""
    started_s, hold = stored.split(b" ", 1)
    return msgspec.structs.replace(decode_hold(hold), started_s=float(started_s))


def decode_redis_usage(stored: Mapping[bytes, bytes]) -> Iterator[tuple[str, str, str, int]]:
    """The key, the model, the field of `Spend` and the amount, for each entry of a usage hash."""
    for field, amount in stored.items():
        column, key, model = field.decode().split("\t", 2)
        yield key, model, _SPEND_COLUMNS[column], int(amount)
