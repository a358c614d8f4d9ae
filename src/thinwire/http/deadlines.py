"""The four deadlines of a call."""

import time
from math import inf
from operator import attrgetter
from typing import Any, Final, Protocol

from thinwire.http.failures import TransportError
from thinwire.protocol.errors import APITimeoutError, Deadline
from thinwire.protocol.sentinels import Omit, omit

# Sockets and timers refuse an infinite wait.
_LONGEST_WAIT_S: Final = 1_000_000.0
_DEADLINES: Final = ("connect_s", "first_byte_s", "idle_s", "total_s")
_values: Final = attrgetter(*_DEADLINES)
_Seconds = float | Omit | None


class Timeout:
    """Deadlines in seconds. `None` turns one off.

    The official SDK's spelling works too, as in `Timeout(60, connect=5)`. It has no total: `read`
    bounds both the first byte and a silence, and `write` and `pool` are part of the former.
    """

    __slots__ = (*_DEADLINES, "_alone")

    connect_s: float | None
    """To open a connection, TLS included."""
    first_byte_s: float | None
    """From the start of an attempt to the first byte of the reply's body."""
    idle_s: float | None
    """The longest silence once the reply's headers have come. A ping ends a silence."""
    total_s: float | None
    """The whole call: every attempt, every wait between them, and reading the stream."""

    def __init__(
        self,
        first: _Seconds = omit,
        /,
        first_byte_s: float | None = 600,
        idle_s: float | None = 300,
        total_s: float | None = 3600,
        *,
        connect_s: float | None = 10,
        timeout: _Seconds = omit,
        connect: _Seconds = omit,
        read: _Seconds = omit,
        write: _Seconds = omit,
        pool: _Seconds = omit,
    ) -> None:
        rest = first_byte_s, idle_s, total_s
        # One number alone is the connect deadline to `Client`, and every deadline to the SDK.
        self._alone = first if rest == (600, 300, 3600) else omit
        if (timeout, connect, read, write, pool) == (omit,) * 5:
            values = _given(first, connect_s), *rest
        else:
            self._alone, each = omit, _given(timeout, _given(first, None))
            values = _given(connect, each), _given(read, each), _given(read, each), None
        for name, value in zip(_DEADLINES, values, strict=True):
            if value is not None and not (isinstance(value, int | float) and value > 0):
                raise ValueError(
                    f"A timeout is a positive number of seconds or None, not {value!r}. "
                    "To set each deadline, use thinwire.Timeout."
                )
            setattr(self, name, value)

    @property
    def connect(self) -> float | None:
        return self.connect_s

    @property
    def read(self) -> float | None:
        return self.first_byte_s

    write = pool = read

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Timeout) and _values(self) == _values(other)

    def __hash__(self) -> int:
        return hash(_values(self))

    def __repr__(self) -> str:
        return f"Timeout({', '.join(f'{name}={getattr(self, name)}' for name in _DEADLINES)})"


class SdkTimeout(Protocol):
    """Such as `httpx.Timeout`."""

    @property
    def connect(self) -> float | None: ...
    @property
    def read(self) -> float | None: ...


AnyTimeout = Timeout | SdkTimeout | float | None


def _given(value: _Seconds, default: float | None) -> float | None:
    return default if isinstance(value, Omit) else value


def as_timeout(value: Any) -> Timeout:
    """A number is the total deadline, which no shorter wait for the reply then undercuts."""
    if isinstance(value, Timeout):
        return value
    if hasattr(value, "read"):
        return Timeout(connect=value.connect, read=value.read)
    return Timeout(first_byte_s=None, idle_s=None, total_s=value)


def as_sdk_timeout(value: Any) -> Timeout:
    """A number bounds each wait, and not their sum."""
    if isinstance(value, Timeout) and not isinstance(value._alone, Omit):  # noqa: SLF001
        value = value._alone  # noqa: SLF001
    return as_timeout(value) if hasattr(value, "read") else Timeout(value, read=value)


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
