"""Check: read the body within its limits, inspect it, and hold it to the key's terms."""

import asyncio
import multiprocessing
import os
import signal
import threading
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Final

from thinwire.contract import ContractError
from thinwire.contract.findings import has_errors
from thinwire.contract.view import Terms
from thinwire.gateway.admit.inspection import Inspection, InspectTerms, inspect
from thinwire.gateway.config.active import ServiceKey
from thinwire.gateway.identity.identify import require_model
from thinwire.gateway.server.responder import Call, Refused
from thinwire.gateway.server.routes import Route
from thinwire.protocol.api import OLDEST_VERSION, split_betas

FINDINGS_HEADER: Final = b"x-thinwire-findings"
REPAIRS_HEADER: Final = b"x-thinwire-repairs"
_OUR_LIMITS: Final = ("too-deep", "schema-too-large")
# Parsing holds the interpreter, and with it every stream, so a larger body goes to another process.
_INLINE_BYTES: Final = 1024 * 1024


class CallerLeft(Exception):
    """The connection closed before the request had arrived."""


def busy(what: str) -> Refused:
    message = f"The gateway is at its limit of {what}. Try again shortly."
    return Refused(529, "busy", message, retry=True, headers={"retry-after": "1"})


class Intake:
    def __init__(self) -> None:
        self._bytes_in_flight = 0
        self._pool: ProcessPoolExecutor | None = None

    async def read_body(self, call: Call, route: Route) -> None:
        if call.header(b"content-encoding").strip().lower() not in ("", "identity"):
            raise Refused(415, "request", "A compressed body can't be checked. Send it plain.")
        limits = call.settings.config.limits
        limit = limits.body_bytes if route.body_bytes is None else route.body_bytes
        limit = min(limit, limits.bodies_in_flight_bytes)
        declared = int(call.headers.get(b"content-length", 0))
        chunks, more = [], True
        while more and declared <= limit:
            if (
                self._bytes_in_flight + declared - call.counted_bytes
                > limits.bodies_in_flight_bytes
            ):
                raise busy(f"{limits.bodies_in_flight_bytes:,} bytes of requests in flight")
            message = await call.receive()
            if message["type"] == "http.disconnect":
                raise CallerLeft
            chunk, more = message["body"], message["more_body"]
            chunks.append(chunk)
            call.counted_bytes += len(chunk)
            self._bytes_in_flight += len(chunk)
            declared = max(declared, call.counted_bytes)
        if declared > limit:
            raise Refused(413, "size", f"Request exceeds the maximum size of {limit:,} bytes.")
        call.body = b"".join(chunks)

    def release(self, call: Call) -> None:
        """Let go of a body that won't be sent again."""
        self._bytes_in_flight -= call.counted_bytes
        call.counted_bytes, call.body = 0, b""

    async def check(self, call: Call, key: ServiceKey, route: Route) -> None:
        if route.endpoint is None:
            return
        mode = key.config.check
        version = call.header(b"anthropic-version") or OLDEST_VERSION
        setting = Terms(version, split_betas(call.header(b"anthropic-beta")), route.endpoint)
        policy = None if mode == "off" else key.policy
        terms = InspectTerms(setting, policy, mode == "repair", key.config.unsafe_repairs)
        if len(call.body) <= _INLINE_BYTES:
            found = inspect(call.body, terms)
        else:
            found = await self._inspect_elsewhere(call.body, terms)
        call.inspection = found
        call.body, found.repaired_body = found.repaired_body or call.body, None
        for header, items in ((FINDINGS_HEADER, found.findings), (REPAIRS_HEADER, found.changes)):
            if items:
                codes = dict.fromkeys(item.code for item in items)
                call.extra_headers.append((header, ", ".join(codes).encode()))
        _enforce(found, key, route)

    async def _inspect_elsewhere(self, body: bytes, terms: InspectTerms) -> Inspection:
        pool = self._pool = self._pool or ProcessPoolExecutor(
            1, multiprocessing.get_context("spawn"), _live_as_long_as_parent
        )
        try:
            return await asyncio.get_running_loop().run_in_executor(pool, inspect, body, terms)
        except BrokenExecutor:
            self._pool = None if self._pool is pool else self._pool
            raise busy("memory for large requests") from None

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)


def _enforce(found: Inspection, key: ServiceKey, route: Route) -> None:
    if over := [finding for finding in found.findings if finding.code in _OUR_LIMITS]:
        raise Refused(400, "size", f"The request is past a limit of this gateway: {over[0]}")
    if found.is_readable and key.scope:
        for model in found.other_models:
            require_model(key, model)
        if route.endpoint != "batch" or found.model:
            require_model(key, found.model)
    # An upstream might read what we can't, and find in it a model or a size that we didn't see.
    is_risky = not found.is_readable and (key.scope or key.caps)
    if is_risky or (key.config.check in ("reject", "repair") and has_errors(found.findings)):
        raise Refused(400, "contract", ContractError(found.findings).message)


def _live_as_long_as_parent() -> None:
    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(0)

    for number in (signal.SIGINT, signal.SIGTERM):  # a signal to the group must not cut a drain
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
