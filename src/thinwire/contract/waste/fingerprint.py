"""A request as a row of hashes, one for each part that the prompt cache sees, and their sizes.

It is made for every request, so it is quicker and rougher than `cache/prompt.py`. That is safe
since no hash decides that money was lost.
"""

from array import array
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from sys import intern
from typing import Any, Final, NamedTuple

import msgspec
from xxhash import xxh3_64_digest

from thinwire.contract.cache.prompt import UNMARKABLE, head_of, model_of, ttl_of
from thinwire.contract.cache.sizes import TOOL_PREAMBLE_TOKENS, block_tokens, tool_tokens
from thinwire.contract.cache.store import reach_of
from thinwire.contract.view import pack_any
from thinwire.models.tokens import BYTES_PER_TOKEN
from thinwire.protocol.api import JSONObject

DIGEST_BYTES: Final = 8
MOST_PARTS: Final = 20_000
_MOST_MARKERS: Final = 4
_SAMPLED_BYTES: Final = 1024
_SAMPLE_BYTES: Final = 48
_ALIKE_SHARE: Final = 0.8


class Marker(NamedTuple):
    part: int
    ttl_s: int
    reach: int
    """The first part at which it can find an entry."""


class Samples(NamedTuple):
    """Hashes of short stretches of one long part, so that a small change in it can be told."""

    part: int = 0
    from_start: bytes = b""
    from_end: bytes = b""

    def is_like(self, other: "Samples") -> bool:
        """A change of length moves what follows it, so a stretch may match from either end."""
        starts = map(bytes.__eq__, split(self.from_start), split(other.from_start))
        ends = list(map(bytes.__eq__, split(self.from_end), split(other.from_end)))
        same = sum(map(bool.__or__, starts, reversed(ends)))
        longest = max(len(self.from_start), len(other.from_start)) // DIGEST_BYTES
        return same >= _ALIKE_SHARE * longest > 0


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
        return bisect_right(
            range(1, min(self.parts, other.parts) + 1),
            False,
            key=lambda end: self.between(0, end) != other.between(0, end),
        )


def split(digests: bytes) -> list[bytes]:
    return [digests[at : at + DIGEST_BYTES] for at in range(0, len(digests), DIGEST_BYTES)]


def fingerprint_of(request: JSONObject, seed: int) -> Fingerprint | None:
    """`None` if it shows only a part of its conversation, or has too many parts."""
    messages, thread = request.get("messages"), request.get("thread")
    if not (isinstance(messages, list) and 0 < len(messages) <= MOST_PARTS):
        return None
    if isinstance(thread, dict) and thread.get("type") != "create":
        return None
    head = list(head_of(request, model_of(request)))
    blocks, starts, replies = [None if k == "setting" else v for k, _, v in head], array("I"), []
    for message in messages:
        role, content = map(message.get, ("role", "content")) if type(message) is dict else ("", "")
        starts.append(len(blocks))
        replies.append(role == "assistant")
        if content:
            blocks += content if type(content) is list else [content]
    starts.append(len(blocks))
    if len(blocks) > MOST_PARTS:
        return None

    ttls: dict[int, int] = {}
    packed = [pack_any(_bare(block, part, ttls)) for part, block in enumerate(blocks)]
    weights = [_weight(*pair) for pair in zip(blocks, packed, strict=True)]
    for part, (kind, path, value) in enumerate(head):
        if kind == "setting":
            packed[part], weights[part] = pack_any((path, value)), 0
        elif kind == "tools":
            hidden = TOOL_PREAMBLE_TOKENS * (part == 0)
            hidden += 0 if "input_schema" in value else tool_tokens(value)
            weights[part] += hidden * BYTES_PER_TOKEN
    if ttl_s := ttl_of(request):
        ttls.setdefault(_last_markable(blocks), ttl_s)
    marked = sorted(ttls)[-_MOST_MARKERS:]
    return Fingerprint(
        paths=tuple(intern(path) for _, path, _ in head),
        digests=b"".join([xxh3_64_digest(each, seed) for each in packed]),
        weights=array("Q", accumulate(weights, initial=0)).tobytes(),
        starts=starts.tobytes(),
        replies=bytes(replies),
        markers=tuple(Marker(part, ttls[part], reach_of(blocks, part)) for part in marked),
        system=_samples(packed, [n for n, part in enumerate(head) if part[0] == "system"], seed),
        opening=_samples(packed, range(starts[0], starts[1]), seed),
        is_trimmed=_is_trimmed(request),
    )


def _bare(block: Any, part: int, ttls: dict[int, int]) -> Any:
    """Without its markers, which go into `ttls`. A text block is the same as its string."""
    if type(block) is not dict:
        return block
    if "cache_control" in block:
        if ttl_s := ttl_of(block):
            ttls[part] = ttl_s
        block = {name: value for name, value in block.items() if name != "cache_control"}
    if block.get("type") == "text" and not block.get("citations"):
        return block.get("text")
    if type(content := block.get("content")) is list:
        inner = [_bare(each, part, ttls) for each in content]
        return block | {"content": inner[0] if len(inner) == 1 else inner}
    return block


def _weight(block: Any, packed: bytes) -> int:
    """An image or a document costs what its bytes don't tell."""
    has_media = type(block) is dict and ("source" in block or type(block.get("content")) is list)
    return block_tokens(block) * BYTES_PER_TOKEN if has_media else len(packed)


def _last_markable(blocks: list[Any]) -> int:
    for part in reversed(range(len(blocks))):
        block = blocks[part]
        if block is not None and not (type(block) is dict and block.get("type") in UNMARKABLE):
            return part
    return 0


def _samples(packed: list[bytes], among: Sequence[int], seed: int) -> Samples:
    part = max(among, key=lambda each: len(packed[each]), default=0)
    if not among or (size := len(text := packed[part])) < _SAMPLED_BYTES:
        return Samples(part)
    stride = 1 << size.bit_length() - 4  # which gives 8 to 16
    offsets = range(stride // 2, size - _SAMPLE_BYTES, stride)
    forward = (text[at : at + _SAMPLE_BYTES] for at in offsets)
    backward = (text[-at - _SAMPLE_BYTES : -at] for at in offsets)
    return Samples(
        part, *(b"".join(xxh3_64_digest(s, seed) for s in side) for side in (forward, backward))
    )


def _is_trimmed(request: JSONObject) -> bool:
    match request.get("context_management"):
        case {"edits": list(edits)}:
            return not all(isinstance(edit, dict) and edit.get("keep") == "all" for edit in edits)
    return bool(request.get("compaction"))
