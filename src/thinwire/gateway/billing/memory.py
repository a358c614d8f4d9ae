"""What earlier replies taught us: a conversation's size, where its cache is, and whose a file is.

It is kept as notes in the ledger, since the next request may reach another worker or replica. They
hold numbers and hashes, and no prompt. Without them a hold is larger, but never wrong.
"""

import time
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from hashlib import blake2b
from typing import Final

import msgspec

from thinwire.contract.wording import shown
from thinwire.gateway.admit.affinity import thing_name
from thinwire.gateway.admit.choice import seal_of
from thinwire.gateway.admit.demand import ServerTool
from thinwire.gateway.admit.permissions import Admitted
from thinwire.gateway.admit.prefixes import Prefix
from thinwire.gateway.billing.bookkeeper import Bookkeeper
from thinwire.gateway.billing.meter import Meter
from thinwire.gateway.config.active import ActiveConfig
from thinwire.gateway.server.refusal import ledger_is_down
from thinwire.ledger import LedgerUnavailable
from thinwire.ledger.records import FOR_GOOD_S, LedgerNote, shown_scope
from thinwire.models.prices import Cost

_COUNT_S: Final = 3600
_HOME_S: Final = 3600
"""As long as a cache entry can live."""
_TURN_S: Final = 86_400
"""A thread lapses sooner, but a token that resumes a turn lasts this long."""
_CONTAINER_S: Final = 366 * 86_400
_NAMES_AT_ONCE: Final = 1000
_MOST_AT_HAND: Final = 5000


class Fact(msgspec.Struct, frozen=True, omit_defaults=True):
    """What is known of one reply. A note's value is this as JSON."""

    upstream: str = ""
    owner: str = ""
    """The scope that a file or a batch belongs to."""
    model: str = ""
    prompt_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    warm_until_s: int = 0
    # What a thread keeps of its first request, and its later ones don't show.
    cache_s: int = 0
    server_tools: tuple[ServerTool, ...] = ()
    other_models: tuple[str, ...] = ()
    largest_tool_bytes: int = 0


class Known(msgspec.Struct, frozen=True):
    """What is remembered about one request."""

    count: Fact | None = None
    """The reply that counted `prefix` or, with no prefix, the one that the request continues."""
    prefix: Prefix | None = None
    owner: str | None = None
    """The upstream that has the things that it names."""
    home: Fact | None = None
    """Where its conversation has gone, if that is not where it would go anyway."""

    @property
    def continued(self) -> Fact:
        return self.count if self.count and not self.prefix else _NO_FACT


_NO_FACT: Final = Fact()
NOTHING_KNOWN: Final = Known()
_decode: Final = msgspec.json.Decoder(Fact).decode


def kept_tools(declared: tuple[ServerTool, ...], earlier: Fact) -> tuple[ServerTool, ...]:
    """A request's own server tools, and those that its thread already had."""
    return declared + tuple(tool for tool in earlier.server_tools if tool not in declared)


def kept_models(named: tuple[str, ...], earlier: Fact) -> tuple[str, ...]:
    return named + tuple(model for model in earlier.other_models if model not in named)


