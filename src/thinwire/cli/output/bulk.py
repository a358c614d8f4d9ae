"""How `thinwire run` shows a job: its plan, its progress and its end. All of it is remarks."""

import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from typing import Final

from thinwire.bulk import BulkStatus
from thinwire.cli.output.terminal import remark
from thinwire.common.wording import counted

_PACE_SAMPLES: Final = 15
_LINE_EVERY_S: Final = 30
"""With no terminal, as in a log."""


def _usd(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 1 or not amount else f"${amount:.4f}"


def print_plan(status: BulkStatus, *, batch: bool, max_usd: float | None) -> None:
    if done := status.rows - status.remaining:
        remark(f"Earlier runs finished {counted(done, 'row')}, for {_usd(status.usd)}.")
    if status.remaining:
        work = f"{counted(status.remaining, 'row')} to run {'in batches' if batch else 'live'}"
        cap = "" if max_usd is None else f" The cap is {_usd(max_usd)}."
        remark(f"{work}: likely {_usd(status.likely_usd)}, at most {_usd(status.most_usd)}.{cap}")


def print_end(status: BulkStatus) -> None:
    rows = f"{status.succeeded:,} succeeded, {status.failed:,} failed, {status.remaining:,} left"
    lost = f", and perhaps {_usd(status.lost_usd)} on lost replies" * bool(status.lost_usd)
    remark(f"{rows}. Spent {_usd(status.usd)}{lost}. Results: {status.output}")
    if status.failed:
        remark("The errors are in that file. The next run tries again those that may pass.")
    if status.open_batches:
        remark(f"Batches that are still open: {status.open_batches}. The next run collects them.")


def _figures(status: BulkStatus) -> str:
    counts = {"failed": status.failed, "retries": status.retries, "batches": status.open_batches}
    extras = (f"{name}: {count:,}" for name, count in counts.items() if count)
    done = f"{status.rows - status.remaining:,}/{status.rows:,}"
    return "  ".join((done, f"{_usd(status.usd)} spent", *extras))


class _Countdown:
    """The time left, at the pace of late: a job slows down once it has met its rate limit."""

    def __init__(self, first: BulkStatus) -> None:
        self._samples = deque([(time.monotonic(), first.remaining)], maxlen=_PACE_SAMPLES)

    def text(self, remaining: int) -> str:
        now_s, (then_s, remained) = time.monotonic(), self._samples[0]
        if now_s > self._samples[-1][0] + 1 and remaining < self._samples[-1][1]:
            self._samples.append((now_s, remaining))
        if remained == remaining:
            return "-:--:-- left"
        left_s = (now_s - then_s) / (remained - remaining) * remaining
        return f"{timedelta(seconds=round(left_s))} left"


@contextmanager
def showing_progress(first: BulkStatus) -> Iterator[Callable[[BulkStatus], None]]:
    """A bar on a terminal, and otherwise a line now and then."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn

    columns = SpinnerColumn(), BarColumn(), "{task.description}"
    bar = Progress(*columns, console=Console(stderr=True), transient=True)
    task, countdown = bar.add_task("", total=first.rows), _Countdown(first)
    is_terminal, line_due_s = sys.stderr.isatty(), time.monotonic() + _LINE_EVERY_S

    def show(status: BulkStatus) -> None:
        nonlocal line_due_s
        text = f"{_figures(status)}  {countdown.text(status.remaining)}"
        bar.update(task, completed=status.rows - status.remaining, description=text)
        if not is_terminal and time.monotonic() > line_due_s:
            remark(text)
            line_due_s = time.monotonic() + _LINE_EVERY_S

    show(first)
    with bar if is_terminal else nullcontext():
        yield show
