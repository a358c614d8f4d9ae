"""The four deadlines of a call."""

import time
from math import inf
from typing import Final

import msgspec

from thinwire.http.failures import TransportError
from thinwire.protocol.errors import APITimeoutError, Deadline

# Sockets and timers refuse an infinite wait.
_LONGEST_WAIT_S: Final = 1_000_000.0


class Timeout(msgspec.Struct, frozen=True):
    """Deadlines in seconds. `None` turns one off."""

    connect_s: float | None = 10
    """To open a connection, TLS included."""
    first_byte_s: float | None = 600
    """From the start of an attempt to the first byte of the reply's body."""
    idle_s: float | None = 300
    """The longest silence once the reply's headers have come. A ping ends a silence."""
    total_s: float | None = 3600
    """The whole call: every attempt, every wait between them, and reading the stream."""

    def __post_init__(self) -> None:
        for value in msgspec.structs.astuple(self):
            if value is not None and not (isinstance(value, int | float) and value > 0):
                raise ValueError(
                    f"A timeout is a positive number of seconds or None, not {value!r}. "
                    "To set each deadline, use thinwire.Timeout."
                )


def as_timeout(value: Timeout | float | None) -> Timeout:
    """A number is the total deadline, which no shorter wait for the reply then undercuts."""
    if isinstance(value, Timeout):
        return value
    return Timeout(first_byte_s=None, idle_s=None, total_s=value)


class Deadlines:
    """Tells a transport how long it may wait, and which deadline it was if the wait runs out."""

    __slots__ = ("_end", "_first_byte_due", "_idle_s", "_nearest", "timeout")

    def __init__(self, timeout: Timeout) -> None:
        self.timeout = timeout
        self._end = time.monotonic() + (timeout.total_s or inf)
        self._first_byte_due = self._idle_s = inf
        self._nearest: Deadline = "total"

    def begin_attempt(self) -> None:
        self._first_byte_due = time.monotonic() + (self.timeout.first_byte_s or inf)
        self._idle_s = inf

    def limit_silence(self, seconds: float | None = None) -> None:
        """From now on a read may wait only this long: by default, the timeout's `idle_s`."""
        self._idle_s = seconds or self.timeout.idle_s or inf

    def end_first_byte_wait(self) -> None:
        """The first-byte deadline no longer applies to this attempt."""
        self._first_byte_due = inf

    def end_within(self, seconds: float) -> None:
        self._end = min(self._end, time.monotonic() + seconds)

    def allow(self, wait_s: float) -> bool:
        """Whether any of the total would be left after this wait."""
        return time.monotonic() + wait_s < self._end

    def wait_s(self, *, connecting: bool = False) -> float:
        """The time to the nearest deadline. Raises its error if it has passed."""
        only_idle = self._end == self._first_byte_due == inf and not connecting
        if only_idle and self._idle_s < _LONGEST_WAIT_S:
            self._nearest = "idle"  # as for each chunk of a relayed stream, so spare the clock
            return self._idle_s
        now = time.monotonic()
        wait, self._nearest = self._end - now, "total"
        if self._first_byte_due - now < wait:
            wait, self._nearest = self._first_byte_due - now, "first-byte"
        if self._idle_s < wait:
            wait, self._nearest = self._idle_s, "idle"
        if connecting and (connect_s := self.timeout.connect_s or inf) < wait:
            wait, self._nearest = connect_s, "connect"
        if wait <= 0:
            raise self.expired()
        return min(wait, _LONGEST_WAIT_S)

    def expired(self, deadline: Deadline | None = None) -> TransportError:
        """The error for `deadline`, or else for the one that `wait_s` last counted to."""
        deadline = deadline or self._nearest
        seconds = getattr(self.timeout, f"{deadline.replace('-', '_')}_s")
        error = APITimeoutError(deadline, seconds)
        if deadline == "connect":
            return TransportError(error, "ConnectionTimeoutError", was_sent=False)
        return TransportError(error, "TimeoutError")
