"""Lets a report go through thousands of rows without holding up the streams beside it."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from itertools import islice
from typing import Final, TypeVar

T = TypeVar("T")

AT_ONCE: Final = 500


async def in_turns(items: Iterable[T], at_once: int = AT_ONCE) -> AsyncIterator[list[T]]:
    """Gives them in parts, and lets other tasks run in between."""
    rest = iter(items)
    while part := list(islice(rest, at_once)):
        yield part
        await asyncio.sleep(0)
