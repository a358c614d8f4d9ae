"""The audit log: one JSON line for each request.

Requests only append to a bounded queue. A thread writes it out in batches, and opens the file for
each batch, so rotation needs no signal and a slow or full disk holds up nothing.
"""

import os
import threading
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Final

from thinwire.gateway.config.errors import ConfigError
from thinwire.gateway.log import log
from thinwire.gateway.observe.audit_line import Capture
from thinwire.protocol.api import JSONObject
from thinwire.protocol.encoding import to_json

_MAX_QUEUED_BYTES: Final = 64 * 1024 * 1024
_LINE_BYTES: Final = 1000
_FLUSH_S: Final = 0.05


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

    def add(self, line: JSONObject, capture: Capture | None) -> None:
        size = _LINE_BYTES + (capture.size_bytes if capture else 0)
        if self._bytes_in - self._bytes_out + size > _MAX_QUEUED_BYTES:
            self._dropped(1)
        else:
            self._bytes_in += size
            self._queue.append((line, capture, size))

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
            lines = [
                to_json(line | capture.fields() if capture else line)
                for line, capture, _ in entries
            ]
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
