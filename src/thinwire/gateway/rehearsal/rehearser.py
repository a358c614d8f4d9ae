"""Takes each forwarded request whose model has a successor, and has it checked later.

A request's own path only puts its body in line. The check runs in a process of its own, not one of
admission's, and rests so as to keep to its share of a core. What then finds no room, or waits for
too long, is counted as seen but not checked.
"""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Final

from thinwire.gateway.admit.inspector import terms_of_arrival
from thinwire.gateway.admit.permissions import Admitted
from thinwire.gateway.billing.bookkeeper import Bookkeeper
from thinwire.gateway.billing.chat_meter import ChatMeter
from thinwire.gateway.config.active import ActiveConfig
from thinwire.gateway.config.successors import Move
from thinwire.gateway.log import log
from thinwire.gateway.observe.outcome import Outcome
from thinwire.gateway.observe.tallies import Tallies
from thinwire.gateway.offload import Helpers, OutOfTime
from thinwire.gateway.rehearsal.history import compare_histories
from thinwire.gateway.rehearsal.repricing import reprice
from thinwire.gateway.rehearsal.scores import Scorer
from thinwire.gateway.rehearsal.trial import Audition, Rehearsed, try_some
from thinwire.gateway.rehearsal.waiting import WaitingRoom
from thinwire.telemetry.gateway_metrics import GatewayMetrics

_CPU_SHARE: Final = 0.25
_BURST_CPU_S: Final = 2
"""How much it may use at once, after it has been idle."""
_TICK_S: Final = 1
_LAST_CHECKS_S: Final = 3
_PAUSE_AFTER_FAILURE_S: Final = 1


class Rehearser:
    def __init__(self, bookkeeper: Bookkeeper, tallies: Tallies, metrics: GatewayMetrics) -> None:
        self._bookkeeper, self._scorer, self._metrics = bookkeeper, Scorer(tallies), metrics
        self._helpers, self._waiting = Helpers(1), WaitingRoom()
        self._rested_s = float("-inf")
        """When its share will have made up for the CPU that it has used."""

    def offer(self, admitted: Admitted, body: bytes, config: ActiveConfig) -> None:
        inspection = admitted.inspection
        endpoint = admitted.route.endpoint
        known = config.rehearsals
        if endpoint == "batch":
            named = Counter[str]()
            for kind in inspection.entries:
                named[kind.model] += kind.count
        elif endpoint and inspection.model in known:
            named = Counter([inspection.model])
        else:
            return
        if moves := {name: known[name] for name in named if name in known}:
            requests = Counter[Move]()
            for name, move in moves.items():
                requests[move] += named[name]
            terms, key = terms_of_arrival(admitted.arrival, endpoint), admitted.key
            self._waiting.add(key.name, Audition(body, terms, key.vetting, moves, requests))

    def price(self, outcome: Outcome, config: ActiveConfig) -> None:
        """Every reply is priced, whether or not its request is checked."""
        meter, charge = outcome.attempts.meter, outcome.charge
        if (
            (move := config.rehearsals.get(meter.leg.model))
            and outcome.key_name
            and not isinstance(meter, ChatMeter)
            and charge.cost.tokens
        ):
            cost = reprice(move, charge.used, meter, config.prices.marked_up(meter.leg.markup))
            self._scorer.add_cost(outcome.key_name, move, cost)

    async def tick(self) -> None:
        self._waiting.skip_stale()
        self._count_skipped()
        end_s = time.monotonic() + _TICK_S
        while self._waiting and self._rested_s <= time.monotonic() < end_s:
            await self._take_turn()

    async def close(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_LAST_CHECKS_S):
                while self._waiting:
                    await self._take_turn()
        self._waiting.skip_stale(0)
        self._count_skipped()

    async def _take_turn(self) -> None:
        key, waiters = self._waiting.take_turn()
        auditions, began_s = [waiter.audition for waiter in waiters], time.monotonic()
        results: Sequence[dict[Move, Rehearsed]] = [{}] * len(waiters)
        cpu_s = 0.0
        try:
            tried, cpu_s = await asyncio.wrap_future(self._helpers.submit(try_some, auditions))
            trials = [pair for each in tried for pair in each.items()]
            await compare_histories(key, trials, self._bookkeeper)
            results = tried
        except (Exception, OutOfTime) as error:  # whose text could quote a body
            log.error("A rehearsal failed (%s), so it counts as not checked.", type(error).__name__)
            cpu_s = time.monotonic() - began_s + _PAUSE_AFTER_FAILURE_S
        finally:
            self._count_turn(key, auditions, results)
            self._waiting.end_turn(key, cpu_s, waiters[len(results) :])
            earliest_s = began_s - _BURST_CPU_S / _CPU_SHARE
            self._rested_s = max(self._rested_s, earliest_s) + cpu_s / _CPU_SHARE

    def _count_skipped(self) -> None:
        for (key, move), requests in self._waiting.take_skipped().items():
            self._count(key, move, [(requests, Rehearsed())])

    def _count_turn(
        self, key: str, auditions: Sequence[Audition], results: Sequence[dict[Move, Rehearsed]]
    ) -> None:
        by_move = defaultdict[Move, list[tuple[int, Rehearsed]]](list)
        for audition, trials in zip(auditions, results, strict=False):
            for move, requests in audition.requests.items():
                by_move[move].append((requests, trials.get(move) or Rehearsed()))
        for move, seen in by_move.items():
            self._count(key, move, seen)

    def _count(self, key: str, move: Move, seen: Sequence[tuple[int, Rehearsed]]) -> None:
        """Each of `seen` is a number of requests, and what came of those that were checked."""
        found = Counter[str]()
        for requests, trial in seen:
            self._scorer.add_trial(key, move, requests, trial)
            found["passes"] += trial.checked - trial.would_fail
            found["would_fail"] += trial.would_fail
            found["unchecked"] += requests - trial.checked
        self._metrics.rehearsed(key, *move, found)
