"""Data goes to stdout and remarks to stderr."""

import sys
from typing import Final, NoReturn

import msgspec

EXIT_FAILED: Final = 1
"""There are findings, or a call failed."""
EXIT_USAGE: Final = 2
"""Wrong usage, or input that can't be read."""

_CONTROLS: Final = {
    code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if chr(code) not in "\n\t"
}


def printable(text: str) -> str:
    """Text from a file or a server, with nothing in it that a terminal would obey."""
    return text.translate(_CONTROLS).encode(errors="backslashreplace").decode()


def remark(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def fail(message: str, status: int = EXIT_USAGE) -> NoReturn:
    remark(f"error: {message}")
    sys.exit(status)


def print_json(value: object) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n")
