"""Shows each request to the finder of cache waste, and adds up what it finds in the ledger."""

import secrets
import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import Final

import msgspec

from thinwire.contract.cache.store import use_of
from thinwire.contract.waste.finder import WasteFinder
from thinwire.contract.waste.logged import LoggedSighting, logged, sealed
from thinwire.contract.waste.savings import Saving, row_of, savings_of
from thinwire.contract.waste.sighting import Waste, is_a_sum
from thinwire.contract.waste.signs import SIGN_S, Sign
from thinwire.gateway.billing.bookkeeper import Bookkeeper
from thinwire.gateway.config.active import ActiveConfig
from thinwire.gateway.observe.outcome import Outcome
from thinwire.gateway.observe.tallies import Tallies, Variety, read_tallies
from thinwire.ledger import Ledger, LedgerUnavailable
from thinwire.ledger.periods import end_of, last_months, periods_of
from thinwire.ledger.records import LedgerNote
from thinwire.protocol.api import JSONObject

_TOPIC: Final = "waste"
_MOST_PLACES: Final = 4
"""For one row, in one worker's day. Two are enough to show that its index varies."""
_UNJUDGED: Final = LoggedSighting()


class WasteWatcher:
    def __init__(self, bookkeeper: Bookkeeper, tallies: Tallies) -> None:
        self._bookkeeper, self._tallies, self._finder = bookkeeper, tallies, WasteFinder()
        self._places = Variety(_MOST_PLACES, each_day=True)
        self._secret = secrets.token_bytes(32)

    def see(
        self, outcome: Outcome, line: JSONObject, config: ActiveConfig
    ) -> tuple[Waste | None, LoggedSighting]:
        """Its waste, even if that is only suspected so far, and what it was judged by."""
        kept = _basis_of(outcome, config)
        if kept is _UNJUDGED and not outcome.charge.cost.cache_read_input_tokens:
            return None, kept
        judgement = self._finder.add(logged(outcome.arrival.id, line, kept))
        for waste in judgement.counted:
            self._count(waste)
        return next((w for w in judgement.counted if w.requests), judgement.suspected), kept

    def for_a_log(self, kept: LoggedSighting) -> LoggedSighting:
        return sealed(kept, self._secret)

    async def tick(self) -> None:
        """Trade signs with the other workers, and then count the suspicions that still stand."""
        if self._bookkeeper.is_down:
            return
        runs, signs = self._finder.runs, self._finder.signs
        ledger, now_s = self._bookkeeper.ledger, time.time()
        with suppress(LedgerUnavailable):
            if news := list(signs.news.items()):
                await ledger.remember([LedgerNote(_name(s), str(at), SIGN_S) for s, at in news])
                for sign, _ in news:
                    signs.news.pop(sign, None)
            if asked := {_name(sign): sign for sign in runs.questions(now_s)}:
                for name, at_s in (await ledger.recall(list(asked))).items():
                    signs.heard(asked[name], float(at_s))
                for waste in runs.confirmed(now_s):
                    self._count(waste)

    def _count(self, waste: Waste) -> None:
        row, day = row_of(waste.key, waste.cause, waste.place), _last_day(time.time())
        place = waste.place if self._places.admits(row, waste.place) else row[2]
        for figure in ("requests", "nanousd"):
            if amount := getattr(waste, figure):
                self._tallies.add(_TOPIC, (waste.key, waste.cause, place, figure), amount, day)


def _basis_of(outcome: Outcome, config: ActiveConfig) -> LoggedSighting:
    """Only a request whose line has the API's own counts, for one reading of the prompt."""
    meter, fingerprint = outcome.attempts.meter, outcome.inspection.fingerprint
    if not (fingerprint and meter.usage and outcome.charge.cost.nanousd) or outcome.charge.late:
        return _UNJUDGED
    use = use_of(meter.usage)
    if is_a_sum(meter.usage, (block["type"] for block in meter.outline)):
        return _UNJUDGED
    prices = config.prices.marked_up(meter.leg.markup)
    model = meter.model if prices.find(meter.model) else outcome.model
    return LoggedSighting(
        ready_ms=round(max(meter.answered_s - outcome.arrival.started_s, 0) * 1000, 3),
        write_1h_tokens=use.write_1h_tokens,
        tariff=prices.tariff(model, use.tokens, meter.usage),
        fingerprint=fingerprint,
    )


def _name(sign: Sign) -> str:
    return f"cache read {msgspec.json.encode(sign).decode()}"


def _last_day(time_s: float) -> str:
    """A month's totals are counts of its last day, so they are kept for a month after it."""
    return periods_of(end_of("month", time_s) - 1).day


def months_kept() -> list[str]:
    """This one and the last."""
    return last_months(2)[::-1]


async def read_savings(ledger: Ledger, month: str) -> list[Saving]:
    start_s = datetime.strptime(month, "%Y-%m").replace(tzinfo=UTC).timestamp()
    found = await read_tallies(ledger, _TOPIC, [_last_day(start_s)])
    return savings_of(
        (key, cause, place, *((amount, 0) if figure == "requests" else (0, amount)))
        for (key, cause, place, figure), (amount, _) in found.items()
    )
