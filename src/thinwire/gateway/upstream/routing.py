"""Where a request can go, and in what order.

The order needs no shared state. Upstreams of one priority are ranked by rendezvous hashing: each
gets a number that depends only on its name, its weight and the conversation. So all replicas agree,
and adding or removing an upstream moves no conversation but those that it gains or loses. Only a
conversation that had to leave its place is remembered, as its *home*.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Final

import msgspec

from thinwire.contract.wording import shown
from thinwire.gateway.admit.permissions import Admitted
from thinwire.gateway.billing.memory import Known
from thinwire.gateway.billing.meter import Leg
from thinwire.gateway.config.active import ActiveConfig
from thinwire.gateway.config.naming import draw
from thinwire.gateway.config.upstreams import ActiveUpstream
from thinwire.gateway.server.refusal import Refused
from thinwire.gateway.upstream.bridge import bridged_features
from thinwire.models.catalogue import pinned
from thinwire.models.hosting import Feature
from thinwire.models.ids import family_and_version

_NEED_OF_ROUTE: Final[dict[str, Feature]] = {
    "batches": "batches",
    "chat_completions": "chat completions",
    "files": "files",
    "model": "model list",
    "models": "model list",
}


class Way(msgspec.Struct, frozen=True):
    upstream: ActiveUpstream
    leg: Leg
    name: str
    """What the request is to call the model: its real id, or a cloud's id that the caller wrote."""
    is_doubtful: bool = False
    """The platform may lack something that the request needs."""


def ways_for(admitted: Admitted, known: Known, size_bytes: int, config: ActiveConfig) -> list[Way]:
    """Every upstream for the first model, and then for each fallback. Raises `Refused` if none."""
    inspection = admitted.inspection
    if config.naming is None:
        only, model = config.upstreams[0], inspection.model
        return [Way(only, Leg(only.name, model, only.platform.markup(model)), model)]
    is_tied = admitted.route.is_stored or bool(inspection.affinity.things)
    ranked = _ranked(config.upstreams, admitted)
    upstreams = _ranked(config.upstreams, None) if is_tied else ranked
    upstreams = [each for each in upstreams if each.name == known.owner] or upstreams
    owners = _owners_of_id(upstreams, admitted, config)
    upstreams, needs = owners or upstreams, _needs(admitted)
    size_bytes *= not admitted.route.is_stored
    offered = _in_order(_offered(admitted, known, config), upstreams, admitted, known)
    able = {model: _able(upstreams, model, needs, size_bytes) for model in offered}
    if not (models := [model for model in offered if able[model]]):
        raise _refusal(upstreams, offered[0], needs, size_bytes)
    home, ways = known.home.upstream if known.home else None, list[Way]()
    for model in models:
        doubts = {each: bool(needs & each.platform.hosting.doubtful(model)) for each in able[model]}
        name = inspection.choice.asked if owners and model == inspection.model else model
        for each in sorted(doubts, key=lambda u: (is_tied or u.name != home, doubts[u])):
            is_detour = each is not ranked[0] or model != inspection.model
            leg = Leg(each.name, model, each.platform.markup(name), is_detour)
            ways.append(Way(each, leg, name, doubts[each]))
    # What exists in one account only never fails over to another.
    return [way for way in ways if way.upstream is ways[0].upstream] if is_tied else ways


def _owners_of_id(
    upstreams: Sequence[ActiveUpstream], admitted: Admitted, config: ActiveConfig
) -> list[ActiveUpstream]:
    """If the caller wrote a platform's own id, those where it means the judged model."""
    asked, model = admitted.inspection.choice.asked, pinned(admitted.inspection.model)
    return [
        each
        for each in (() if asked in config.settings.aliases else upstreams)
        if each.platform.is_own_id(asked) and each.platform.model_of(asked) == model
    ]