class Memory:
    def __init__(self, bookkeeper: Bookkeeper) -> None:
        self._bookkeeper = bookkeeper
        self._at_hand: OrderedDict[str, Fact] = OrderedDict()
        """This worker's own latest notes, which spare a call to the ledger."""

    async def recall(self, admitted: Admitted, config: ActiveConfig) -> Known:
        """Raises `Refused` if the ledger is down and the request can't be held without it."""
        known, inspection = await self._recall_counts(admitted, config), admitted.inspection
        may_be_cached = inspection.affinity.follows_a_turn or inspection.demand.cache_s
        if not (config.has_choices and may_be_cached and inspection.choice.conversation):
            return known
        # Conversations may begin alike, so one that has a signature is known by that.
        name = _home_name(admitted, inspection.choice.seal)
        try:  # another replica may have moved it since, so our own note is only a last resort
            found = await self._bookkeeper.ask(self._bookkeeper.ledger.recall, [name])
            home = _decode(found[name]) if found else None
        except LedgerUnavailable:
            home = self._at_hand.get(name)
        return msgspec.structs.replace(known, home=home) if home and home.upstream else known

    async def _recall_counts(self, admitted: Admitted, config: ActiveConfig) -> Known:
        demand, affinity = admitted.inspection.demand, admitted.inspection.affinity
        things = affinity.things
        if admitted.route.is_stored and (id := admitted.arrival.path_id):
            things = (thing_name(id),)
        names = [
            f"made {name}" for name in things if affinity.continues or len(config.upstreams) > 1
        ]
        if not (names or demand.prefixes):
            return NOTHING_KNOWN
        insist = admitted.route.is_metered and admitted.key.needs_ledger(config.settings.budgets)
        _, made = await self._first_of(names[:1] if affinity.continues else names, insist)
        owner = made.upstream if made else None
        if affinity.continues:
            return Known(made if made and made.prompt_tokens else None, None, owner)
        names = [_count_name(admitted, prefix) for prefix in demand.prefixes]
        index, count = await self._first_of(names, insist)
        return Known(count, demand.prefixes[index] if count else None, owner)

    def learn(self, admitted: Admitted, known: Known, meter: Meter, used: Cost) -> list[LedgerNote]:
        """The notes on a reply, for the ledger to keep with its settlement."""
        if not meter.usage:
            return []
        notes = self._notes(_facts(admitted, known, meter, used))
        if admitted.inspection.choice.conversation and (meter.has_content or not meter.error):
            notes += self._home_notes(admitted, known, meter)
        return notes

    def _home_notes(self, admitted: Admitted, known: Known, meter: Meter) -> list[LedgerNote]:
        """A detour is noted. A return to its usual place takes the notes back."""
        seals = (admitted.inspection.choice.seal, *map(seal_of, meter.signatures))
        names = {_home_name(admitted, seal): _TURN_S if seal else _HOME_S for seal in seals}
        if meter.leg.is_detour:
            home = Fact(meter.leg.upstream, model=shown(meter.leg.model))
            return self._notes((name, home, keep_s) for name, keep_s in names.items())
        stale = [name for name in names if self._at_hand.pop(name, None) or known.home]
        return [LedgerNote(name, "{}", 0) for name in stale]

    async def learn_owner(self, ids: Sequence[str], upstream: str, owner: str) -> None:
        """For files or a batch that have just been made."""
        notes = self._notes(_made(ids, upstream, owner))
        for at in range(0, len(notes), _NAMES_AT_ONCE):
            some = notes[at : at + _NAMES_AT_ONCE]
            what = f"that {shown(ids[at])}, on {upstream}, belongs to {shown_scope(owner)}"
            await self._bookkeeper.see_through(
                partial(self._bookkeeper.ledger.remember, some), what
            )

    async def forget_owner(self, id: str) -> None:
        """For one that has been deleted."""
        with suppress(LedgerUnavailable):
            note = LedgerNote(f"made {thing_name(id)}", "{}", 0)
            await self._bookkeeper.ask(self._bookkeeper.ledger.remember, [note])

    async def owners_of(self, things: Sequence[str]) -> list[str]:
        """For each `thing_name`, a scope, or "" if none is known. Raises `Refused`."""
        names, ledger = [f"made {thing}" for thing in things], self._bookkeeper.ledger
        facts = {name: self._at_hand[name] for name in names if name in self._at_hand}
        unknown = [name for name in names if name not in facts]
        try:
            for at in range(0, len(unknown), _NAMES_AT_ONCE):
                some = unknown[at : at + _NAMES_AT_ONCE]
                found = await self._bookkeeper.ask(ledger.recall, some, insist=True)
                facts |= {name: _decode(value) for name, value in found.items()}
        except LedgerUnavailable:
            raise ledger_is_down("whose files or batches these are") from None
        return [facts.get(name, _NO_FACT).owner for name in names]

    async def _first_of(self, names: Sequence[str], insist: bool) -> tuple[int, Fact | None]:
        """The first of these that is known, and its place among them."""
        facts: Mapping[str, Fact] = self._at_hand
        if names and facts.keys().isdisjoint(names):
            try:
                found = await self._bookkeeper.ask(
                    self._bookkeeper.ledger.recall, names, insist=insist
                )
            except LedgerUnavailable:
                if insist:
                    raise ledger_is_down() from None
                found = {}
            facts = {name: _decode(value) for name, value in found.items()}
        return next(((n, facts[name]) for n, name in enumerate(names) if name in facts), (0, None))

    def _notes(self, facts: Iterable[tuple[str, Fact, int]]) -> list[LedgerNote]:
        notes = []
        for name, fact, keep_s in facts:
            self._at_hand[name] = fact
            if len(self._at_hand) > _MOST_AT_HAND:
                self._at_hand.popitem(last=False)
            notes.append(LedgerNote(name, msgspec.json.encode(fact).decode(), keep_s))
        return notes


