"""The 429 for a request whose hold does not fit."""

import math
from datetime import UTC, datetime

from thinwire.gateway.server.refusal import Refused
from thinwire.ledger.limits import Cap, Shortfall
from thinwire.ledger.records import TOTAL
from thinwire.models.prices import NANOUSD


def refusal_for(shortfall: Shortfall) -> Refused:
    cap, used = shortfall.cap, _amount(shortfall.cap, shortfall.used)
    owner = "the gateway's total" if cap.scope == TOTAL else "this key's"
    limit = f"{owner} {cap.name} of {_amount(cap, cap.limit)}"
    when = f"{datetime.fromtimestamp(math.ceil(shortfall.retry_at_s), UTC):%Y-%m-%dT%H:%M:%SZ}"
    headers = {"retry-after": str(max(math.ceil(shortfall.retry_after_s), 1))}
    if cap.is_rate:
        prefix = f"anthropic-ratelimit-{cap.unit.replace('_', '-')}"
        headers[f"{prefix}-limit"] = str(cap.limit)
        headers[f"{prefix}-remaining"] = str(max(cap.limit - shortfall.used, 0))
        headers[f"{prefix}-reset"] = when
        message = f"This request would exceed {limit}: {used} are in use. Try again at {when}."
        return Refused(429, "rate", message, retry=True, headers=headers)
    state = f"{used} is spent, and this request needs a hold of {_amount(cap, shortfall.need)}"
    if shortfall.is_exhausted:
        advice = " A lower max_tokens needs a smaller hold." if shortfall.used < cap.limit else ""
        message = f"This request would exceed {limit}: {state}. It resets at {when}.{advice}"
        return Refused(429, "budget", message, headers=headers)
    message = f"Requests in flight hold {_amount(cap, shortfall.held)} of {limit}: {state}."
    return Refused(429, "holds", f"{message} Try again in a second.", retry=True, headers=headers)


def _amount(cap: Cap, count: int) -> str:
    """Dollars have two to six decimals, as many as they need."""
    if cap.unit != "usd":
        return f"{count:,}"
    whole, _, fraction = f"{count / NANOUSD:,.6f}".partition(".")
    return f"${whole}.{fraction.rstrip('0'):0<2}"
