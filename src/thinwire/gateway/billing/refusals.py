"""The 429 for a request whose hold does not fit."""

import math
from datetime import UTC, datetime

from thinwire.gateway.server.refusal import Refused
from thinwire.ledger.records import TOTAL, Refusal
from thinwire.models.prices import NANOUSD


def refusal_for(refusal: Refusal) -> Refused:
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
