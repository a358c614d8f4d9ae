"""Reserve: work out a request's worst case, and hold it or refuse."""

import asyncio
import math
import random
import time
from datetime import UTC, datetime
from typing import Final

from thinwire.gateway.admit.inspection import Inspection
from thinwire.gateway.billing.bookkeeper import Bookkeeper
from thinwire.gateway.config.active import ServiceKey
from thinwire.gateway.config.schema import Budgets
from thinwire.gateway.server.responder import Call, Refused
from thinwire.ledger import LedgerUnavailable
from thinwire.ledger.records import TOTAL, Hold, Refusal
from thinwire.models.catalogue import find_model
from thinwire.models.prices import NANOUSD
from thinwire.models.tokens import estimate_tokens

# From recorded traffic: see docs/budgets.md. The constant is for the preamble that tools add.
_DENSEST_BYTES_PER_TOKEN: Final = 2
_PREAMBLE_TOKENS: Final = 1000
_CALLER_TOOL_TOKENS: Final = 5000
_USUAL_OUTPUT_LIMIT: Final = 128_000
_MOST_OUTPUT_TOKENS: Final = 1_000_000
_MOST_TOKENS: Final = 10**9
_MOST_SEARCHES: Final = 1000
_MOST_MODELS: Final = 16


def worst_tokens(request: Inspection, allowances: Budgets) -> tuple[int, int]:
    """Input and output."""
    model = find_model(request.model)
    prompt = request.text_bytes // _DENSEST_BYTES_PER_TOKEN + _PREAMBLE_TOKENS
    prompt += request.images * allowances.image_tokens
    prompt += request.documents * allowances.document_tokens
    prompt += request.caller_tools * _CALLER_TOOL_TOKENS
    prompt = min(prompt, (model and model.context_tokens) or _MOST_TOKENS)
    fetched = min(request.server_tools * allowances.server_tool_tokens, _MOST_TOKENS)
    output = request.max_tokens or (model and model.max_output_tokens) or _USUAL_OUTPUT_LIMIT
    return prompt + fetched, min(output, _MOST_OUTPUT_TOKENS)


def hold_for(call: Call, key: ServiceKey) -> Hold:
    request, prices, allowances = (
        call.inspection,
        call.settings.prices,
        call.settings.config.budgets,
    )
    prompt, output = worst_tokens(request, allowances)
    models = (request.model, *request.other_models[:_MOST_MODELS])
    nanousd = sum(
        prices.worst_nanousd(model, prompt, output, request.pricing, request.caches)
        for model in models
    )
    if request.search_limits:
        searches = sum(limit or allowances.web_searches for limit in request.search_limits)
        nanousd += prices.searches_nanousd(request.model, min(searches, _MOST_SEARCHES))
    likely = min(estimate_tokens(request.text_bytes), prompt)
    likely_nanousd = prices.worst_nanousd(request.model, likely, 0, request.pricing, False)
    tokens = (prompt + output) * len(models)
    return Hold(
        call.id, key.name, call.model_label, tokens, nanousd, likely, likely_nanousd, time.time()
    )


async def reserve(call: Call, key: ServiceKey, bookkeeper: Bookkeeper) -> None:
    settings, hold = call.settings.config.budgets, hold_for(call, key)
    may_go_unheld = settings.fail_open or not key.caps
    give_up_s, pause_s = time.monotonic() + settings.wait_s, 0.01
    while True:
        try:
            if may_go_unheld and bookkeeper.is_down:
                bookkeeper.go_unheld(hold)
                break
            if (refusal := await bookkeeper.reserve(hold, key.caps)) is None:
                break
        except LedgerUnavailable:
            if may_go_unheld:
                bookkeeper.go_unheld(hold)
                break
            bookkeeper.give_up(hold, key.caps)
            message = "The gateway can't reach its ledger, so it can't tell what this key has left."
            raise Refused(
                503, "ledger", message, retry=True, headers={"retry-after": "1"}
            ) from None
        except asyncio.CancelledError:
            bookkeeper.give_up(hold, key.caps)
            raise
        if not refusal.is_crowded or time.monotonic() >= give_up_s:
            raise _refused(refusal)
        await asyncio.sleep(pause_s * random.uniform(0.5, 1))
        pause_s = min(pause_s * 2, 0.25)
    call.hold = hold


def _refused(refusal: Refusal) -> Refused:
    claim = refusal.claim
    owner = "the gateway's total" if claim.scope == TOTAL else "this key's"
    when = datetime.fromtimestamp(math.ceil(refusal.retry_at_s), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    headers = {"retry-after": str(max(math.ceil(refusal.retry_after_s), 1))}

    def amount(count: int) -> str:
        if claim.unit != "usd":
            return f"{count:,}"
        whole, _, fraction = f"{count / NANOUSD:,.6f}".partition(".")
        return f"${whole}.{fraction.rstrip('0'):0<2}"

    limit = f"{owner} {claim.unit}_per_{claim.period} of {amount(claim.limit)}"
    if claim.period == "minute":
        prefix = f"anthropic-ratelimit-{claim.unit.replace('_', '-')}"
        headers[f"{prefix}-limit"] = str(claim.limit)
        headers[f"{prefix}-remaining"] = str(max(claim.limit - refusal.used, 0))
        headers[f"{prefix}-reset"] = when
        message = f"This request would exceed {limit}: {amount(refusal.used)} are in use."
        return Refused(429, "rate", f"{message} Try again at {when}.", retry=True, headers=headers)
    state = (
        f"{amount(refusal.used)} is spent, and this request needs a hold of {amount(claim.need)}"
    )
    if refusal.is_exhausted:
        advice = " A lower max_tokens needs a smaller hold." if refusal.used < claim.limit else ""
        message = f"This request would exceed {limit}: {state}. It resets at {when}.{advice}"
        return Refused(429, "budget", message, headers=headers)
    message = f"Requests in flight hold {amount(refusal.held)} of {limit}: {state}."
    return Refused(429, "holds", f"{message} Try again in a second.", retry=True, headers=headers)
