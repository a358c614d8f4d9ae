"""Opens a file, or stdin, and decodes its text: UTF-8, UTF-16 or UTF-32.

Decoding loses nothing. The byte order mark, the line ends and even a byte that is not UTF-8 stay
in the lines, so that a file can be written back with only the intended changes.
"""

import io
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Final, Self, cast

from thinwire.common.errors import AnthropicError
from thinwire.protocol.api import MAX_BATCH_BODY_BYTES

STDIN: Final = "-"
MAX_DOCUMENT_CHARS: Final = MAX_BATCH_BODY_BYTES
"""The most that is held at once: one line of JSON Lines, or all of any other file."""

# The `surrogateescape` error handler turns each byte that is not UTF-8 into one of these.
_UNDECODED_BYTE: Final = re.compile("[\udc80-\udcff]")


class InputError(AnthropicError):
    """A file, or one line of it, can't be read."""

    def __init__(self, name: str, problem: str, line: int | None = None) -> None:
        super().__init__(f"{name}:{line}: {problem}" if line else f"{name}: {problem}")
        self.name, self.problem, self.line = name, problem, line


class TextFile:
    """An open file, for use in `with`. A name of `-` is stdin."""

    def __init__(self, name: str | os.PathLike[str]) -> None:
        self.is_stdin = os.fspath(name) == STDIN
        self.name = "<stdin>" if self.is_stdin else os.fspath(name)
        with self._reading():
            source: Any = sys.stdin.buffer if self.is_stdin else io.FileIO(name)
            self._bytes = source if hasattr(source, "peek") else io.BufferedReader(source)
            head = self._bytes.peek(4)[:4]
        # Python's `utf-8-sig`, `utf-16` and `utf-32` codecs swallow the byte order mark. The
        # codecs without `-sig`, or with `-le` or `-be`, leave it in the text.
        codec = json.detect_encoding(head).removesuffix("-sig")
        if codec in ("utf-16", "utf-32"):
            codec += "-le" if head[0] == 0xFF else "-be"
        errors = "surrogateescape" if codec == "utf-8" else "surrogatepass"
        self._text = io.TextIOWrapper(self._bytes, codec, errors, newline="")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.is_stdin:
            self._text.detach()
        else:
            self._text.close()

    @property
    def position_bytes(self) -> int:
        return cast(int, self._bytes.tell()) if self._bytes.seekable() else 0

    def encode(self, text: str) -> bytes:
        """The bytes that stand for `text` in this file."""
        return text.encode(self._text.encoding, self._text.errors or "strict")

    def lines(self) -> Iterator[str]:
        """Each with its own line end."""
        with self._reading():
            while line := self._text.readline(MAX_DOCUMENT_CHARS + 1):
                self._refuse_past_limit(len(line))
                yield line

    def join(self, lines: Iterable[str]) -> str:
        """The lines as one string. Raises as soon as that is too long to hold."""
        whole = io.StringIO(newline="")
        for line in lines:
            whole.write(line)
            self._refuse_past_limit(whole.tell())
        return whole.getvalue()

    def encoding_error(self, text: str, line: int) -> InputError | None:
        """For the first byte that is not UTF-8 in `text`, which begins on `line`."""
        if self._text.encoding != "utf-8" or text.isascii():
            return None
        if not (found := _UNDECODED_BYTE.search(text)):
            return None
        problem = f"byte 0x{ord(found[0]) & 0xFF:02x} is not UTF-8; save the file as UTF-8 text"
        return InputError(self.name, problem, line + text.count("\n", 0, found.start()))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except IsADirectoryError:
            raise InputError(self.name, "this is a folder; name the files in it") from None
        except OSError as error:
            raise InputError(self.name, f"can't be read: {error.strerror}") from None
        except UnicodeError:
            problem = f"damaged {self._text.encoding.upper()} text; save the file as UTF-8"
            raise InputError(self.name, problem) from None

    def _refuse_past_limit(self, chars: int) -> None:
        if chars > MAX_DOCUMENT_CHARS:
            limit = f"over {MAX_DOCUMENT_CHARS:,} characters in one piece"
            raise InputError(self.name, f"{limit}; save it as JSON Lines, one request a line")


def read_text(name: str | os.PathLike[str]) -> str:
    """A whole text file, such as a prompt, with Unix line ends and no byte order mark."""
    with TextFile(name) as file:
        text = file.join(file.lines())
        if error := file.encoding_error(text, 1):
            raise error
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
