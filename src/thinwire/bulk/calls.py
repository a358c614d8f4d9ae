"""The library's calls. They import the job late, since commands import `bulk` only to read."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, TypedDict, Unpack

from thinwire.bulk.reading.entries import Entry, unwrap
from thinwire.bulk.reading.passages import InputFile
from thinwire.bulk.reading.text import InputError
from thinwire.bulk.results import scan
from thinwire.bulk.status import BulkError, BulkStatus
from thinwire.contract import ContractError
from thinwire.protocol.resources import MessageBatchIndividualResponse

if TYPE_CHECKING:
    from asyncio import Future

    from thinwire.bulk.job import BulkJob
    from thinwire.client import AsyncClient, Client

CONCURRENCY: Final = 200
"""It fits in the 256 open files that macOS allows a process by default."""
BulkRequests = str | os.PathLike[str] | Iterable[Mapping[str, Any]]


class BulkOptions(TypedDict, total=False):
    client: "Client | AsyncClient"
    """Gives the address, the key, the headers and the `check` mode. Default: `Client()`."""
    batch: bool
    """Go through the Message Batches API, at half the price."""
    max_usd: float | None
    """The most that the job may spend, over all its runs."""
    concurrency: int
    """The most live requests that may be in flight."""
    dry_run: bool
    """Check the rows and estimate their cost, but send nothing."""
    on_progress: Callable[[BulkStatus], object] | None
    """Is called before anything is sent, and after each change."""


def run(
    requests: BulkRequests,
    output: str | os.PathLike[str] | None = None,
    **options: Unpack[BulkOptions],
) -> BulkStatus:
    """Check all the requests, and then send those that have no result in `output` yet.

    Args:
        requests: A file, or any iterable, of requests or of `{"custom_id": ..., "params": ...}`.
        output: The results file. For `NAME.jsonl`, the default is `NAME.results.jsonl`.

    Raises:
        BulkError: A row is wrong, in which case nothing was sent, or a file can't be used.
        APIError: It would have hit every row, as a bad key does. The same call resumes the job.
    """
    import asyncio

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        raise BulkError("an event loop is running here, as in a notebook; await run_async instead")
    with _prepared(requests, output, options) as job:
        return asyncio.run(_finished(job, options))


async def run_async(
    requests: BulkRequests,
    output: str | os.PathLike[str] | None = None,
    **options: Unpack[BulkOptions],
) -> BulkStatus:
    """As `run`. The requests are read in another thread. To cancel it is like Ctrl-C."""
    import asyncio

    preparing = asyncio.ensure_future(asyncio.to_thread(_prepared, requests, output, options))
    try:
        job = await asyncio.shield(preparing)
    except asyncio.CancelledError:  # the thread goes on, and its job would hold the files' lock
        preparing.add_done_callback(_abandon)
        raise
    with job:
        return await _finished(job, options)


def _abandon(prepared: "Future[BulkJob]") -> None:
    if not (prepared.cancelled() or prepared.exception()):
        prepared.result().__exit__()


def read_results(path: str | os.PathLike[str]) -> Iterator[MessageBatchIndividualResponse]:
    """The results so far, in no order, as `client.messages.batches.results` gives a batch's."""
    for row_id, result, _ in scan(Path(path), may_be_torn=True):
        yield MessageBatchIndividualResponse({"custom_id": row_id, "result": result})


def _prepared(
    requests: BulkRequests, output: str | os.PathLike[str] | None, options: BulkOptions
) -> "BulkJob":
    from thinwire.bulk.job import BulkJob, output_path
    from thinwire.client import Client

    if unknown := options.keys() - BulkOptions.__optional_keys__:
        known = ", ".join(BulkOptions.__annotations__)
        raise TypeError(f"A bulk job has no option {min(unknown)!r}. It has: {known}.")
    if options.get("concurrency", CONCURRENCY) < 1:
        raise BulkError("concurrency is a whole number from 1")
    source = os.fspath(requests) if isinstance(requests, str | os.PathLike) else None
    path, client = output_path(source, output), options.get("client") or Client()
    job = BulkJob(path, client, batch=options.get("batch", False), max_usd=options.get("max_usd"))
    with ExitStack() as on_failure:
        on_failure.enter_context(job)
        try:
            for entry in _entries(requests):
                job.add(entry)
        except ContractError as error:
            raise BulkError(f"{entry.place}: {error}") from error
        except InputError as error:
            raise BulkError(str(error)) from None
        job.resume(dry_run=options.get("dry_run", False))
        on_failure.pop_all()
    return job


def _entries(requests: BulkRequests) -> Iterator[Entry]:
    if isinstance(requests, str | os.PathLike):
        with InputFile(requests) as file:
            for passage in file.sound_passages():
                yield from passage.entries
    else:
        for number, request in enumerate(requests, 1):
            plain = dict(request) if isinstance(request, Mapping) else request
            yield from unwrap(Entry(plain, "requests", number))


async def _finished(job: "BulkJob", options: BulkOptions) -> BulkStatus:
    if not options.get("dry_run"):
        await job.finish(options.get("concurrency", CONCURRENCY), options.get("on_progress"))
    return job.status
