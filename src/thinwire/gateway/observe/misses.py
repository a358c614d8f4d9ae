"""Counts the requests that the API called invalid, although the checker found no error in them."""

from typing import Final, NamedTuple

from thinwire.contract.findings import has_errors
from thinwire.gateway.observe.errors import error_in
from thinwire.gateway.observe.outcome import Outcome
from thinwire.gateway.observe.tallies import Tallies, Variety, read_tallies, recent_days
from thinwire.gateway.observe.valueless import wording_of
from thinwire.gateway.observe.vocabulary import api_terms, plain_words
from thinwire.ledger import Ledger
from thinwire.protocol.errors import is_about_the_account
from thinwire.telemetry.gateway_metrics import GatewayMetrics

_TOPIC: Final = "misses"
_MOST_WORDINGS: Final = 50
"""For each key, in one worker's life, since a metric's label is never forgotten."""
_OTHERS: Final = "(other wordings)"


class Miss(NamedTuple):
    key: str
    wording: str
    requests: int
    last_s: int


class Misses:
    def __init__(self, tallies: Tallies, metrics: GatewayMetrics) -> None:
        self._tallies, self._metrics, self._wordings = tallies, metrics, Variety(_MOST_WORDINGS)
        api_terms()  # these are gathered on first use, which no caller should wait for
        plain_words()

    def notice(self, outcome: Outcome, refusal: bytes) -> None:
        key = outcome.caller.key if outcome.caller else None
        was_checked = key and key.vetting.check != "off" and outcome.inspection.is_readable
        was_checked = was_checked and not outcome.inspection.is_unchecked
        if not (key and was_checked) or has_errors(outcome.inspection.findings):
            return
        kind, message = error_in(refusal)
        if kind != "invalid_request_error" or is_about_the_account(wording := wording_of(message)):
            return
        if not self._wordings.admits(self._metrics.key_label(key.name), wording):
            wording = _OTHERS
        self._metrics.missed(key.name, wording)
        self._tallies.add(_TOPIC, (key.name, wording))


async def read_misses(ledger: Ledger, days: int) -> list[Miss]:
    """The commonest first."""
    found = await read_tallies(ledger, _TOPIC, recent_days(days))
    misses = [Miss(key, wording, *tally) for (key, wording), tally in found.items()]
    return sorted(misses, key=lambda miss: (-miss.requests, miss))
