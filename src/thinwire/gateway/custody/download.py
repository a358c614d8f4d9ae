"""Asks an upstream whether a batch has ended and, if so, reads its results."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Final
from urllib.parse import quote

import msgspec

from thinwire.gateway.custody.results import Results
from thinwire.gateway.upstream.attempt import Answer
from thinwire.http.failures import TransportError
from thinwire.protocol.errors import APIResponseValidationError

PROGRESS_S: Final = 10


class Unread(Exception):
    """Its results can't be had now. The text says why, for operators."""


class Gone(Unread):
    """The API itself, and not some proxy, says that there is no such batch."""


class _Status(msgspec.Struct):
    processing_status: str
    request_counts: dict[str, int] = {}


async def read_batch(
    id: str,
    fetch: Callable[..., Awaitable[Answer]],
    results: Results,
    on_progress: Callable[[], Awaitable[None]],
) -> bool:
    """False if it has not ended. Raises `Unread` or `Unreachable`.

    A download that is not over at once calls `on_progress`, and then again every `PROGRESS_S`.
    """
    answer = await fetch(path := f"/v1/messages/batches/{quote(id, safe='')}")
    if answer.status == 404 and b"not_found_error" in (answer.body or b""):
        raise Gone("the upstream does not know it")
    try:
        status = msgspec.json.decode(answer.body or b"", type=_Status)
    except (ValueError, RecursionError):
        raise Unread(f"the upstream answered {answer.status}, with no batch") from None
    if status.processing_status != "ended":
        return False
    await _download(await fetch(f"{path}/results", may_download=True), results, on_progress)
    if results.succeeded < (billed := status.request_counts.get("succeeded", 0)):
        raise Unread(f"only {results.succeeded:,} of its {billed:,} results could be read")
    return True


async def _download(
    answer: Answer, results: Results, on_progress: Callable[[], Awaitable[None]]
) -> None:
    if answer.status != 200:
        raise Unread(f"the upstream answered {answer.status} for its results")
    answer.deadlines.end_first_byte_wait()
    answer.deadlines.limit_silence()
    due_s = time.monotonic() + 0.5
    try:
        while chunk := await answer.response.read():
            results.feed(chunk)
            await asyncio.sleep(0)
            if time.monotonic() >= due_s:
                due_s = time.monotonic() + PROGRESS_S
                await on_progress()
        results.feed(b"")
    except (TransportError, APIResponseValidationError) as error:
        raise Unread(f"the download of its results broke ({error})") from None
    finally:
        answer.response.close()
