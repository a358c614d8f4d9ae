"""`thinwire run`: sends a file of requests, live or through batches, and resumes."""

import itertools
import signal
import threading
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Annotated, Final

import typer

from thinwire.bulk.calls import CONCURRENCY
from thinwire.cli.input.options import ApiVersion, AsJson, BaseUrl, Betas, split_lists
from thinwire.cli.output.bulk import print_end, print_plan, showing_progress
from thinwire.cli.output.findings import Format, Report
from thinwire.cli.output.terminal import EXIT_FAILED, EXIT_USAGE, fail, print_json, remark
from thinwire.client import Client
from thinwire.common.errors import AnthropicError
from thinwire.protocol.api import LATEST_VERSION

if TYPE_CHECKING:
    from thinwire.bulk.job import BulkJob

_EXIT_UNFINISHED: Final = 3
_EXIT_INTERRUPTED: Final = 130

app = typer.Typer()


@app.command("run")
def run(
    file: Annotated[
        str, typer.Argument(help="Requests or batch lines, in JSON Lines. - is stdin.")
    ],
    output: Annotated[
        str | None, typer.Option("--output", "-o", help="Default: NAME.results.jsonl.")
    ] = None,
    batch: Annotated[bool, typer.Option("--batch", help="Use batches, at half the price.")] = False,
    max_usd: Annotated[
        float | None, typer.Option(min=0, help="The most to spend, over all runs.")
    ] = None,
    concurrency: Annotated[
        int, typer.Option(min=1, help="The most live requests in flight.")
    ] = CONCURRENCY,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check, and show the cost. Send nothing.")
    ] = False,
    base_url: BaseUrl = None,
    api_version: ApiVersion = None,
    betas: Betas = None,
    as_json: AsJson = False,
) -> None:
    """Send a file of requests, and write their results. The same command resumes.

    Exits 1 if a row failed, 3 if rows are left, and 130 on Ctrl-C.
    """
    from thinwire.bulk.job import BulkJob, output_path
    from thinwire.cli.input.bulk_rows import add_rows

    headers = {"anthropic-beta": ",".join(split_lists(betas))} if betas else None
    client = Client(
        base_url=base_url, version=api_version or LATEST_VERSION, default_headers=headers
    )
    with BulkJob(output_path(file, output), client, batch=batch, max_usd=max_usd) as job:
        report = Report(Format.TEXT, sums_up=True, on_stderr=True)
        add_rows(file, job, report)
        report.finish(wrote=False, fixer="Running thinwire check --fix")
        if report.unreadable or report.refused:
            exit_status = EXIT_USAGE if report.unreadable else EXIT_FAILED
            fail("nothing was sent; correct those rows first", exit_status)
        job.resume(dry_run=dry_run)
        print_plan(job.status, batch=batch, max_usd=max_usd)
        exit_status = 0 if dry_run else _finish(job, concurrency)
        if as_json:
            print_json(job.status)
    raise typer.Exit(exit_status)


def _finish(job: "BulkJob", concurrency: int) -> int:
    """Gives the exit status."""
    import asyncio

    exit_status, why = (
        _EXIT_UNFINISHED,
        "The next row could pass the cap. Raise --max-usd to go on.",
    )
    try:
        with showing_progress(job.status) as show:
            asyncio.run(_until_ctrl_c(job.finish(concurrency, show)))
    except (asyncio.CancelledError, KeyboardInterrupt):
        exit_status, why = _EXIT_INTERRUPTED, "Interrupted. The same command resumes."
    except AnthropicError as error:
        remark("\n".join([f"error: {error}", *getattr(error, "__notes__", ())]))
        why = "The job has stopped. The same command resumes."
    print_end(job.status)
    if not job.status.remaining:
        return EXIT_FAILED if job.status.failed else 0
    remark(why)
    return exit_status


async def _until_ctrl_c(work: Coroutine[None, None, None]) -> None:
    """Each Ctrl-C cancels `work`. asyncio would raise the second in whatever line was running."""
    import asyncio

    is_ignored = signal.getsignal(signal.SIGINT) == signal.SIG_IGN  # as after a script's `&`
    if is_ignored or threading.current_thread() is not threading.main_thread():
        return await work
    task, loop, presses = asyncio.create_task(work), asyncio.get_running_loop(), itertools.count(1)

    def interrupt() -> None:
        if next(presses) == 1:
            remark("Stopping, once the replies in flight are in. Ctrl-C again gives them up.")
        task.cancel()

    usual = signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(interrupt))
    try:
        return await task
    finally:
        signal.signal(signal.SIGINT, usual)
