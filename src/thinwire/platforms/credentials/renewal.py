"""Keeps a credential fresh.

Fetching one can block for seconds, so it runs in a thread of its own, one at a time, and all
requests share the result. It begins ahead of expiry, while requests go on with the old one. Times
are on the wall clock, since the monotonic one stops while a machine sleeps.
"""

import threading
import time
from collections.abc import Awaitable, Callable, Coroutine
from math import inf
from typing import TYPE_CHECKING, Final

import msgspec

from thinwire.common.errors import AnthropicError
from thinwire.common.extras import MissingExtra, naming_extras
from thinwire.http.blocking import AsyncClock, Clock
from thinwire.http.deadlines import Deadlines
from thinwire.http.failures import TransportError
from thinwire.protocol.errors import APIConnectionError

if TYPE_CHECKING:
    from concurrent.futures import Future

_RENEW_BEFORE_S: Final = 120
_STALE_BEFORE_S: Final = 30
_PAUSE_AFTER_FAILURE_S: Final = 1
_LONG_PAUSE_S: Final = 30
"""Between fetches that no request waits for, and after one that cured no refusal."""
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


Source = Callable[[], Grant]
"""Fetches a credential. Of what it raises, only an `AnthropicError` is taken to hold no secret."""
TokenProvider = Callable[[], str | Awaitable[str]]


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
    _fetch: "tuple[Future[Grant | _Failure], threading.Thread] | None" = None
    _renew_s = _stale_s = _began_s = _failed_s = _futile_s = -inf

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

    @property
    def last_token(self) -> str:
        return self._grant.token if self._grant else ""

    def keep_fresh(self) -> None:
        """Call this now and then, and no request will have to wait. It does not wait either."""
        if time.time() >= self._renew_s:
            self._shared_fetch(_LONG_PAUSE_S)

    def may_renew(self, refused: Grant) -> bool:
        """Forget a grant that was refused, unless to renew one has just been of no use."""
        with self._lock:
            if refused is self._grant:
                if time.time() < self._futile_s + _LONG_PAUSE_S:
                    return False
                self._grant, self._renew_s = None, -inf
            return True

    def renewal_was_futile(self) -> None:
        self._futile_s = time.time()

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
            thread = threading.Thread(target=self._run, args=(future,), daemon=True)
            self._fetch, self._began_s = (future, thread), now_s
            thread.start()
            return future

    def _run(self, future: "Future[Grant | _Failure]") -> None:
        result: Grant | _Failure
        try:
            with naming_extras():
                result = _vetted(self._source())
        except BaseException as error:
            result = self._failure_from(error)
        with self._lock:
            now_s = time.time()
            if self._fetch and self._fetch[0] is not future:
                pass  # it hung for so long that another has taken its place
            elif isinstance(result, _Failure):
                self.fault, self._failed_s = result.message, now_s
            else:
                left_s = max(result.expires_s - now_s, 0)
                lead_s = _RENEW_BEFORE_S if left_s > _RENEW_BEFORE_S + 1 else left_s / 2
                self._renew_s = now_s + left_s - lead_s
                self._stale_s = now_s + left_s - min(_STALE_BEFORE_S, left_s / 4)
                self._grant, self.fault, self._failed_s = result, None, -inf
            future.set_result(result)

    def _failure_from(self, error: BaseException) -> _Failure:
        match error:
            case MissingExtra():
                return _Failure(f"No credential can be found, since {error}.")
            case NoCredential():
                return _Failure(str(error))
            case AnthropicError():
                return self._failure(str(error), error.__cause__)
        # A library's text may quote what it was given.
        return self._failure(f"No credential could be had ({type(error).__name__}).", error)

    def _failure(self, what: str, cause: BaseException | None = None) -> _Failure:
        return _Failure(f"{what} {self._remedy}", cause)


class ProvidedToken(Credential):
    """A user's own function, which is asked for each request, as in the official SDK.

    Its token is never shared, since it may be that of whoever is making the request.
    """

    def __init__(self, provider: TokenProvider, clock: Clock) -> None:
        self._provider, self._clock, self._remedy = provider, clock, "See the token function."

    async def grant(self, deadlines: Deadlines) -> Grant:
        try:
            token = await self._clock.offload(self._provider)
            if isinstance(token, Awaitable) and isinstance(self._clock, AsyncClock):
                token = await token
            if isinstance(token, Coroutine):
                token.close()
                raise AnthropicError("An async function needs the async client.")
            return _vetted(Grant(token.strip() if isinstance(token, str) else ""))
        except Exception as error:
            failure = self._failure_from(error)
        raise no_credential(failure.message) from failure.cause

    def may_renew(self, refused: Grant) -> bool:
        return True


def _vetted(grant: Grant) -> Grant:
    if grant.expires_s <= time.time():
        raise AnthropicError("The credential has expired.")
    if not ((text := grant.key_id + grant.token) and text.isascii() and text.isprintable()):
        raise AnthropicError("The credential is not one line of ASCII text.")
    return grant
