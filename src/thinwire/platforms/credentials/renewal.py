"""Keeps a credential fresh.

Fetching one can block for seconds, so it runs in a thread of its own, one at a time, and all
requests share the result. It begins ahead of expiry, while requests go on with the old one. Times
are on the wall clock, since the monotonic one stops while a machine sleeps.
"""

import threading
import time
from base64 import urlsafe_b64decode
from collections.abc import Awaitable, Callable
from contextvars import copy_context
from math import inf
from typing import TYPE_CHECKING, Any, Final

import msgspec

from thinwire.common.errors import AnthropicError
from thinwire.common.extras import MissingExtra, naming_extras
from thinwire.http.blocking import Clock
from thinwire.http.deadlines import Deadlines
from thinwire.http.failures import TransportError
from thinwire.protocol.errors import APIConnectionError

if TYPE_CHECKING:
    from concurrent.futures import Future

_RENEW_BEFORE_S: Final = 120
_STALE_BEFORE_S: Final = 30
_PAUSE_AFTER_FAILURE_S: Final = 1
_LONG_PAUSE_S: Final = 30
"""Between fetches that no request waits for, or that gave something that was then refused."""
_HUNG_AFTER_S: Final = 120


class Grant(msgspec.Struct, frozen=True):
    """A bearer token or, for AWS, a key and its session token."""

    token: str
    expires_s: float = inf
    key_id: str = ""
    secret: str = ""
    project: str | None = None

    def __repr__(self) -> str:
        return "Grant(...)"


Source = Callable[[], Grant | str | Awaitable[str]]
"""Fetches a credential. Of what it raises, only an `AnthropicError` is taken to hold no secret."""


class NoCredential(AnthropicError):
    """For a source that knows the remedy better than its platform does."""


class _Failure(msgspec.Struct, frozen=True):
    message: str
    cause: BaseException | None = None


def no_credential(message: str) -> TransportError:
    return TransportError(APIConnectionError(message), message, was_sent=False)


class Credential:
    fault: str | None = None
    """Why the latest fetch failed, if it did."""
    _grant: Grant | None = None
    _accepted: Grant | None = None
    _fetch: "tuple[Future[Grant | _Failure], threading.Thread] | None" = None
    _renew_s = _stale_s = _began_s = _failed_s = _forced_s = -inf

    def __init__(self, source: Source, remedy: str, clock: Clock) -> None:
        self._source, self._remedy, self._clock = source, remedy, clock
        self._lock = threading.Lock()

    async def grant(self, deadlines: Deadlines) -> Grant:
        """Raises `TransportError`, which says what to set."""
        grant, now_s, stale_s = self._grant, time.time(), self._stale_s
        if grant and now_s < self._renew_s:
            return grant
        fetch = self._shared_fetch(_PAUSE_AFTER_FAILURE_S)
        if grant and now_s < stale_s:
            return grant
        if not fetch.done():
            await self._clock.wait(fetch, deadlines.wait_s(connecting=True))
        result = fetch.result() if fetch.done() else self._failure("No credential came in time.")
        if isinstance(result, _Failure):
            raise no_credential(result.message) from result.cause
        return result

    def keep_fresh(self) -> None:
        """Call this now and then, and no request will have to wait. It does not wait either."""
        if time.time() >= self._renew_s:
            self._shared_fetch(_LONG_PAUSE_S)

    def accepted(self, grant: Grant) -> None:
        self._accepted = grant

    def may_renew(self, refused: Grant) -> bool:
        """Forget a grant that was refused, unless a new one has just fared no better."""
        with self._lock:
            if refused is self._grant:
                if refused is not self._accepted and time.time() < self._forced_s + _LONG_PAUSE_S:
                    return False
                self._grant, self._renew_s, self._forced_s = None, -inf, time.time()
            return True

    def _shared_fetch(self, pause_s: float) -> "Future[Grant | _Failure]":
        from concurrent.futures import Future

        with self._lock:
            now_s = time.time()
            if self._fetch:
                future, thread = self._fetch
                # A forked child has the future, but not the thread.
                if (
                    not future.done()
                    and thread.is_alive()
                    and now_s < self._began_s + _HUNG_AFTER_S
                ):
                    return future
                if future.done() and now_s < max(self._renew_s, self._failed_s + pause_s):
                    return future
            future = Future()
            future.set_running_or_notify_cancel()  # so that no waiter can cancel it
            work = (self._run, future, self._clock.finisher())
            thread = threading.Thread(target=copy_context().run, args=work, daemon=True)
            self._fetch, self._began_s = (future, thread), now_s
            thread.start()
            return future

    def _run(self, future: "Future[Grant | _Failure]", finish: Callable[[Any], Any]) -> None:
        result: Grant | _Failure
        try:
            with naming_extras():
                found = self._source()
            result = _as_grant(finish(found) if isinstance(found, Awaitable) else found)
        except MissingExtra as error:
            result = _Failure(f"No credential can be found, since {error}.")
        except NoCredential as error:
            result = _Failure(str(error))
        except AnthropicError as error:
            result = self._failure(str(error), error.__cause__)
        except BaseException as error:  # a library's text may quote what it was given
            result = self._failure(f"No credential could be had ({type(error).__name__}).", error)
        with self._lock:
            now_s = time.time()
            if isinstance(result, _Failure):
                self.fault, self._failed_s = result.message, now_s
            else:
                left_s = max(result.expires_s - now_s, 0)
                lead_s = _RENEW_BEFORE_S if left_s > _RENEW_BEFORE_S + 1 else left_s / 2
                self._renew_s = now_s + left_s - lead_s
                self._stale_s = now_s + left_s - min(_STALE_BEFORE_S, left_s / 4)
                self._grant, self.fault, self._failed_s = result, None, -inf
            future.set_result(result)

    def _failure(self, what: str, cause: BaseException | None = None) -> _Failure:
        return _Failure(f"{what} {self._remedy}", cause)


def _as_grant(found: object) -> Grant:
    if isinstance(found, str):
        found = Grant(found.strip(), _expiry_s(found))
    elif isinstance(found, Grant) and found.expires_s <= time.time():
        raise AnthropicError("The credential has expired.")
    if not (isinstance(found, Grant) and (text := found.key_id + found.token)):
        raise AnthropicError("The credential is empty, or is not text.")
    if not (text.isascii() and text.isprintable()):
        raise AnthropicError("The credential is not one line of ASCII text.")
    return found


def _expiry_s(token: str) -> float:
    """A JWT says when it expires. Any other token is used only by the requests that wait for it."""
    try:
        return float(msgspec.json.decode(urlsafe_b64decode(token.split(".")[1] + "=="))["exp"])
    except (ValueError, LookupError, TypeError):
        return 0
