"""Signatures of thinking blocks.

Ours hold a mark, a digest of the prompt that led to the block, and a checksum. So the simulator
can refuse one that was damaged, or moved to another conversation, and keep no state. A signature
without the mark may be the real API's, and passes.
"""

import base64
from hashlib import blake2b
from typing import Final

import msgspec

from thinwire.contract.cache.prompt import Part, Prompt
from thinwire.models.catalogue import Model
from thinwire.protocol.api import JSONObject
from thinwire.simulator.endpoints import Rejection

_MARK: Final = "EsimulatedAA"
_INVALID: Final = "Invalid `signature` in `thinking` block"
_DIGEST_BYTES: Final = 48


def sign(prompt: Prompt) -> str:
    digest = blake2b(digest_size=_DIGEST_BYTES)
    for part in prompt.parts:
        digest.update(_bound_bytes(part))
    return _signature(base64.b64encode(digest.digest()).decode())


def verify(request: JSONObject, model: Model, prompt: Prompt) -> None:
    ours = {p.path: signature for p in prompt.parts if (signature := _our_signature(p))}
    if not ours:
        return
    binding = (request.get("thinking") or {}).get("block_binding") or {}
    binds = model.prefix_binding == "always" and "thread" not in request
    binds &= binding.get("prefix_mismatch_behavior") != "drop_block"

    digest = blake2b(digest_size=_DIGEST_BYTES)
    before_turn = ""
    for part in prompt.parts:
        if signature := ours.get(part.path):
            claimed = signature[len(_MARK) :][: len(before_turn)]
            if signature != _signature(claimed):
                raise Rejection(400, f"{part.path}: {_INVALID}")
            if binds and claimed != before_turn:
                reason = "The block is bound to a different conversation."
                raise Rejection(400, f"{part.path}: {_INVALID}. {reason}")
        digest.update(_bound_bytes(part))
        if part.role != "assistant":
            before_turn = base64.b64encode(digest.digest()).decode()


def _our_signature(part: Part) -> str | None:
    match part.value:
        case {"type": "thinking", "signature": str(signature)} if signature.startswith(_MARK):
            return signature
    return None


def _bound_bytes(part: Part) -> bytes:
    """Unlike the cache, the binding ignores key order, settings and other thinking blocks."""
    if part.kind == "setting" or part.value.get("type") in ("thinking", "redacted_thinking"):
        return b""
    return msgspec.json.encode((part.role, part.value), order="sorted")


def _signature(prefix_digest: str) -> str:
    checksum = blake2b(prefix_digest.encode(), digest_size=_DIGEST_BYTES).digest()
    return _MARK + prefix_digest + base64.b64encode(checksum).decode()
