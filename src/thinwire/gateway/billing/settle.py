"""Settle: what a call cost, for the ledger and the metrics."""

from thinwire.contract.wording import shown
from thinwire.gateway.billing.bookkeeper import Bookkeeper
from thinwire.gateway.server.responder import Call
from thinwire.ledger.base import settlement_of
from thinwire.ledger.records import Hold, Spend
from thinwire.models.prices import Cost


def cost_of(call: Call, hold: Hold) -> Cost:
    """Exact if the final usage came. Otherwise the input reported, and the output that we saw."""
    meter, request, prices = call.meter, call.inspection, call.settings.prices
    if not meter.is_billable or (meter.error and meter.usage is None):
        return Cost()
    # An unpriced name stands for the model that was asked for, unless a fallback may have answered.
    is_its_own = prices.find(meter.model) or (meter.model and request.other_models)
    model = meter.model if is_its_own else request.model
    usage = meter.usage or {"input_tokens": hold.input_tokens, **request.pricing}
    is_exact = meter.has_final_usage and (meter.is_whole or not call.is_stream or meter.stop_reason)
    if not is_exact:
        reported = usage.get("output_tokens")
        seen = min(meter.output_estimate, request.max_tokens or hold.tokens)
        usage = usage | {"output_tokens": max(seen, reported if type(reported) is int else 0)}
    return prices.cost(model, usage, estimated=not is_exact)


async def settle(call: Call, bookkeeper: Bookkeeper) -> None:
    """Only the first call for a request does anything."""
    if call.is_settled or call.hold is None or call.key is None:
        return
    call.is_settled = True
    call.cost = cost = cost_of(call, call.hold)
    spend = Spend(
        min(call.attempts, 1),
        cost.input_tokens,
        cost.output_tokens,
        cost.cache_creation_input_tokens,
        cost.cache_read_input_tokens,
        cost.nanousd,
        int(cost.estimated),
    )
    model = shown(call.meter.model) if call.meter.model else call.model_label
    await bookkeeper.settle(settlement_of(call.hold, call.key.caps, model, spend))
