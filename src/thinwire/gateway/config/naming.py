"""Which real models a name in a request stands for: an alias's, or the one behind a cloud's id."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from hashlib import blake2b

import msgspec

from thinwire.gateway.config.schema import Alias
from thinwire.gateway.config.upstreams import ActiveUpstream
from thinwire.models.catalogue import find_model, first_party_id, pinned


class Naming(msgspec.Struct, frozen=True):
    """It holds only plain values, since it goes with a body to the process that inspects it."""

    aliases: Mapping[str, Alias]
    declared: Mapping[str, str]
    """The model that `model_ids` gives each of a platform's own ids for."""
    own_ids: tuple[str, ...]
    """Patterns for the ids of the platforms that are in use."""

    def models_for(self, name: str, conversation: bytes | None = None) -> tuple[str, ...]:
        """In the order in which they are to be tried. Only a conversation can be a canary's."""
        if alias := self.aliases.get(name):
            canary = alias.canary
            is_tried = canary and conversation and draw(conversation, name) * 100 < canary.percent
            first = [canary.model] if canary and is_tried else []
            return tuple(dict.fromkeys((*first, *alias.models)))
        is_clouds = any(re.match(pattern, name) for pattern in self.own_ids)
        return (self.declared.get(name) or (first_party_id(name) if is_clouds else name),)


def naming_of(aliases: Mapping[str, Alias], upstreams: Sequence[ActiveUpstream]) -> Naming:
    meanings = defaultdict[str, set[str]](set)
    for upstream in upstreams:
        for model, id in upstream.settings.model_ids.items():
            meanings[id].add(pinned(model))
    # A name that means one model here and another there stands for neither.
    declared = {id: min(of) for id, of in meanings.items() if len(of) == 1 and not find_model(id)}
    patterns = {each.platform.hosting.own_ids for each in upstreams}
    return Naming(aliases, declared, tuple(filter(None, patterns)))


def draw(conversation: bytes, name: str) -> float:
    """A number between 0 and 1, which is as if random, but is the same on every replica."""
    digest = blake2b(conversation + name.encode(), digest_size=6).digest()
    return (int.from_bytes(digest) + 0.5) / 2**48
