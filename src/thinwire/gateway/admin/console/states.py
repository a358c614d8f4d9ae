"""Whether a key works, and if not why."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Final

from thinwire.gateway.admin.console.look import Look
from thinwire.gateway.admin.key_list import state_of
from thinwire.gateway.observe.troubles import RefusalCount
from thinwire.ledger.periods import periods_of
from thinwire.ledger.records import TOTAL, team_scope
from thinwire.ledger.standing import Budget

REFUSED_LATELY_MINUTES: Final = 15
_LATELY: Final = f"in the last {REFUSED_LATELY_MINUTES} minutes"
STATES: Final = {
    "active": "Nothing stands in its way.",
    "over budget": "A budget that applies to it is used up.",
    "budget-limited": f"A budget had too little left for one of its requests {_LATELY}.",
    "rate-limited": f"It has met a rate limit {_LATELY}.",
    "expired": "Its `expires` has passed, so it is refused.",
    "revoked": "It is `disabled`, so it is refused.",
    "unusable": "It no longer fits the config. `thinwire keys list` says why.",
    "removed": "There is no such key now. What it spent stays in the books.",
}
_STATE_OF_REASON: Final = {
    "budget": "budget-limited",
    "holds": "budget-limited",
    "rate": "rate-limited",
}


def lately(refusals: Iterable[RefusalCount], now_s: float) -> list[RefusalCount]:
    """Without those by a budget whose period has ended since."""
    found, now = [], periods_of(now_s)
    for each in refusals:
        period = each.limit.rpartition("_")[2]
        has_reset = (
            period in ("day", "month") and getattr(periods_of(each.last_s), period) not in now
        )
        if each.last_s > now_s - REFUSED_LATELY_MINUTES * 60 and not has_reset:
            found.append(each)
    return found


def is_used_up(budget: Budget) -> bool:
    return budget.share >= 1 and budget.enforce != "warn"


class KeyStates:
    def __init__(self, look: Look, budgets: list[Budget], refusals: list[RefusalCount]) -> None:
        self._settings, self._stored = look.settings, look.keyring.stored.shelf.seen
        self.budgets = defaultdict[str, list[Budget]](list)
        """By scope."""
        for budget in budgets:
            self.budgets[budget.key].append(budget)
        self._used_up = {budget.key for budget in budgets if is_used_up(budget)}
        self._refused = {
            each.key: _STATE_OF_REASON[each.reason]
            for each in reversed(lately(refusals, look.now_s))
            if each.limit
        }

    def of(self, name: str, team: str | None) -> str:
        """One of `STATES`."""
        key = self._settings.keys.get(name)
        if key is None and not self._settings.issuer_of(name):
            return "unusable" if name in self._stored else "removed"
        if key and (state := state_of(key)) != "active":
            return state
        if not self._used_up.isdisjoint((name, team_scope(team or ""), TOTAL)):
            return "over budget"
        return self._refused.get(name, "active")
