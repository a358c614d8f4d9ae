"""A sighting is made of an audit line, live or from a log, and of what the line's `cache` adds.

A captured line keeps that, so that redaction takes nothing from it.
"""

from datetime import UTC, datetime
from hashlib import blake2b
from typing import Literal, NamedTuple

import msgspec

from thinwire.contract.cache.store import CacheUse, use_of
from thinwire.contract.waste.fingerprint import Fingerprint
from thinwire.contract.waste.rows import DIGEST_BYTES, Samples, split
from thinwire.contract.waste.sighting import Sighting
from thinwire.models.catalogue import pinned
from thinwire.models.prices import Tariff
from thinwire.protocol.api import JSONObject


class LoggedSighting(msgspec.Struct, frozen=True, kw_only=True):
    """A line's `cache`. It has what the line's other fields don't."""

    version: Literal[1] = 1
    worker: str = ""
    ready_ms: float = 0
    write_1h_tokens: int = 0
    tariff: Tariff | None = None
    fingerprint: Fingerprint | None = None
    """`None` if the request could not be judged."""


class LineHead(msgspec.Struct):
    """Of a line's other fields, those that matter here, but for its usage."""

    time: datetime
    key: str | None = None
    model: str | None = None
    upstream: str | None = None
    session_id: str | None = None
    agent_id: str | None = None
    ending: str = "complete"
    first_token_ms: float | None = None
    duration_ms: float | None = None
    cache: LoggedSighting | None = None

    def __post_init__(self) -> None:
        if self.cache and self.cache.fingerprint and not _is_sound(self.cache.fingerprint):
            raise ValueError("the parts of its `cache` don't agree")


class Logged(NamedTuple):
    """One line. Without a `sighting`, its request can't be judged."""

    key: str
    model: str
    ended_s: float
    read_tokens: int
    sighting: Sighting | None
    is_blurred: bool = False
    """Its hashes are of redacted text, so parts that differed may look the same."""


def logged(name: str, line: JSONObject, kept: LoggedSighting) -> Logged:
    """Raises `msgspec.ValidationError`."""
    told, use, sighting = msgspec.convert(line, LineHead), use_of(line), None
    key, model = told.key or "", pinned(told.model or "")
    started_s = told.time.replace(tzinfo=told.time.tzinfo or UTC).timestamp()
    if kept.fingerprint and kept.tariff and use.tokens:
        long = min(max(kept.write_1h_tokens, 0), use.write_tokens)
        sighting = Sighting(
            name=name,
            worker=kept.worker,
            key=key,
            agent=f"{told.session_id or ''} {told.agent_id or ''}".strip(),
            model=model,
            upstream=told.upstream or "",
            started_s=started_s,
            ready_s=started_s + kept.ready_ms / 1000,
            use=CacheUse(None, use.read_tokens, long, use.write_tokens - long, use.uncached_tokens),
            tariff=kept.tariff,
            is_warming=line.get("output_tokens") == 0,
            fingerprint=kept.fingerprint,
        )
    return Logged(key, model, started_s + (told.duration_ms or 0) / 1000, use.read_tokens, sighting)


def sealed(kept: LoggedSighting, secret: bytes) -> LoggedSighting:
    """For a log. Its hashes are quick ones, whose seed can be worked out from text that is known.
    So they are hashed again, with a secret that is never written down.
    """

    def again(digests: bytes) -> bytes:
        each = (blake2b(d, key=secret, digest_size=DIGEST_BYTES).digest() for d in split(digests))
        return b"".join(each)

    if not (own := kept.fingerprint):
        return kept
    system, opening = (
        Samples(each.part, again(each.from_start), again(each.from_end))
        for each in (own.system, own.opening)
    )
    own = msgspec.structs.replace(own, digests=again(own.digests), system=system, opening=opening)
    return msgspec.structs.replace(kept, fingerprint=own, worker=again(b"worker").hex())


def _is_sound(own: Fingerprint) -> bool:
    """It comes from a file, which anything may have happened to."""
    parts, sides = own.parts, (*own.system[1:], *own.opening[1:])
    sizes = len(own.digests), len(own.weights), len(own.starts)
    if sizes != (DIGEST_BYTES * parts, 8 * (parts + 1), 4 * (len(own.replies) + 1)):
        return False
    starts, weights = (
        list(memoryview(own.starts).cast("I")),
        list(memoryview(own.weights).cast("Q")),
    )
    return (
        (starts[0], starts[-1]) == (own.head, parts)
        and (starts, weights) == (sorted(starts), sorted(weights))
        and all(0 <= marker.part < parts for marker in own.markers)
        and all(not side or len(side) >= 2 * DIGEST_BYTES for side in sides)
    )
