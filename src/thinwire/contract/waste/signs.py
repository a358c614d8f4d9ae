"""A *sign* is evidence that some request of a key and model has read the cache.

Signs must be shared between workers, since a conversation's first turn may come to one and its
second to another.
"""

from collections import OrderedDict
from typing import Final

from thinwire.contract.waste.sighting import Sighting

Sign = tuple[str, str, str]
"""A key, a model, and the place of a last marker whose entry was read, or else `CONVERSES`."""

CONVERSES: Final = "(later turns)"
SIGN_S: Final = 7200
"""How long a sign counts."""
_RENEWAL_S: Final = 600
_MOST_SIGNS: Final = 50_000


class Signs:
    def __init__(self) -> None:
        self._seen_s: OrderedDict[Sign, float] = OrderedDict()
        self.news: dict[Sign, float] = {}
        """Our own, which other workers have yet to be told."""

    def saw(self, sign: Sign, at_s: float) -> None:
        if self._age_s(sign, at_s) > _RENEWAL_S:
            self.heard(sign, at_s)
            if len(self.news) < _MOST_SIGNS:
                self.news[sign] = at_s

    def heard(self, sign: Sign, at_s: float) -> None:
        self._seen_s[sign] = max(at_s, self._seen_s.pop(sign, at_s))
        if len(self._seen_s) > _MOST_SIGNS:
            self._seen_s.popitem(last=False)

    def speak_for(self, sign: Sign, now_s: float) -> bool:
        """Whether such an entry has been read lately, or its key's conversations go on."""
        return any(self._age_s(each, now_s) < SIGN_S for each in with_conversations(sign))

    def _age_s(self, sign: Sign, now_s: float) -> float:
        return now_s - self._seen_s.get(sign, float("-inf"))


def sign_of(now: Sighting) -> Sign:
    return now.key, now.model, now.last_marked


def with_conversations(sign: Sign) -> tuple[Sign, Sign]:
    return sign, (sign[0], sign[1], CONVERSES)
