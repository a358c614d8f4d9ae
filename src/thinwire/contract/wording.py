"""How findings name things. They reach logs and headers, so only identifiers are ever quoted."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Final

from thinwire.contract.edits import Path

_IDENTIFIER: Final = re.compile(r"(?!.*\bsk-)[\w$@.:/\[\]+|#-]{1,128}", re.ASCII)


def shown(name: object) -> str:
    """An id or a name as it is, or `?` for what could be prose, a key or a control character."""
    return _shown(name) if isinstance(name, str) and len(name) <= 128 else "?"


@lru_cache(maxsize=256)
def _shown(name: str) -> str:
    return str(name) if _IDENTIFIER.fullmatch(name) else "?"


def dotted(path: Path) -> str:
    return ".".join([str(step) if isinstance(step, int) else shown(step) for step in path])


def listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def near_miss(name: object, known: Iterable[str]) -> str | None:
    """The known name that `name` is probably a misspelling of."""
    return _closest(shown(name).lower(), tuple(known))


@lru_cache(maxsize=256)  # a service with a field that is new to us sends it in every request
def _closest(name: str, known: tuple[str, ...]) -> str | None:
    from difflib import get_close_matches

    matches = get_close_matches(name, known, n=1, cutoff=0.75)
    return matches[0] if matches else None
