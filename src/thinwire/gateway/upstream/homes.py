"""A conversation's home is the upstream that last answered it, and so has its prompt cached."""

import time
from collections import OrderedDict
from typing import Final

_HOME_S: Final = 3600
"""As long as a cache entry can live."""
_MAX_HOMES: Final = 100_000


class Homes:
    """A conversation on the first upstream goes there anyway, so only the others are kept."""

    def __init__(self) -> None:
        self._homes: OrderedDict[bytes, tuple[str, float]] = OrderedDict()

    def find(self, conversation: bytes) -> str | None:
        home, used_s = self._homes.get(conversation, (None, 0))
        return home if time.monotonic() - used_s <= _HOME_S else None

    def answered(self, conversation: bytes, upstream: str, *, is_first: bool) -> None:
        self._homes.pop(conversation, None)
        if not is_first:
            self._homes[conversation] = upstream, time.monotonic()
            if len(self._homes) > _MAX_HOMES:
                self._homes.popitem(last=False)
