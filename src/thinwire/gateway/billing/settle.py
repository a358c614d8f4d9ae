"""What a request really cost, and swapping its hold for that."""

from thinwire.contract.wording import shown
from thinwire.gateway.billing.bookkeeper import Bookkeeper
from thinwire.gateway.billing.hold import Held
from thinwire.gateway.billing.meter import Meter
from thinwire.ledger.limits import settlement_of
from thinwire.ledger.records import Spend
from thinwire.models.prices import Cost, PriceList


def cost_of(held: Held, meter: Meter, prices: PriceList) -> Cost:
    """Exact if the final usage came. Otherwise the input reported, and the output that we saw."""
    if not meter.is_billable or (meter.error and meter.usage is None):
        return Cost()
    hold, inspection = held.hold, held.inspection
    # A reply may name a model that has no price, such as a dated id. It is then priced as the
    # model that was asked for, unless a fallback may have answered in that model's place.
    trusts_reply = prices.find(meter.model) or (meter.model and inspection.other_models)
    model = meter.model if trusts_reply else inspection.model
    usage = meter.usage or {"input_tokens": hold.input_tokens, **inspection.demand.pricing}
    is_exact = meter.has_final_usage and (meter.is_finished or meter.stop_reason)
    if not is_exact:
        reported = usage.get("output_tokens")
        seen = min(meter.output_estimate, inspection.demand.max_tokens or hold.tokens)
        usage = usage | {"output_tokens": max(seen, reported if type(reported) is int else 0)}
    return prices.cost(model, usage, estimated=not is_exact)


async def settle(held: Held, cost: Cost, meter: Meter, bookkeeper: Bookkeeper) -> None:
    """Even if this is cancelled, or the ledger is down, the bookkeeper sees it through."""
    spend = Spend(
        requests=1,
        input_tokens=cost.input_tokens,
        output_tokens=cost.output_tokens,
        cache_creation_input_tokens=cost.cache_creation_input_tokens,
        cache_read_input_tokens=cost.cache_read_input_tokens,
        nanousd=cost.nanousd,
        estimated_requests=int(cost.estimated),
    )
    model = shown(meter.model) if meter.model else held.hold.model
    await bookkeeper.settle(settlement_of(held.hold, held.caps, model, spend))
