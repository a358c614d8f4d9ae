"""The audit log: one JSON line for each request.

Requests only append to a bounded queue. A thread writes it out in batches, and opens the file for
each batch, so rotation needs no signal and a slow or full disk holds up nothing.
"""

import json
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Final

from thinwire.contract.wording import shown
from thinwire.gateway.config.active import log
from thinwire.gateway.config.file import ConfigError
from thinwire.gateway.observe.redact import redact
from thinwire.gateway.server.responder import Call
from thinwire.protocol.accumulator import Accumulator
from thinwire.protocol.api import JSONObject, split_betas
from thinwire.protocol.encoding import to_json
from thinwire.protocol.errors import APIError
from thinwire.protocol.sse import parse_frames

AUDIT_VERSION: Final = 1
MAX_CAPTURE_BYTES: Final = 8 * 1024 * 1024
_MAX_QUEUED_BYTES: Final = 64 * 1024 * 1024
_LINE_BYTES: Final = 1000
_FLUSH_S: Final = 0.05

Capture = Callable[[], JSONObject]


def _ms(seconds: float | None) -> float | None:
    return None if seconds is None else round(seconds * 1000, 1)


def line_of(call: Call) -> JSONObject:
    """Nothing that the caller typed is in it but a model's id."""
    request, cost, elapsed_s = call.inspection, call.cost, time.monotonic() - call.started_s
    return {
        "audit_version": AUDIT_VERSION,
        "time": datetime.fromtimestamp(time.time() - elapsed_s, UTC),
        "key": call.key.name if call.key else None,
        "address": call.address,
        "endpoint": call.route.name if call.route else None,
        "model": shown(request.model) if request.model else None,
        "answered_by": shown(call.meter.model) if call.meter.model else None,
        "request_id": call.request_id or call.id,
        "upstream": call.upstream,
        "attempts": call.attempts,
        "status": call.status,
        "ending": call.ending,
        "refusal": call.refusal,
        "findings": list({finding.code: None for finding in request.findings}),
        "repairs": list({change.code: None for change in request.changes}),
        "input_tokens": cost.input_tokens,
        "output_tokens": cost.output_tokens,
        "cache_creation_input_tokens": cost.cache_creation_input_tokens,
        "cache_read_input_tokens": cost.cache_read_input_tokens,
        "usd": cost.usd,
        "estimated": cost.estimated,
        "first_token_ms": _ms(call.meter.first_content_s),
        "duration_ms": _ms(elapsed_s),
    }


def _capture(call: Call, request: bytes, reply: bytes, paths: tuple[str, ...]) -> Capture:
    secrets = [call.secret.decode(errors="replace"), *call.settings.upstreams.values()]
    fields: JSONObject = {
        "api_version": shown(call.header(b"anthropic-version")),
        "betas": [shown(beta) for beta in split_betas(call.header(b"anthropic-beta"))],
    }
    is_stream = call.is_stream

    def capture() -> JSONObject:
        try:
            fields["request"] = redact(json.loads(request, parse_constant=str), paths, secrets)
            if reply:
                # As one more message, so that a path such as `messages.*.content` covers it too.
                history = {"messages": [_message_of(reply) if is_stream else json.loads(reply)]}
                fields["response"] = redact(history, paths, secrets)["messages"][0]
        except (ValueError, RecursionError, LookupError, TypeError, APIError):
            fields["capture_error"] = "a body is too large, or is not JSON"
        return fields

    return capture


def _message_of(stream: bytes) -> Any:
    accumulator = Accumulator()
    for _, data in parse_frames(stream):
        accumulator.add(json.loads(data))
    return accumulator.snapshot()


class AuditLog:
    def __init__(self, path: Path, dropped: Callable[[int], None]) -> None:
        self._path, self._dropped = path, dropped
        self._queue: deque[tuple[JSONObject, Capture | None, int]] = deque()
        self._bytes_in = self._bytes_out = 0  # each has one writer, so neither needs a lock
        self._is_failing = self._is_torn = False
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="audit", daemon=True)
        self._thread.start()

    @staticmethod
    def check_path(path: Path) -> None:
        if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            raise ConfigError(f"Can't write the audit log {path}. Check `audit_log`.")

    def add(self, call: Call, request: bytes) -> None:
        capture, size = None, _LINE_BYTES
        if call.key and call.key.config.capture and call.route and call.route.endpoint and request:
            bodies = (request, b"".join(call.meter.captured or ()))
            request, reply = (body if len(body) <= MAX_CAPTURE_BYTES else b"?" for body in bodies)
            capture = _capture(call, request, reply, call.key.config.redact_paths)
            size += len(request) + len(reply)
        if self._bytes_in - self._bytes_out + size > _MAX_QUEUED_BYTES:
            self._dropped(1)
        else:
            self._bytes_in += size
            self._queue.append((line_of(call), capture, size))

    def close(self) -> None:
        self._closing.set()
        self._thread.join(5)

    def _run(self) -> None:
        while not self._closing.wait(_FLUSH_S):
            self._flush()
        self._flush()

    def _flush(self) -> None:
        entries = [self._queue.popleft() for _ in range(len(self._queue))]
        if entries:
            lines = [to_json(line | capture() if capture else line) for line, capture, _ in entries]
            self._write(b"\n" * self._is_torn + b"\n".join(lines) + b"\n", len(lines))
            self._bytes_out += sum(size for _, _, size in entries)

    def _write(self, data: bytes, count: int) -> None:
        written, cause = 0, "the disk is full"
        try:
            # One appending write, so that the lines of several workers never mix.
            with open(
                self._path, "ab", 0, opener=lambda p, flags: os.open(p, flags, 0o600)
            ) as file:
                written = file.write(data)
        except OSError as error:
            cause = str(error.strerror)
        if written < len(data):
            self._dropped(min(data.count(b"\n", written), count))
            if not self._is_failing:
                log.error("Dropping audit lines: can't write %s: %s.", self._path, cause)
        self._is_failing = written < len(data)
        if written:
            self._is_torn = data[written - 1 : written] != b"\n"
