"""`GET /thinwire/me`: what the caller's own key may do, and how much of its budgets is left."""

import time

from thinwire.gateway.billing.bookkeeper import Bookkeeper
from thinwire.gateway.billing.wording import timestamp
from thinwire.gateway.config.service_key import ServiceKey
from thinwire.gateway.server.refusal import ledger_is_down
from thinwire.ledger import LedgerUnavailable
from thinwire.ledger.records import kind_of
from thinwire.ledger.standing import Budget, read_standing
from thinwire.protocol.api import JSONObject


async def own_limits(key: ServiceKey, bookkeeper: Bookkeeper) -> JSONObject:
    """Raises `Refused` while the ledger is down."""
    try:
        budgets = await bookkeeper.ask(
            read_standing, bookkeeper.ledger, key.caps, time.time(), insist=True
        )
    except LedgerUnavailable:
        raise ledger_is_down() from None
    return {
        "key": key.name,
        "team": key.settings.team,
        "models": key.models,
        "expires": key.settings.expires,
        "budgets": sorted(map(described, budgets), key=lambda budget: budget["scope"]),
        "rates": [
            {"scope": kind_of(cap.scope), "name": cap.name, "limit": cap.limit}
            for cap in key.caps
            if cap.is_rate
        ],
    }


def described(budget: Budget) -> JSONObject:
    number = float if budget.unit == "usd" else int
    return {
        "scope": kind_of(budget.key),
        "name": budget.name,
        "limit": number(budget.limit),
        "spent": number(budget.used),
        "held": number(budget.held),
        "resets_at": timestamp(budget.resets_s),
        "raised": number(budget.raised),
        "enforce": budget.enforce,
    }
