"""Text, JSON and tables for stdout, remarks for stderr, and the exit statuses."""

import re
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Final, NamedTuple, NoReturn, TypeVar

import msgspec

from thinwire.protocol.encoding import to_json

EXIT_FAILED: Final = 1
"""There are findings, or a call failed."""
EXIT_USAGE: Final = 2
"""Wrong usage, or input that can't be read."""

_Record = TypeVar("_Record", bound=NamedTuple)
_BAR_WIDTH: Final = 20
_NUMBER: Final = re.compile(r"~?\$?[\d,.]*[%s]?|-")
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


def pretty_json(value: object) -> bytes:
    try:
        return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"
    except UnicodeEncodeError:  # UTF-8 can't hold half of a surrogate pair, so escape it
        return to_json(value) + b"\n"


def print_json(value: object) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(pretty_json(value))
    sys.stdout.flush()


def show(text: str = "") -> None:
    print(printable(text), flush=True)


def print_records(
    records: Iterable[_Record], as_text: Callable[[_Record], str], *, as_json: bool
) -> None:
    """As one JSON list of objects, or else each as the text that `as_text` gives it."""
    if as_json:
        print_json([record._asdict() for record in records])
    else:
        for record in records:
            show(as_text(record))


def bar(share: float) -> str:
    return f"[{'#' * round(min(share, 1) * _BAR_WIDTH):.<{_BAR_WIDTH}}] {share:4.0%}"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Numbers go to the right. No cell is ever cut short or read as markup."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [[f"{c:,}" if type(c) is int else printable(str(c)) for c in row] for row in rows]
    table = Table(box=None, pad_edge=False)
    for index, heading in enumerate(headings):
        is_numeric = all(_NUMBER.fullmatch(row[index]) for row in cells)
        table.add_column(heading, justify="right" if is_numeric else "left")
    for row in cells:
        table.add_row(*map(Text, row))
    console = Console(width=10_000)
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))