def _count_name(admitted: Admitted, prefix: Prefix) -> str:
    return f"count {_blinded(admitted, prefix.digest)}"


def _home_name(admitted: Admitted, seal: bytes) -> str:
    choice = admitted.inspection.choice
    name = choice.asked.encode(errors="replace")
    return f"home {_blinded(admitted, choice.conversation + (seal or choice.opening) + name)}"


def _blinded(admitted: Admitted, digest: bytes) -> str:
    """It is mixed with the caller's secret, so that no reader of the ledger can test a guess."""
    return blake2b(digest + admitted.caller.lasting_secret, digest_size=16).hexdigest()


def _made(ids: Sequence[str], upstream: str, owner: str) -> Iterator[tuple[str, Fact, int]]:
    for id in ids:
        keep_s = _CONTAINER_S if id.startswith("container") else FOR_GOOD_S
        yield f"made {thing_name(id)}", Fact(upstream, owner), keep_s


def _facts(
    admitted: Admitted, known: Known, meter: Meter, used: Cost
) -> Iterator[tuple[str, Fact, int]]:
    """Each with its note's name, and how long to keep it."""
    inspection, demand = admitted.inspection, admitted.inspection.demand
    yield from _made(meter.stored_ids, meter.leg.upstream, admitted.key.owner)
    is_thread = inspection.affinity.keeps_a_thread and meter.message_id
    turns = [*meter.turn_tokens, *([meter.message_id] if is_thread else [])]
    if not (turns or demand.prefixes):
        return
    earlier = known.continued
    cache_s = max(demand.cache_s, earlier.cache_s)
    count = Fact(
        prompt_tokens=used.tokens - used.output_tokens,
        output_tokens=used.output_tokens,
        cached_tokens=used.cache_creation_input_tokens + used.cache_read_input_tokens,
        warm_until_s=int(time.time() - meter.elapsed_s + cache_s),
    )
    is_first_choice = meter.leg.model in ("", inspection.model)  # another may count otherwise
    if demand.prefixes and count.prompt_tokens and is_first_choice:
        yield _count_name(admitted, demand.prefixes[0]), count, _COUNT_S
    for id in filter(None, turns):
        turn = msgspec.structs.replace(
            count,
            upstream=meter.leg.upstream,
            model=shown(meter.leg.model),
            cache_s=cache_s,
            server_tools=kept_tools(demand.server_tools, earlier),
            other_models=kept_models(inspection.other_models, earlier),
            largest_tool_bytes=max(demand.largest_tool_bytes, earlier.largest_tool_bytes),
        )
        yield f"made {thing_name(id)}", turn, _TURN_S
