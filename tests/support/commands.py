"""Runs the `thinwire` command as a user would."""

import os
import random
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import pytest

THINWIRE = [sys.executable, "-m", "thinwire"]


def run(*args, stdin="", env=None, cwd=None):
    return subprocess.run(
        [*THINWIRE, *map(str, args)],
        input=stdin,
        env={**os.environ, "COLUMNS": "120", **(env or {})},
        cwd=cwd,
        capture_output=True,
        encoding="utf-8",
        timeout=60,
    )


def eventually(condition, timeout_s=20, pause_s=0.01):
    """Wait until `condition()` is true, and return its value."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never became true"
        time.sleep(pause_s)
    return value


def free_port():
    """From below the range that the system hands out, so that nothing takes it meanwhile."""
    while True:
        port = random.SystemRandom().randrange(10_000, 32_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


@contextmanager
def running(*command, port):
    """A server program, from when its port is open to the end of the block."""
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")

    def is_up():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            eventually(is_up)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()
