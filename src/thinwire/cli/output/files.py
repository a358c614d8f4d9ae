"""Writes a file that a command has made or changed, or prints the change as a diff."""

import difflib
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from thinwire.cli.output.terminal import fail, printable
from thinwire.common.files import write_atomically


def write_file(path: str | Path, data: bytes | Iterable[bytes]) -> None:
    try:
        write_atomically(path, data)
    except OSError as error:
        fail(f"{path}: can't be written: {error.strerror}")


def print_text_diff(label: str, old: str, new: str) -> None:
    """For a person to read: line ends are made alike, and control characters are escaped."""
    before, after = (text.replace("\r\n", "\n").split("\n") for text in (old, new))
    print(printable("\n".join(difflib.unified_diff(before, after, label, label, lineterm=""))))


def print_patch(path: Path, old: bytes, new: bytes) -> None:
    """For `patch` to apply: the lines keep their exact bytes, whatever the encoding."""
    lines, name = (old.splitlines(True), new.splitlines(True)), os.fsencode(path)
    sys.stdout.buffer.writelines(difflib.diff_bytes(difflib.unified_diff, *lines, name, name))
