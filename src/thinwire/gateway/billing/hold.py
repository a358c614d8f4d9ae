"""Set money aside for a request in the ledger, or refuse the request."""

import asyncio
import random
import time
from collections.abc import Sequence

import msgspec

from thinwire.gateway.admit.permissions import Admitted
from thinwire.gateway.billing.bookkeeper import Bookkeeper
from thinwire.gateway.billing.memory import Known
from thinwire.gateway.billing.meter import Leg
from thinwire.gateway.billing.refusals import refusal_for
from thinwire.gateway.billing.sizing import Sizing, size_up_any, size_up_batch
from thinwire.gateway.config.active import ActiveConfig
from thinwire.gateway.config.schema import Budgets
from thinwire.gateway.config.service_key import ServiceKey
from thinwire.gateway.config.upstreams import ActiveUpstream
from thinwire.gateway.server.refusal import ledger_is_down
from thinwire.ledger import LedgerUnavailable
from thinwire.ledger.limits import Cap, Shortfall
from thinwire.ledger.records import Amount, Hold


class Held(msgspec.Struct, frozen=True):
    """A request for which money is set aside. Whoever has one must `settle` it, once."""

    hold: Hold
    admitted: Admitted
    known: Known
    sizing: Sizing


async def take_hold(
    admitted: Admitted,
    config: ActiveConfig,
    bookkeeper: Bookkeeper,
    known: Known,
    legs: Sequence[Leg],
) -> Held | None:
    """`None` for a route whose reply has no usage. Raises `Refused`."""
    if not admitted.route.is_metered:
        return None
    key, inspection, budgets = admitted.key, admitted.inspection, config.settings.budgets
    sizing = size_up_any(legs, inspection, known, config.prices, budgets)
    hold = Hold(
        id=admitted.arrival.id,
        scopes=key.scopes,
        key=key.name,
        model=config.model_label(inspection.model),  # so a made-up name can't add a ledger row
        tokens=sizing.worst.tokens,
        nanousd=sizing.worst.nanousd,
        input_tokens=sizing.unread_tokens + sizing.read_tokens,
        input_nanousd=sizing.input_nanousd,
        started_s=time.time(),
        lighter={
            scope: sizing.likely if enforce == "soft" else Amount()
            for scope, enforce in key.enforcement.items()
        },
        pace=sizing.pace,
        team=key.settings.team or "",
        labels=key.labels,
    )
    result = await _reserve(hold, key, key.caps, budgets, bookkeeper)
    if isinstance(result, Shortfall):
        raise refusal_for(result, sizing, admitted)
    return Held(result, admitted, known, sizing)


async def hold_for_batch(
    admitted: Admitted, config: ActiveConfig, bookkeeper: Bookkeeper, upstream: ActiveUpstream
) -> Hold | None:
    """`None` unless the request makes a batch. Raises `Refused`.

    Its worst case must fit a soft budget too, which one batch could otherwise pass a thousandfold.
    It counts toward no rate, as in the API.
    """
    if admitted.route.endpoint != "batch":
        return None
    key, entries, budgets = admitted.key, admitted.inspection.entries, config.settings.budgets
    worst, likely = await size_up_batch(entries, upstream.platform.markup, config.prices, budgets)
    hold = Hold(
        id=admitted.arrival.id,
        scopes=key.scopes,
        key=key.name,
        model=config.model_label(*(kind.model for kind in entries[:1])),
        tokens=worst.tokens,
        nanousd=worst.nanousd,
        input_tokens=likely.tokens,
        input_nanousd=likely.nanousd,
        started_s=time.time(),
        lighter={scope: Amount() for scope, how in key.enforcement.items() if how == "warn"},
        team=key.settings.team or "",
        labels=key.labels,
    )
    caps = [cap._replace(enforce="hard") for cap in key.caps if cap.can_refuse and not cap.is_rate]
    result = await _reserve(hold, key, caps, budgets, bookkeeper)
    if isinstance(result, Shortfall):
        raise refusal_for(result, None, admitted)
    return result


async def _reserve(
    hold: Hold, key: ServiceKey, caps: Sequence[Cap], budgets: Budgets, bookkeeper: Bookkeeper
) -> Hold | Shortfall:
    """If only other requests' holds are in the way, it waits a little for them to settle."""
    give_up_s, pause_s = time.monotonic() + budgets.wait_s, 0.01
    may_go_unheld = not key.needs_ledger(budgets)
    while True:
        try:
            result = await bookkeeper.reserve(hold, caps, may_go_unheld=may_go_unheld)
        except LedgerUnavailable:
            raise ledger_is_down() from None
        if isinstance(result, Hold) or not result.is_crowded or time.monotonic() >= give_up_s:
            return result
        await asyncio.sleep(pause_s * random.uniform(0.5, 1))
        pause_s = min(pause_s * 2, 0.25)
