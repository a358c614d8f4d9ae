"""The headers by which Claude Code, after `/login`, shows a budget's warnings and its refusal."""

import math
import time
from contextlib import suppress
from typing import Final

from thinwire.gateway.billing.bookkeeper import Bookkeeper
from thinwire.gateway.config.service_key import ServiceKey
from thinwire.gateway.server.responder import Responder
from thinwire.ledger import LedgerUnavailable
from thinwire.ledger.limits import Shortfall
from thinwire.ledger.standing import Budget, read_standing

_PREFIX: Final = "anthropic-ratelimit-unified-"
_THRESHOLDS: Final = (0.95, 0.75)


async def tell_of_budgets(key: ServiceKey, bookkeeper: Bookkeeper, responder: Responder) -> None:
    """Of the fullest that can stop this person. The upstream's own figures are not about them."""
    responder.withheld = _PREFIX.encode()
    caps = [cap for cap in key.caps if cap.can_refuse]
    with suppress(LedgerUnavailable):
        if budgets := await bookkeeper.ask(read_standing, bookkeeper.ledger, caps, time.time()):
            headers = _standing_headers(max(budgets, key=lambda budget: budget.share))
            responder.extra_headers += [(name.encode(), headers[name].encode()) for name in headers]


def used_up_headers(shortfall: Shortfall) -> dict[str, str]:
    """With `representative-claim` or `overage-status`, it would not show our message."""
    return _prefixed(
        shortfall.retry_at_s,
        {
            "status": "rejected",
            "overage-utilization": "1",
            "overage-surpassed-threshold": "1",
            "overage-period": "daily" if shortfall.cap.period == "day" else "monthly",
            "overage-disabled-reason": "org_spend_cap_reached",
        },
    )


def _standing_headers(budget: Budget) -> dict[str, str]:
    share = min(math.floor(round(100 * budget.share, 6)), 99) / 100
    passed = next((threshold for threshold in _THRESHOLDS if share >= threshold), None)
    status = "allowed_warning" if passed else "allowed"
    values = {"status": status, "overage-status": status, "representative-claim": "overage"}
    values["overage-utilization"] = f"{share:g}"
    if passed:
        values["overage-surpassed-threshold"] = f"{passed:g}"
    return _prefixed(budget.resets_s, values)


def _prefixed(resets_s: float, values: dict[str, str]) -> dict[str, str]:
    resets = dict.fromkeys(("reset", "overage-reset"), str(round(resets_s)))
    return {_PREFIX + name: value for name, value in (values | resets).items()}
