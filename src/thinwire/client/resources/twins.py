"""Sync methods made from async ones, so that each is written once."""

from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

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


def blocking_iterator(items: AsyncIterator[T]) -> Iterator[T]:
    async def take() -> list[T]:
        async for item in items:
            return [item]
        return []

    while taken := run_blocking(take()):
        yield taken[0]
