"""A body without the prefixes of its arrays that are known, and the request that it parses to.

A prefix is found by its bytes alone, and those might stand anywhere, such as in a member that a
later one of the same name overrides. So a secret token is put in its place, and must come out of
the parser as the first item of the array.
"""

import re
from collections.abc import Iterable
from itertools import accumulate
from typing import Any, Final, Literal, NamedTuple

import msgspec

from thinwire.contract.checker import parse_sized
from thinwire.contract.edits import Abridged
from thinwire.protocol.api import JSONObject

Member = Literal["messages", "tools"]

_COMMA: Final = re.compile(rb"\s*,\s*")
_LEFT_OUT: Final[JSONObject] = {"content": [{}]}
"""Stands in for a message. It has no role, so a `View` does not index it."""


class NeedsWhole(Exception):
    """What was left out may matter after all, so begin again with the whole body."""


class Stretch(msgspec.Struct, frozen=True):
    """What is remembered of the first items of an array. It has no text of a prompt."""

    count: int = 0
    size_bytes: int = 0
    kept: tuple[tuple[int, int, int], ...] = ()
    """The index, start and end of each item that has to be parsed every time."""
    sizes: tuple[tuple[int, int], ...] = ()
    """The index of the first of each run of items that are left out, and the run's `size_of`."""
    outlines: bytes = b""
    """For tools: each one's name and settings, packed."""
    call_ids: bytes = b""
    """For messages: a hash of the id of each call that is left out."""
    terms: bytes = b""
    """For messages: the model, the version and the betas that they were checked under."""
    notes: Any = None
    """What its user has worked out from these items, beside findings."""


NOTHING: Final = Stretch()


class Splice(msgspec.Struct, frozen=True):
    start: int
    """Where the array's first item begins, in the whole body."""
    known: Stretch = NOTHING
    filler: bytes = b""
    """What takes the place of the known prefix: the token, and the items that are kept."""


class Places(NamedTuple):
    """Where an array's items are, counted from the start of its first."""

    known: Stretch
    starts: list[int]
    """Of each new one, and of the one after them."""
    gap_bytes: int

    def stretch(
        self, kept: Iterable[int], sizes: Iterable[tuple[int, int]], **rest: Any
    ) -> Stretch:
        """Up to the last of them."""
        first, starts, gap = self.known.count, self.starts, self.gap_bytes
        earlier = {place[0]: place for place in self.known.kept}
        places = [
            earlier.get(n) or (n, starts[n - first], starts[n - first + 1] - gap) for n in kept
        ]
        return Stretch(
            first + len(starts) - 1, starts[-1] - gap, tuple(places), tuple(sizes), **rest
        )


class _Items(msgspec.Struct):
    messages: list[msgspec.Raw] | None = None
    tools: list[msgspec.Raw] | None = None


_split: Final = msgspec.json.Decoder(_Items).decode
_unpack: Final = msgspec.msgpack.Decoder().decode


class Abridgement(msgspec.Struct, frozen=True):
    """With no cuts, it is the whole body and nothing will be learnt from it."""

    content: bytes
    size_bytes: int
    """That of the whole body."""
    cuts: dict[Member, Splice] = {}
    """In the order of the body."""
    token: str = ""
    is_whole: bool = True

    def parse(self) -> tuple[JSONObject, int]:
        """Like `parse_sized`. Raises `NeedsWhole`."""
        if self.is_whole:
            return parse_sized(self.content)
        try:
            request = msgspec.json.decode(self.content, type=dict)
        except (ValueError, RecursionError):
            raise NeedsWhole from None
        for member, cut in self.cuts.items():
            if cut.filler:
                items = request.get(member)
                if not (type(items) is list and items[:1] == [self.token + member]):
                    raise NeedsWhole
                request[member] = _filled(_stand_ins(member, cut.known), items[1:], cut.known)
        return request, self.size_bytes

    def restored(self, changed: bytes, body: bytes) -> bytes:
        """The whole body, with the changes that were made to `content` outside of its arrays."""
        for cut in reversed(self.cuts.values()):
            if cut.filler:
                before, _, after = changed.partition(cut.filler)
                known = memoryview(body)[cut.start : cut.start + cut.known.size_bytes]
                changed = b"".join((before, known, after))
        return changed

    def places(self, member: Member, count: int) -> Places | None:
        """Of the new items before index `count`.

        `None` if they are unevenly spaced, or if the cut is not at the real array.
        """
        cut, content = self.cuts[member], self.content
        known, earlier = cut.known, (c for c in self.cuts.values() if c.start < cut.start)
        saved = sum(other.known.size_bytes - len(other.filler) for other in earlier)
        at = cut.start - saved + len(cut.filler)  # where the new ones follow, in `content`
        try:
            items = getattr(_split(content), member)[len(known.kept) + bool(cut.filler) :]
        except (ValueError, RecursionError):
            return None
        items = items[: count - known.count]
        comma = _COMMA.match(content, at if cut.filler else at + len(items[0]))
        gap = comma[0] if comma else b","
        lead = len(gap) * bool(cut.filler)
        if (lead and not comma) or not content.startswith(gap.join(items), at + lead):
            return None
        steps = map(len(gap).__add__, map(len, items))
        return Places(known, list(accumulate(steps, initial=known.size_bytes + lead)), len(gap))


def abridged(body: bytes, found: dict[Member, tuple[int, Stretch]], token: str) -> Abridgement:
    """`found` has where each array's first item begins, and what is known from there on."""
    cuts: dict[Member, Splice] = {}
    parts: list[bytes | memoryview] = []
    view, at = memoryview(body), 0
    for member, (start, known) in sorted(found.items(), key=lambda pair: pair[1][0]):
        if start < at:
            continue  # it is inside the other
        filler = b""
        if known.count:
            kept = (view[start + first : start + end] for _, first, end in known.kept)
            filler = b",".join((f'"{token}{member}"'.encode(), *kept))
            parts += view[at:start], filler
            at = start + known.size_bytes
        cuts[member] = Splice(start, known, filler)
    content = b"".join((*parts, view[at:])) if parts else body
    return Abridgement(content, len(body), cuts, token, is_whole=not parts)


def _stand_ins(member: Member, known: Stretch) -> Abridged:
    if member == "tools":
        return Abridged(_unpack(known.outlines))
    messages = Abridged([_LEFT_OUT] * known.count)
    for index, _ in known.sizes:
        messages[index] = dict(_LEFT_OUT)  # so that it can have a size of its own
    return messages


def _filled(items: Abridged, parsed: list[Any], known: Stretch) -> Abridged:
    """Puts in the items that were kept, and adds the new ones."""
    items.known, items.present = known, [index for index, _, _ in known.kept]
    for index, item in zip(items.present, parsed, strict=False):
        items[index] = item
    items += parsed[len(known.kept) :]
    items.present += range(known.count, len(items))
    items.sizes = {id(items[index]): size for index, size in known.sizes} | {id(_LEFT_OUT): 0}
    return items


def known_of(items: object) -> Stretch:
    known: Stretch = items.known if type(items) is Abridged else NOTHING
    return known
