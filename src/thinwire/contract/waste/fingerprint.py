"""A request as a row of hashes, one for each part that the prompt cache sees, and their sizes.

It is made for every request, so it is quicker and rougher than `cache/prompt.py`. That is safe
since no hash decides that money was lost.
"""

from array import array
from bisect import bisect_right
from collections.abc import Iterable
from typing import Final, NamedTuple

import msgspec

from thinwire.contract.cache.prompt import after_tools, model_of, ttl_of
from thinwire.contract.cache.store import SETTING, THINKING, reach_of
from thinwire.contract.waste.rows import (
    DIGEST_BYTES,
    MOST_PARTS,
    NO_ROWS,
    Rows,
    Samples,
    placed_after,
    split,
    with_head,
    with_messages,
    with_tools,
)
from thinwire.protocol.api import JSONObject

_MOST_MARKERS: Final = 4
_UNMARKABLE: Final = bytes([SETTING, THINKING])


class Marker(NamedTuple):
    part: int
    ttl_s: int
    reach: int
    """The first part at which it can find an entry."""


class Fingerprint(msgspec.Struct, frozen=True):
    """The parts are those of the *head* (tools, system and settings), then the messages' blocks.

    Numbers are kept as bytes, since thousands of these are remembered.
    """

    paths: tuple[str, ...]
    """Those of the head's parts."""
    digests: bytes
    weights: bytes
    """For each number of parts from zero up, about how many bytes of text they amount to."""
    starts: bytes
    """For each message, its first part. Last is the number of parts."""
    replies: bytes
    """For each message, 1 if it is the assistant's."""
    markers: tuple[Marker, ...]
    system: Samples
    opening: Samples
    """Of the longest block of `system`, and of the first message."""
    is_trimmed: bool
    """It asks the API to clear parts of its history, which we can't see."""

    @property
    def head(self) -> int:
        return len(self.paths)

    @property
    def parts(self) -> int:
        return len(self.digests) // DIGEST_BYTES

    @property
    def has_reply(self) -> bool:
        return 1 in self.replies

    def weight(self, parts: int) -> int:
        """That of the first so many parts."""
        return memoryview(self.weights).cast("Q")[min(parts, self.parts)]

    def start_of(self, message: int) -> int:
        return memoryview(self.starts).cast("I")[min(message, len(self.replies))]

    def between(self, first: int, end: int) -> bytes:
        return self.digests[first * DIGEST_BYTES : end * DIGEST_BYTES]

    def place_of(self, part: int) -> str:
        if part < self.head:
            return self.paths[part]
        return f"messages.{bisect_right(memoryview(self.starts).cast('I'), part) - 1}"

    def has_another_system_than(self, old: "Fingerprint") -> bool:
        """The long block of the old one is gone, and not just changed a little."""
        if not old.system.from_start or old.system.is_like(self.system):
            return False
        longest = old.between(old.system.part, old.system.part + 1)
        return longest not in split(self.between(0, self.head))

    def weight_of(self, parts: Iterable[int]) -> int:
        return sum(self.weight(part + 1) - self.weight(part) for part in parts)

    def shared_with(self, other: "Fingerprint") -> int:
        """How many parts both begin with."""
        if self.digests.startswith(other.digests) or other.digests.startswith(self.digests):
            return min(self.parts, other.parts)
        return bisect_right(
            range(1, min(self.parts, other.parts) + 1),
            False,
            key=lambda end: self.between(0, end) != other.between(0, end),
        )


def fingerprint_of(request: JSONObject, seed: int) -> Fingerprint | None:
    """`None` if it shows only a part of its conversation, or has too many parts."""
    if not isinstance(messages := request.get("messages"), list):
        return None
    head = head_rows(request, with_tools(NO_ROWS, request.get("tools"), 0, seed), seed)
    return fingerprint_from(
        request, head, with_messages(placed_after(head, NO_ROWS), messages, seed)
    )


def head_rows(request: JSONObject, tools: Rows, seed: int) -> Rows:
    return with_head(tools, list(after_tools(request, model_of(request))), seed)


def fingerprint_from(request: JSONObject, head: Rows, messages: Rows) -> Fingerprint | None:
    thread = request.get("thread")
    is_partial = isinstance(thread, dict) and thread.get("type") != "create"
    if is_partial or not messages.replies:
        return None
    first, kinds = len(head.kinds), head.kinds + messages.kinds
    if max(len(kinds), len(messages.replies)) > MOST_PARTS:
        return None
    ttls = dict(head.ttls) | {first + part: ttl_s for part, ttl_s in messages.ttls}
    if ttl_s := ttl_of(request):
        ttls.setdefault(max(len(kinds.rstrip(_UNMARKABLE)) - 1, 0), ttl_s)
    marked, opening = sorted(ttls)[-_MOST_MARKERS:], messages.samples
    return Fingerprint(
        paths=head.paths,
        digests=head.digests + messages.digests,
        weights=b"".join((bytes(8), head.weights, messages.weights)),
        starts=messages.starts + array("I", [len(kinds)]).tobytes(),
        replies=messages.replies,
        markers=tuple(Marker(part, ttls[part], reach_of(kinds, part)) for part in marked),
        system=head.samples,
        opening=Samples(first + opening.part, opening.from_start, opening.from_end),
        is_trimmed=_is_trimmed(request),
    )


def _is_trimmed(request: JSONObject) -> bool:
    match request.get("context_management"):
        case {"edits": list(edits)}:
            return not all(isinstance(edit, dict) and edit.get("keep") == "all" for edit in edits)
    return bool(request.get("compaction"))
