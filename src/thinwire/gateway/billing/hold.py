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
from thinwire.gateway.server.refusal import Refused, ledger_is_down
from thinwire.ledger import LedgerUnavailable
from thinwire.ledger.limits import Cap, Shortfall
from thinwire.ledger.records import Amount, Hold, Pace


class Held(msgspec.Struct, frozen=True):
    """A request for which money is set aside. Whoever has one must `settle` it, once."""

    hold: Hold
    admitted: Admitted
    known: Known
    sizing: Sizing


class HeldBatch(msgspec.Struct, frozen=True):
    """Likewise, for a request that makes a batch. The collector takes it over."""

    hold: Hold
    likely: Amount
    admitted: Admitted


async def take_hold(
    admitted: Admitted,
    config: ActiveConfig,
    bookkeeper: Bookkeeper,
    known: Known,
    legs: Sequence[Leg],
) -> Held | HeldBatch | None:
    """`None` for a route that costs nothing. Raises `Refused`."""
    if admitted.route.endpoint == "batch":
        return await _hold_for_batch(admitted, config, bookkeeper, legs[0].upstream)
    if not admitted.route.is_metered:
        return None
    key, inspection, budgets = admitted.key, admitted.inspection, config.settings.budgets
    sizing = size_up_any(legs, inspection, known, config.prices, budgets)
    hold = _hold_of(
        admitted,
        config.model_label(inspection.model),  # so a made-up name can't add a ledger row
        sizing.worst,
        if_soft=sizing.likely,
        if_lapsed=Amount(sizing.unread_tokens + sizing.read_tokens, sizing.input_nanousd),
        pace=sizing.pace,
    )
    result = await _reserve(hold, key.caps, budgets, bookkeeper, key.needs_ledger(budgets))
    if isinstance(result, Shortfall):
        raise refusal_for(result, sizing, admitted)
    return Held(result, admitted, known, sizing)


async def _hold_for_batch(
    admitted: Admitted, config: ActiveConfig, bookkeeper: Bookkeeper, upstream_name: str
) -> HeldBatch | None:
    """Its worst case must fit a soft budget too, which one batch could pass a thousandfold.

    It counts toward no rate, as in the API. It always needs the ledger, or nobody might follow it.
    """
    upstream, entries = config.upstreams_by_name[upstream_name], admitted.inspection.entries
    refusing = (cap for cap in admitted.key.caps if cap.can_refuse and not cap.is_rate)
    caps, budgets = [cap._replace(enforce="hard") for cap in refusing], config.settings.budgets
    if upstream.settings.auth == "caller":
        if not caps:
            return None
        message = "A batch under your own login can't be metered, so a budget does not allow one."
        raise Refused(403, "upstream", message)
    worst, likely = await size_up_batch(entries, upstream.platform.markup, config.prices, budgets)
    model = config.model_label(*(kind.model for kind in entries[:1]))
    hold = _hold_of(admitted, model, worst, if_soft=worst, if_lapsed=worst)
    result = await _reserve(hold, caps, budgets, bookkeeper, needs_ledger=True)
    if isinstance(result, Shortfall):
        raise refusal_for(result, None, admitted)
    return HeldBatch(result, likely, admitted)


def _hold_of(
    admitted: Admitted,
    model: str,
    worst: Amount,
    *,
    if_soft: Amount,
    if_lapsed: Amount,
    pace: Pace | None = None,
) -> Hold:
    key = admitted.key
    return Hold(
        id=admitted.arrival.id,
        scopes=key.scopes,
        key=key.name,
        model=model,
        tokens=worst.tokens,
        nanousd=worst.nanousd,
        input_tokens=if_lapsed.tokens,
        input_nanousd=if_lapsed.nanousd,
        started_s=time.time(),
        lighter={
            scope: if_soft if enforce == "soft" else Amount()
            for scope, enforce in key.enforcement.items()
        },
        pace=pace,
        team=key.settings.team or "",
        labels=key.labels,
    )


async def _reserve(
    hold: Hold, caps: Sequence[Cap], budgets: Budgets, bookkeeper: Bookkeeper, needs_ledger: bool
) -> Hold | Shortfall:
    """If only other requests' holds are in the way, it waits a little for them to settle."""
    give_up_s, pause_s = time.monotonic() + budgets.wait_s, 0.01
    while True:
        try:
            result = await bookkeeper.reserve(hold, caps, may_go_unheld=not needs_ledger)
        except LedgerUnavailable:
            raise ledger_is_down() from None
        if isinstance(result, Hold) or not result.is_crowded or time.monotonic() >= give_up_s:
            return result
        await asyncio.sleep(pause_s * random.uniform(0.5, 1))
        pause_s = min(pause_s * 2, 0.25)