def _able(
    upstreams: Sequence[ActiveUpstream], model: str, needs: frozenset[Feature], size_bytes: int
) -> list[ActiveUpstream]:
    able = [each for each in upstreams if not any(_obstacles(each, model, needs, size_bytes))]
    return [each for each in able if each.platform.is_in_region(model)] or able


def _ranked(upstreams: Sequence[ActiveUpstream], admitted: Admitted | None) -> list[ActiveUpstream]:
    """With no request, those of one priority keep the order of the file."""
    seed = admitted and (admitted.inspection.choice.conversation or admitted.arrival.id.encode())

    def rank(placed: tuple[int, ActiveUpstream]) -> tuple[float, ...]:
        place, settings = placed[0], placed[1].settings
        if settings.priority is None:
            return place, math.inf
        if not seed:
            return settings.priority, not settings.weight
        return settings.priority, settings.weight / math.log(draw(seed, settings.name))

    return [each for _, each in sorted(enumerate(upstreams, 1), key=rank)]


def _offered(admitted: Admitted, known: Known, config: ActiveConfig) -> list[str]:
    """The first is the one that was judged, which a repair may have changed."""
    inspection = admitted.inspection
    models = list(dict.fromkeys((inspection.model, *inspection.choice.models[1:])))
    if not inspection.affinity.continues:
        return models
    kept = known.continued.model  # a thread must keep its model, even one of the alias's past
    is_aliased = inspection.choice.asked in config.settings.aliases
    return [kept] if kept and is_aliased and admitted.key.may_use(kept) else models[:1]


def _in_order(
    models: list[str], upstreams: Sequence[ActiveUpstream], admitted: Admitted, known: Known
) -> list[str]:
    """A conversation stays with its model, and takes its thinking nowhere unreadable."""
    if admitted.inspection.choice.seal:
        # Unless it was noted, the signer is the first model that is to be had at all.
        models = [model for model in models if _able(upstreams, model, frozenset(), 0)] or models
        models.sort(key=lambda model: not known.home or model != known.home.model)
        return [model for model in models if _reads_thinking(model, of=models[0])]
    if known.home and admitted.inspection.affinity.follows_a_turn:
        return sorted(models, key=known.home.model.__ne__)
    return models


def _reads_thinking(model: str, of: str) -> bool:
    """The API drops, without a word, the thinking that a later model signed.

    Which is the later of two lines is not known, so only a model's own line is trusted.
    """
    (line, version), (signers_line, signers_version) = map(family_and_version, (model, of))
    return model == of or (bool(line) and line == signers_line and version >= signers_version)


def _needs(admitted: Admitted) -> frozenset[Feature]:
    if need := _NEED_OF_ROUTE.get(admitted.route.name):
        return frozenset([need])
    return admitted.inspection.choice.needs - bridged_features(admitted.arrival)


def _obstacles(
    upstream: ActiveUpstream, model: str, needs: frozenset[Feature], size_bytes: int
) -> Iterator[tuple[int, str]]:
    """Each with the status that it would give."""
    hosting = upstream.platform.hosting
    if hosting.id_of(pinned(model)) is None:
        yield 404, f"does not have {shown(model)}"
    if lacked := needs & hosting.lacking(model):
        yield 400, f"does not have {' or '.join(sorted(lacked))}"
    if hosting.body_bytes and size_bytes > hosting.body_bytes:
        yield 413, f"takes no more than {hosting.body_bytes:,} bytes"


def _refusal(
    upstreams: Sequence[ActiveUpstream], model: str, needs: frozenset[Feature], size_bytes: int
) -> Refused:
    found = {each: next(_obstacles(each, model, needs, size_bytes)) for each in upstreams}
    reasons = (f"{u.name} ({u.platform.hosting.title}) {why}" for u, (_, why) in found.items())
    message = f"No upstream of this gateway can serve this request: {'; '.join(reasons)}."
    return Refused(min(status for status, _ in found.values()), "upstream", message)
