"""Finds edited histories, by keeping in the ledger what each thinking block first came behind."""

from collections.abc import Sequence
from typing import Final

from thinwire.contract.history import edited_history
from thinwire.gateway.billing.bookkeeper import Bookkeeper
from thinwire.gateway.config.successors import Move
from thinwire.gateway.rehearsal.trial import Rehearsed, breach_of
from thinwire.ledger import Ledger, LedgerUnavailable
from thinwire.ledger.records import LedgerNote
from thinwire.models.catalogue import catalogue, find_model

_KEEP_S: Final = 6 * 3600
"""There is a note for each turn of each conversation, so they can't be kept for long."""


async def compare_histories(
    key: str, trials: Sequence[tuple[Move, Rehearsed]], bookkeeper: Bookkeeper
) -> None:
    """Completes these trials, which are in the order in which their requests came."""
    bound = [(move, trial) for move, trial in trials if trial.bindings]
    sent = {each.seal: each.prefix for _, trial in reversed(bound) for each in trial.bindings}
    earlier = None
    if sent and not bookkeeper.is_down:
        earlier = await _first_prefixes(key, sent, bookkeeper.ledger)
    for move, trial in bound:
        if earlier is not None:
            _judge(move, trial, earlier)
        elif not trial.would_fail:  # it can't be said to pass
            trial.checked, trial.breaches = 0, {}


async def _first_prefixes(key: str, sent: dict[str, str], ledger: Ledger) -> dict[str, str] | None:
    names = {f"bound {seal} {key}": seal for seal in sent}
    try:
        known, taken = await ledger.recall(list(names)), []
        for name, seal in names.items():
            note = LedgerNote(name, sent[seal], _KEEP_S)
            if name not in known and not await ledger.remember_first(note):
                taken.append(name)  # by another worker, just now
        known |= await ledger.recall(taken) if taken else {}
    except LedgerUnavailable:
        return None
    return sent | {names[name]: prefix for name, prefix in known.items()}


def _judge(move: Move, trial: Rehearsed, earlier: dict[str, str]) -> None:
    successor, model = catalogue()[move.successor], find_model(move.model)
    if not (finding := edited_history(trial.bindings, earlier, successor, "messages")):
        return
    breach = breach_of(finding)
    breach.requests = 1
    is_news = model is None or model.prefix_binding != successor.prefix_binding
    if finding.severity == "error":
        trial.breaches["rules", finding.code], trial.would_fail = breach, 1
        trial.already_fail |= not is_news
    elif is_news:
        trial.breaches["warnings", finding.code] = breach
