"""Fails a block for faults found on a server's thread, where no `except` can hide them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class FaultsFound(AssertionError):
    """Its text is the whole story: the traceback shows only where the block ended."""


@contextmanager
def failing_on(faults: Callable[[], list[str]]) -> Iterator[None]:
    """If the block fails by itself, the faults are noted on its error: they may be the cause."""
    try:
        yield
    except BaseException as error:
        for fault in dict.fromkeys(faults()):
            if fault not in str(error):
                error.add_note(fault)
        raise
    if found := faults():
        raise FaultsFound("\n".join(dict.fromkeys(found)))
