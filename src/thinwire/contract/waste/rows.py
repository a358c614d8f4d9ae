"""The hashes and sizes of a run of parts. A later request's are an earlier one's, and more."""

from array import array
from collections.abc import Iterable, Sequence
from itertools import accumulate
from sys import intern
from typing import Any, Final, NamedTuple

import msgspec
from xxhash import xxh3_64_digest

from thinwire.contract.cache.prompt import tools_of, ttl_of
from thinwire.contract.cache.sizes import TOOL_PREAMBLE_TOKENS, block_tokens, tool_tokens
from thinwire.contract.cache.store import SETTING, kind_of
from thinwire.contract.view import pack_any
from thinwire.models.tokens import BYTES_PER_TOKEN

DIGEST_BYTES: Final = 8
MOST_PARTS: Final = 20_000
_SAMPLED_BYTES: Final = 1024
_SAMPLE_BYTES: Final = 48
_ALIKE_SHARE: Final = 0.8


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


class Rows(msgspec.Struct, frozen=True):
    """Of a request's head, or of its messages."""

    digests: bytes = b""
    weights: bytes = b""
    """For each part, about how many bytes of text there are up to its end."""
    kinds: bytes = b""
    ttls: tuple[tuple[int, int], ...] = ()
    """Each part that has a marker, with the lifetime that it asks for."""
    paths: tuple[str, ...] = ()
    starts: bytes = b""
    replies: bytes = b""
    samples: Samples = Samples()
    origin: tuple[int, int] = (0, 0)
    """The parts and the weight that come before these, which `weights` and `starts` include."""

    @property
    def weight(self) -> int:
        return memoryview(self.weights).cast("Q")[-1] if self.weights else self.origin[1]


NO_ROWS: Final = Rows()


def split(digests: bytes) -> list[bytes]:
    return [digests[at : at + DIGEST_BYTES] for at in range(0, len(digests), DIGEST_BYTES)]


def with_tools(rows: Rows, tools: object, first: int, seed: int) -> Rows:
    """`rows` are those of the tools before `first`."""
    return with_head(rows, list(tools_of(tools, first)), seed)


def with_head(rows: Rows, head: Sequence[tuple[str, str, Any]], seed: int) -> Rows:
    if not head:
        return rows
    ttls: dict[int, int] = {}
    packed, weights, kinds, system = [], [], [], []
    for part, (kind, path, value) in enumerate(head, len(rows.kinds)):
        if kind == "setting":
            packed.append(pack_any((path, value)))
            weights.append(0)
            kinds.append(SETTING)
            continue
        packed.append(text := pack_any(_bare(value, part, ttls)))
        hidden = 0
        if kind == "system":
            system.append((part, text))
        else:
            hidden = TOOL_PREAMBLE_TOKENS * (part == 0)
            hidden += 0 if "input_schema" in value else tool_tokens(value)
        weights.append(_weight(value, text) + hidden * BYTES_PER_TOKEN)
        kinds.append(kind_of(value))
    return Rows(
        *_extended(rows, packed, weights, kinds, ttls, seed),
        paths=(*rows.paths, *(intern(path) for _, path, _ in head)),
        samples=_samples(system, seed),
    )


def with_messages(rows: Rows, messages: Sequence[Any], seed: int) -> Rows:
    """It stops just past `MOST_PARTS` messages or parts."""
    first, blocks, starts, replies = len(rows.kinds), list[Any](), array("I"), []
    for message in messages[: MOST_PARTS + 1 - len(rows.replies)]:
        role, content = map(message.get, ("role", "content")) if type(message) is dict else ("", "")
        starts.append(rows.origin[0] + first + len(blocks))
        replies.append(role == "assistant")
        if content:
            blocks += content if type(content) is list else [content]
    del blocks[MOST_PARTS + 1 - first :]
    ttls: dict[int, int] = {}
    packed = [pack_any(_bare(block, part, ttls)) for part, block in enumerate(blocks, first)]
    opening = enumerate(packed[: starts[1] - starts[0] if len(starts) > 1 else None])
    return Rows(
        *_extended(rows, packed, map(_weight, blocks, packed), map(kind_of, blocks), ttls, seed),
        starts=rows.starts + starts.tobytes(),
        replies=rows.replies + bytes(replies),
        samples=rows.samples if rows.replies else _samples(opening, seed),
        origin=rows.origin,
    )


def placed_after(head: Rows, messages: Rows) -> Rows:
    """Messages that were counted from the end of another head, counted from that of this one."""
    if (origin := (len(head.kinds), head.weight)) == messages.origin:
        return messages
    parts, weight = (new - old for new, old in zip(origin, messages.origin, strict=True))
    starts, weights = _plus(messages.starts, "I", parts), _plus(messages.weights, "Q", weight)
    return msgspec.structs.replace(messages, starts=starts, weights=weights, origin=origin)


def _plus(numbers: bytes, typecode: str, amount: int) -> bytes:
    return array(typecode, map(amount.__add__, array(typecode, numbers))).tobytes()


def _extended(
    rows: Rows,
    packed: list[bytes],
    weights: Iterable[int],
    kinds: Iterable[int],
    ttls: dict[int, int],
    seed: int,
) -> tuple[bytes, bytes, bytes, tuple[tuple[int, int], ...]]:
    return (
        rows.digests + b"".join([xxh3_64_digest(each, seed) for each in packed]),
        rows.weights + array("Q", accumulate(weights, initial=rows.weight))[1:].tobytes(),
        rows.kinds + bytes(kinds),
        (*rows.ttls, *ttls.items()),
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


def _samples(among: Iterable[tuple[int, bytes]], seed: int) -> Samples:
    """Of the longest."""
    part, text = max(among, key=lambda each: len(each[1]), default=(0, b""))
    if (size := len(text)) < _SAMPLED_BYTES:
        return Samples(part)
    stride = 1 << size.bit_length() - 4  # which gives 8 to 16
    offsets = range(stride // 2, size - _SAMPLE_BYTES, stride)
    forward = [xxh3_64_digest(text[at : at + _SAMPLE_BYTES], seed) for at in offsets]
    backward = [xxh3_64_digest(text[-at - _SAMPLE_BYTES : -at], seed) for at in offsets]
    return Samples(part, b"".join(forward), b"".join(backward))
