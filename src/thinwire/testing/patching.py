"""Wraps a function of someone else's for the length of a block."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any


def wrap(stack: ExitStack, owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """`wrapper` is given the original, and then the arguments, until the stack is closed."""
    if not hasattr(owner, name):  # in another version of a library, whose calls the guard stops
        return
    original, is_on = getattr(owner, name), True

    def wrapped(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True  # or pytest would show the arguments, which may hold a key
        return wrapper(original, *args, **kwargs) if is_on else original(*args, **kwargs)

    def unwrap() -> None:
        nonlocal is_on
        is_on = False
        if getattr(owner, name) is wrapped:  # else a later patch will put it back, turned off
            setattr(owner, name, original)

    setattr(owner, name, wrapped)
    stack.callback(unwrap)


def wrap_httpx_routing(stack: ExitStack, wrapper: Callable[..., Any]) -> None:
    """Wraps the method that gives a client's transport for a URL, in each httpx that is loaded."""
    for httpx in filter(None, map(sys.modules.get, ("httpx", "httpx2"))):
        for kind in (httpx.Client, httpx.AsyncClient):
            wrap(stack, kind, "_transport_for_url", wrapper)
