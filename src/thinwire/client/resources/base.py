"""What the groups of methods, such as `client.messages`, have in common.

A method is written once, on the async class. The sync class takes it through `blocking`.
"""

from collections.abc import Awaitable, Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from thinwire.client.call.core import Core
from thinwire.http.blocking import run_blocking

P = ParamSpec("P")
T = TypeVar("T")


def blocking(
    method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Any, P], T]:
    @wraps(method)
    def run(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return run_blocking(method(self, *args, **kwargs))

    return run


class Resource:
    def __init__(self, core: Core) -> None:
        self._core = core

    @property
    def with_raw_response(self) -> Any:
        """The same methods, giving the status and headers first, and the result from `parse()`."""
        return _Raw(self)


class _Raw:
    def __init__(self, target: Any) -> None:
        self._target = target

    def __getattr__(self, name: str) -> "_Raw":
        return _Raw(getattr(self._target, name))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        result = self._target(*args, **kwargs)
        return _when_ready(result) if isinstance(result, Awaitable) else RawResponse(result)


class _RawResponse:
    def __init__(self, result: Any) -> None:
        self._result, info = result, result.response
        self.status_code, self.headers = info.status_code, info.headers
        self.request_id, self.rate_limits = info.request_id, info.rate_limits


class RawResponse(_RawResponse):
    def parse(self) -> Any:
        return self._result


class AsyncRawResponse(_RawResponse):
    async def parse(self) -> Any:
        return self._result


async def _when_ready(result: Awaitable[Any]) -> AsyncRawResponse:
    return AsyncRawResponse(await result)
