"""Where a request differs from a recorded one.

`[redacted]` in a recording stands for any value or, inside a text, for anything without a space.
A replay may not know a secret that the recording did, so it can't always remove the same.
"""

import json
import re
from collections.abc import Iterator
from itertools import zip_longest
from os.path import commonprefix
from typing import Any, Final, NamedTuple

from thinwire.testing.scrubbing import REDACTED

_ABSENT: Final = object()
_MOST_SHOWN: Final = 5
_CONTEXT: Final = 30
_WIDTH: Final = 100


class Disagreement(NamedTuple):
    place: str
    recorded: Any
    sent: Any

    def texts(self) -> tuple[str, str]:
        """Both sides as JSON, from a little before the first character that differs."""
        old, new = (
            "(nothing)" if value is _ABSENT else json.dumps(value, ensure_ascii=False)
            for value in (self.recorded, self.sent)
        )
        start = _alike(old, new) - _CONTEXT
        return (f"...{old[start:]}", f"...{new[start:]}") if start > 0 else (old, new)

    def size(self) -> int:
        """How many characters lie between what the sides begin with and what they end with."""
        old, new = self.texts()
        ends = _alike(old, new) + _alike(old[::-1], new[::-1])
        return max(len(old), len(new)) - min(ends, len(old), len(new))


def _alike(old: str, new: str) -> int:
    """The length of the beginning that they share."""
    return len(commonprefix([old, new]))  # noqa: RUF071


def differences(recorded: Any, sent: Any, place: str = "") -> Iterator[Disagreement]:
    if isinstance(recorded, dict) and isinstance(sent, dict):
        for key in recorded | sent:
            old, new = recorded.get(key, _ABSENT), sent.get(key, _ABSENT)
            yield from differences(old, new, f"{place}.{key}")
    elif isinstance(recorded, list) and isinstance(sent, list):
        for index, (old, new) in enumerate(zip_longest(recorded, sent, fillvalue=_ABSENT)):
            yield from differences(old, new, f"{place}.{index}")
    elif not _fits(recorded, sent):
        yield Disagreement(place.lstrip("."), recorded, sent)


def _fits(recorded: Any, sent: Any) -> bool:
    if recorded == REDACTED:
        return sent is not _ABSENT
    if not (isinstance(recorded, str) and isinstance(sent, str) and REDACTED in recorded):
        return bool(recorded == sent) and isinstance(recorded, bool) == isinstance(sent, bool)
    first, *between, last = map(re.escape, recorded.split(REDACTED))
    pattern = first + "".join(rf"(?>\S*?{part})" for part in between) + rf"\S*{last}"
    return bool(re.fullmatch(pattern, sent))


def as_diff(found: list[Disagreement]) -> str:
    lines = []
    for each in found[:_MOST_SHOWN]:
        old, new = (text[:_WIDTH] + "..." * (len(text) > _WIDTH) for text in each.texts())
        lines += [f"  at {each.place}", f"    - recorded {old}", f"    + sent     {new}"]
    if len(found) > _MOST_SHOWN:
        lines.append(f"  and at {len(found) - _MOST_SHOWN} more")
    return "\n".join(lines)
