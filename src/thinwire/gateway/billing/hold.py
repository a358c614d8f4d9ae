"""Set a request's worst case aside in the ledger, or refuse the request."""

import asyncio
import random
import time

import msgspec

from thinwire.gateway.admit.inspection import Inspection
from thinwire.gateway.admit.permissions import Admitted
from thinwire.gateway.billing.bookkeeper import Bookkeeper
from thinwire.gateway.billing.refusals import refusal_for
from thinwire.gateway.billing.worst_case import worst_case
from thinwire.gateway.config.active import ActiveConfig
from thinwire.gateway.config.schema import Budgets
from thinwire.gateway.server.refusal import Refused
from thinwire.ledger import LedgerUnavailable
from thinwire.ledger.limits import Cap
from thinwire.ledger.records import Hold


class Held(msgspec.Struct, frozen=True):
    """A request for which money is set aside. Whoever has one must `settle` it, once."""

    hold: Hold
    caps: tuple[Cap, ...]
    inspection: Inspection


async def take_hold(
    admitted: Admitted, config: ActiveConfig, bookkeeper: Bookkeeper
) -> Held | None:
    """`None` for a route that costs nothing. Raises `Refused`."""
    if not admitted.route.is_metered:
        return None
    key, inspection, budgets = admitted.key, admitted.inspection, config.settings.budgets
    worst = worst_case(inspection, config.prices, budgets)
    hold = Hold(
        id=admitted.arrival.id,
        scopes=key.scopes,
        key=key.name,
        model=config.model_label(inspection.model),  # so a made-up name can't add a ledger row
        tokens=worst.tokens,
        nanousd=worst.nanousd,
        input_tokens=worst.likely_input_tokens,
        input_nanousd=worst.likely_input_nanousd,
        started_s=time.time(),
    )
    return Held(await _reserve(hold, key.caps, budgets, bookkeeper), key.caps, inspection)


async def _reserve(
    hold: Hold, caps: tuple[Cap, ...], budgets: Budgets, bookkeeper: Bookkeeper
) -> Hold:
    """If only other requests' holds are in the way, it waits a little for them to settle."""
    may_go_unheld = budgets.fail_open or not caps
    give_up_s, pause_s = time.monotonic() + budgets.wait_s, 0.01
    while not (may_go_unheld and bookkeeper.is_down):
        try:
            result = await bookkeeper.reserve(hold, caps)
        except LedgerUnavailable:
            if may_go_unheld:
                break
            bookkeeper.give_up(hold, caps)
            message = "The gateway can't reach its ledger, so it can't tell what this key has left."
            headers = {"retry-after": "1"}
            raise Refused(503, "ledger", message, retry=True, headers=headers) from None
        except asyncio.CancelledError:
            bookkeeper.give_up(hold, caps)
            raise
        if isinstance(result, Hold):
            return result
        if not result.is_crowded or time.monotonic() >= give_up_s:
            raise refusal_for(result)
        await asyncio.sleep(pause_s * random.uniform(0.5, 1))
        pause_s = min(pause_s * 2, 0.25)
    bookkeeper.go_unheld(hold)
    return hold
