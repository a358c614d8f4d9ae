"""The answer to a request whose hold can't be taken.

Claude Code shows the message to a person as it is, so it is plain sentences, the point first.
"""

import math

from thinwire.gateway.admit.permissions import Admitted
from thinwire.gateway.billing.notices import used_up_headers
from thinwire.gateway.billing.sizing import Sizing
from thinwire.gateway.billing.wording import amount, budget_name, duration, timestamp
from thinwire.gateway.server.refusal import Refused
from thinwire.ledger.limits import Shortfall
from thinwire.ledger.records import kind_of, name_of


def refusal_for(shortfall: Shortfall, sizing: Sizing | None, admitted: Admitted) -> Refused:
    """A batch has no `sizing`."""
    refusal = _worded(shortfall, sizing, admitted)
    refusal.shortfall = shortfall
    return refusal


def _worded(shortfall: Shortfall, sizing: Sizing | None, admitted: Admitted) -> Refused:
    cap, used, when = shortfall.cap, shortfall.used, timestamp(shortfall.retry_at_s)
    headers = {"retry-after": str(max(math.ceil(shortfall.retry_after_s), 1))}
    kind, team = kind_of(cap.scope), f"team {name_of(cap.scope)}'s"
    if cap.is_rate:
        prefix = f"anthropic-ratelimit-{cap.unit.replace('_', '-')}"
        headers[f"{prefix}-limit"] = str(cap.limit)
        headers[f"{prefix}-remaining"] = str(max(cap.limit - used, 0))
        headers[f"{prefix}-reset"] = when
        owner = {"key": "this key's", "team": f"the {team}", "total": "the gateway's total"}[kind]
        limit = f"{owner} {cap.name} of {cap.limit:,}"
        message = f"This request would exceed {limit}: {used:,} are in use. Try again at {when}."
        return Refused(429, "rate", message, retry=True, headers=headers)

    owner = {
        "key": "Your",
        "team": f"Shared by its members, the {team}",
        "total": "Shared by all keys, the gateway's total",
    }[kind]
    budget, spent = f"{owner} {budget_name(cap)}", f"{amount(cap, used)} is spent"
    left = f"{budget} has {amount(cap, max(cap.limit - used, 0))} left"
    need = f"this request needs a hold of {amount(cap, shortfall.need)}, the most that it can cost"
    if shortfall.is_crowded:
        state = f"{left}, but requests in flight hold {amount(cap, shortfall.held)}"
        state += f", and {need}" * (cap.enforce == "hard")
        message = f"{state}. Try again when one ends. {_advice(shortfall, sizing, admitted)}"
        return Refused(429, "holds", message.strip(), retry=True, headers=headers)
    state = f"{budget} is used up: {spent}" if used >= cap.limit else f"{left}: {spent}, and {need}"
    reset = f"It resets in {duration(shortfall.retry_after_s)}, at {when}."
    message = f"{state}. {reset} {_advice(shortfall, sizing, admitted)}"
    if admitted.key.origin == "sign-in":
        headers |= used_up_headers(shortfall)
        return Refused(429, "budget", message, headers=headers, error_type="billing_error")
    return Refused(429, "budget", message, headers=headers)


def _advice(shortfall: Shortfall, sizing: Sizing | None, admitted: Admitted) -> str:
    """Whether a smaller `max_tokens` would fit under every budget, beside the holds of now."""
    if sizing is None:
        return "A batch with fewer requests, or with a lower max_tokens, holds less."
    budgets = [each for each in (shortfall, *shortfall.others) if not each.cap.is_rate]
    fitting = min(_largest_max_tokens(each, sizing) for each in budgets)
    if fitting < 1 and shortfall.is_exhausted:  # other requests' holds will pass
        alone = (_largest_max_tokens(each, sizing, beside_holds=False) for each in budgets)
        fitting = min(alone)
    if fitting >= 1:
        is_claude_code = admitted.arrival.all_values(b"user-agent").startswith("claude-cli/")
        how = (
            ": set CLAUDE_CODE_MAX_OUTPUT_TOKENS well below that, to leave room for later turns"
            * is_claude_code
        )
        return f"A max_tokens of {fitting} or less would fit{how}."
    if shortfall.is_crowded:
        return ""
    cause = "ask the gateway's administrator for more"
    if shortfall.used < shortfall.cap.limit and sizing.is_unbounded:
        cause = "a document or thread that the gateway can't see is held as a full context window"
    elif shortfall.used < shortfall.cap.limit and sizing.server_tools:
        cause = "server tools need a large hold, which a low max_uses shrinks"
    return f"A smaller max_tokens would not fit: {cause}."


def _largest_max_tokens(shortfall: Shortfall, sizing: Sizing, *, beside_holds: bool = True) -> int:
    cap = shortfall.cap
    excess = shortfall.used + shortfall.held * beside_holds + shortfall.need - cap.limit
    each: int = getattr(sizing.each_output_token, cap.counter)
    if excess <= 0:
        return sizing.pace.most_tokens
    return (
        sizing.pace.most_tokens - math.ceil(excess / each) if each and cap.enforce == "hard" else 0
    )
