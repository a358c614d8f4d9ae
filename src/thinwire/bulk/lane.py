"""Finds the rate limit of one model, and keeps under it.

A reply's headers say what is left in each of the API's buckets. Requests go freely while all have
room, and otherwise as fast as the emptiest refills, so that hardly any is refused.

Headers may be missing, or miss a limit. So the requests in flight are also kept to a window, as in
TCP: it grows fast until the first 429, each 429 halves it, and it then grows slowly. A 429 also
shuts the lane for as long as it asks.
"""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Final, NamedTuple

from thinwire.models.prices import token_count
from thinwire.protocol.messages import Message

_FIRST_WINDOW: Final = 8
_FAST_GROWTH: Final = 2
_SLOW_GROWTH: Final = 0.1
_BUCKET_PERIOD_S: Final = 60
_SPARE: Final = 0.02
"""The share of a bucket that is left in it, since what remains is rounded and may be stale."""
_AVERAGED_REPLIES: Final = 20


class Wakeup:
    """Lets tasks wait for a condition on state that other tasks change."""

    def __init__(self) -> None:
        self._event = asyncio.Event()

    def notify(self) -> None:
        self._event.set()
        self._event.clear()

    async def until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            await self._event.wait()

    async def at_most(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._event.wait()


class Ticket(NamedTuple):
    number: int
    at_s: float


class RateLane:
    def __init__(self) -> None:
        self.window: float = _FIRST_WINDOW
        self.successes = 0
        self.refusals = 0
        """Rounds of 429s since the last success."""
        self._queue, self._wakeup = asyncio.Lock(), Wakeup()
        self._in_flight = self._issued = self._latest_reply = self._last_cut = 0
        self._shut_until_s = self._next_turn_s = self._gap_s = 0.0
        self._input_tokens = self._output_tokens = 0.0
        """Of an average reply."""

    async def enter(self) -> Ticket:
        """Wait for a turn, in the order of asking. Whoever has one must `leave`."""
        async with self._queue:
            await self._wakeup.until(lambda: self._in_flight < self.window)
            while (wait_s := max(self._shut_until_s, self._next_turn_s) - time.monotonic()) > 0:
                await self._wakeup.at_most(wait_s)
        now_s = time.monotonic()
        self._in_flight, self._issued = self._in_flight + 1, self._issued + 1
        self._next_turn_s = max(self._next_turn_s, now_s - _BUCKET_PERIOD_S) + self._gap_s
        return Ticket(self._issued, now_s)

    def leave(self) -> None:
        self._in_flight -= 1
        self._wakeup.notify()

    def refused(self, ticket: Ticket, pause_s: float) -> None:
        self._shut_until_s = max(self._shut_until_s, time.monotonic() + pause_s)
        if ticket.number > self._last_cut:  # what was already in flight is no new evidence
            self.window = max(min(self.window, self._in_flight) / 2, 1)
            self._last_cut, self.refusals = self._issued, self.refusals + 1

    def succeeded(self, ticket: Ticket, message: Message) -> None:
        self.window += _SLOW_GROWTH if self._last_cut else _FAST_GROWTH
        self.successes, self.refusals = self.successes + 1, 0
        usage, weight = message.get("usage"), 1 / min(self.successes, _AVERAGED_REPLIES)
        fresh = token_count(usage, "input_tokens")
        fresh += token_count(usage, "cache_creation_input_tokens")
        self._input_tokens += weight * (fresh - self._input_tokens)
        self._output_tokens += weight * (token_count(usage, "output_tokens") - self._output_tokens)
        if ticket.number > self._latest_reply:
            self._latest_reply = ticket.number
            self._pace_by(ticket, message)

    def _pace_by(self, ticket: Ticket, message: Message) -> None:
        """The headers tell of the ticket's time, so later turns are taken off what they show."""
        limits, turns = message.response.rate_limits, self._issued - ticket.number + 1
        self._next_turn_s, self._gap_s = -math.inf, 0
        for bucket, need in (
            (limits.requests, 1),
            (limits.input_tokens, self._input_tokens),
            (limits.output_tokens, self._output_tokens),
        ):
            if bucket and bucket.limit:
                unit_s = _BUCKET_PERIOD_S / bucket.limit
                shortfall = turns * need - max(bucket.remaining - _SPARE * bucket.limit, 0)
                self._next_turn_s = max(self._next_turn_s, ticket.at_s + shortfall * unit_s)
                self._gap_s = max(self._gap_s, need * unit_s)
