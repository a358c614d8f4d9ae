"""Keeps one caller's heavy request from holding up the others.

All of a worker's streams stand still while it computes, and a thread is no help, since it needs the
same interpreter lock. So work whose cost a caller chooses gets a short allowance of CPU, and is
done in another process if it needs more. The size of a body does not tell which it will be.
"""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from types import FrameType
from typing import Any, Final, TypeVar

T = TypeVar("T")

MOST_CPU_S: Final = 60
"""For one job in another process."""
_HAS_TIMER: Final = hasattr(signal, "setitimer")
_starting: Final = threading.Lock()
_ended: Final = threading.Event()


class OutOfTime(BaseException):
    """Like a cancellation, it must pass through every `except Exception`."""


def run_within(cpu_s: float, work: Callable[..., T], *arguments: Any) -> T:
    """Raises `OutOfTime`. `work` may be stopped anywhere, so it must change nothing.

    It needs `allow_time_limits` first, and the main thread.
    """
    if not _HAS_TIMER:
        return work(*arguments)
    signal.setitimer(signal.ITIMER_VIRTUAL, cpu_s, cpu_s)
    try:
        return work(*arguments)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def run_briefly(cpu_s: float, work: Callable[..., T], *arguments: Any) -> T:
    """`run_within`, for the worker itself, where the garbage is that of other requests.

    None is collected meanwhile, since the stop could land in a finalizer and cut it short.
    """
    gc.disable()
    try:
        return run_within(cpu_s, work, *arguments)
    finally:
        gc.enable()


def allow_time_limits() -> None:
    if _HAS_TIMER:
        signal.signal(signal.SIGVTALRM, _interrupt)


def _interrupt(_: int, frame: FrameType | None) -> None:
    """Only inside `work`, and not in an import, which can't always be begun again."""
    while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
        if (frame := frame.f_back) and frame.f_code is run_within.__code__:
            raise OutOfTime


class HelperDied(Exception):
    """Most likely for want of memory."""


class Helpers:
    """Other processes. Each is started when it is first needed, and again if it dies.

    Each has its own pipe and a thread that waits on it. In a `ProcessPoolExecutor` one death ends
    every job, and a death in the middle of an answer hangs the pool for good.
    """

    def __init__(self, count: int) -> None:
        self._threads, self._own = ThreadPoolExecutor(count, "helper"), threading.local()

    def submit(self, work: Callable[..., T], *arguments: Any) -> "Future[T]":
        """The future raises what `work` does, or `OutOfTime`, or `HelperDied`."""
        return self._threads.submit(self._run, work, arguments)

    def _run(self, work: Callable[..., T], arguments: tuple[Any, ...]) -> T:
        own = self._own
        try:
            if not (hasattr(own, "process") and own.process.is_alive()):
                own.process, own.pipe = _start_helper()
            own.pipe.send((work, arguments))
            result: T
            result, error = own.pipe.recv()
        except (EOFError, OSError):
            vars(own).clear()
            raise HelperDied from None
        if error:
            raise error
        return result


def end_helpers() -> None:
    """For the worker's end, which would otherwise wait for a job whose caller has gone."""
    with _starting:
        _ended.set()
        for process in multiprocessing.active_children():
            process.kill()


def _start_helper() -> tuple[BaseProcess, Connection]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    with _starting, theirs:
        if _ended.is_set():
            raise HelperDied
        process = context.Process(target=_help, args=(theirs,))
        process.start()
    return process, ours


def _help(pipe: Connection) -> None:
    """It ends when the worker's end of the pipe closes."""
    for number in (signal.SIGINT, signal.SIGTERM):  # a signal to the group must not cut a drain
        signal.signal(number, signal.SIG_IGN)
    allow_time_limits()
    if hasattr(os, "nice"):
        os.nice(5)
    with suppress(EOFError, OSError, MemoryError):
        while True:
            pipe.send(_result_and_error(*pipe.recv()))


def _result_and_error(
    work: Callable[..., T], arguments: tuple[Any, ...]
) -> tuple[T | None, BaseException | None]:
    try:
        return run_within(MOST_CPU_S, work, *arguments), None
    except MemoryError:
        raise
    except (Exception, OutOfTime) as error:
        return None, error
