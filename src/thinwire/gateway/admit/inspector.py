"""Runs `inspect_body` where it will not hold up other requests."""

import asyncio
import multiprocessing
import os
import signal
import threading
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Final

from thinwire.contract.vetting import Vetting
from thinwire.contract.view import Terms
from thinwire.gateway.admit.inspection import NOT_INSPECTED, Inspection, inspect_body
from thinwire.gateway.server.arrival import Arrival
from thinwire.gateway.server.refusal import busy
from thinwire.protocol.api import OLDEST_VERSION, split_betas

# While a body is parsed no stream of this worker moves, so a larger one goes to another process.
_INLINE_BYTES: Final = 1024 * 1024


class Inspector:
    _pool: ProcessPoolExecutor | None = None

    async def inspect(
        self, arrival: Arrival, body: bytes, vetting: Vetting
    ) -> tuple[Inspection, bytes]:
        """Also gives the body to send, which is `body` itself unless it was repaired."""
        if arrival.route is None or arrival.route.endpoint is None:
            return NOT_INSPECTED, body
        version = arrival.all_values(b"anthropic-version") or OLDEST_VERSION
        betas = split_betas(arrival.all_values(b"anthropic-beta"))
        terms = Terms(version, betas, arrival.route.endpoint)
        if len(body) <= _INLINE_BYTES:
            inspection, repaired = inspect_body(body, terms, vetting)
        else:
            inspection, repaired = await self._inspect_elsewhere(body, terms, vetting)
        return inspection, repaired or body

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    async def _inspect_elsewhere(
        self, body: bytes, terms: Terms, vetting: Vetting
    ) -> tuple[Inspection, bytes | None]:
        pool = self._pool = self._pool or ProcessPoolExecutor(
            1, multiprocessing.get_context("spawn"), _live_as_long_as_parent
        )
        loop = asyncio.get_running_loop()
        try:
            return await loop.run_in_executor(pool, inspect_body, body, terms, vetting)
        except BrokenExecutor:  # its process died, most likely for want of memory
            self._pool = None if self._pool is pool else self._pool
            raise busy("memory for large requests") from None


def _live_as_long_as_parent() -> None:
    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(0)

    for number in (signal.SIGINT, signal.SIGTERM):  # a signal to the group must not cut a drain
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
