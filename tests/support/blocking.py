"""Lets one test drive both `Client` and `AsyncClient`."""

import asyncio
import inspect


class Blocking:
    """An async object, used from another thread as if it were a sync one."""

    def __init__(self, target, loop):
        self._target, self._loop = target, loop

    def _wait(self, awaitable):
        async def wait():
            return await awaitable

        return asyncio.run_coroutine_threadsafe(wait(), self._loop).result()

    def _wrapped(self, value):
        is_async = type(value).__name__.startswith(("Async", "async", "Wrapped", "_Async"))
        return Blocking(value, self._loop) if is_async or inspect.ismethod(value) else value

    def __getattr__(self, name):
        return self._wrapped(getattr(self._target, name))

    def __call__(self, *args, **kwargs):
        result = self._target(*args, **kwargs)
        return self._wrapped(self._wait(result) if inspect.isawaitable(result) else result)

    def __enter__(self):
        return self._wrapped(self._wait(self._target.__aenter__()))

    def __exit__(self, *exc_info):
        self._wait(self._target.__aexit__(*exc_info))

    def __iter__(self):
        iterator, end = aiter(self._target), object()
        while (item := self._wait(anext(iterator, end))) is not end:
            yield item
