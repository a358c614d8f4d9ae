"""Reading `thinwire.toml`, with errors that give the line and the remedy."""

import json
import re
import tomllib
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Any, Final

import msgspec
from msgspec import inspect

from thinwire.common.errors import AnthropicError
from thinwire.contract.wording import near_miss, shown
from thinwire.gateway.config.schema import Config, Key
from thinwire.models.prices import Price

MAX_CONFIG_BYTES: Final = 16 * 1024 * 1024
_PLACE: Final = re.compile(r" - (?:at|in) `\$?([^`]*)`")
_UNKNOWN: Final = re.compile(r"Object contains unknown field `(.*)`", re.DOTALL)
_HINTS: Final = {
    "\u201c": "use straight quotes",
    "\xa0": "replace the no-break space with a plain one",
    "\\": "put a Windows path in single quotes",
    "```": "remove the Markdown fence",
}


class ConfigError(AnthropicError):
    """The config file can't be used."""


def read_text(path: Path) -> tuple[str, str]:
    """The file's text and its encoding."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_CONFIG_BYTES + 1)
        if len(data) > MAX_CONFIG_BYTES:
            raise ConfigError(f"{path}: over the limit of {MAX_CONFIG_BYTES:,} bytes")
        encoding = json.detect_encoding(data)
        return data.decode(encoding), encoding
    except OSError as error:
        hint = "; `thinwire keys add NAME` starts one" if not path.exists() else ""
        raise ConfigError(f"{path}: can't be read: {error.strerror}{hint}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{path}:{line}: this is not UTF-8; save the file as UTF-8") from None


def load_config(path: Path) -> Config:
    return parse_config(read_text(path)[0], path)


def parse_config(text: str, path: Path) -> Config:
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise ConfigError(_syntax_error(str(error), text, path)) from None
    if not document:
        raise ConfigError(f"{path}: the file is empty; `thinwire keys add NAME` starts one")

    def convert(value: Any, kind: Any, *steps: str) -> Any:
        try:
            return msgspec.convert(value, kind)
        except msgspec.ValidationError as error:
            raise ConfigError(_setting_error(str(error), kind, steps, text, path)) from None

    # One by one, since msgspec's errors leave out the names of a table's entries.
    for table, kind in (("keys", Key), ("prices", Price)):
        entries: Any = document.get(table)
        for name, entry in entries.items() if isinstance(entries, dict) else ():
            entries[name] = convert(_with_utc_times(entry), kind, table, name)
    config: Config = convert(document, Config)
    return config


def _with_utc_times(entry: Any) -> Any:
    """A date is its first moment, and a time with no zone is in UTC."""
    for name in ("expires", "created") if isinstance(entry, dict) else ():
        value = entry.get(name)
        if isinstance(value, str):
            try:
                value = datetime.fromisoformat(value)
            except ValueError:
                continue
        if isinstance(value, datetime):
            entry[name] = value.replace(tzinfo=value.tzinfo or UTC)
        elif isinstance(value, date):
            entry[name] = datetime.combine(value, time(), UTC)
    return entry


def _syntax_error(problem: str, text: str, path: Path) -> str:
    lines = text.split("\n")
    number = int(found[1]) if (found := re.search(r"at line (\d+)", problem)) else len(lines)
    hints = (hint for mark, hint in _HINTS.items() if mark in lines[number - 1])
    remedy = next(hints, "text needs double quotes, and a number takes no commas")
    if "\r" in text and "\n" not in text:
        remedy = "save it with LF or CRLF line ends"
    elif problem.startswith("Cannot"):
        remedy = "write each table and setting once"
    return f"{path}:{number}: not valid TOML: {problem}; {remedy}"


def _setting_error(message: str, kind: Any, start: Sequence[str], text: str, path: Path) -> str:
    inner = ".".join(reversed(_PLACE.findall(message)))
    steps, problem = [*start, *re.findall(r"\w+", inner)], _PLACE.sub("", message)
    if unknown := _UNKNOWN.fullmatch(problem):
        name, here = unknown[1], _settings(_type_at(kind, steps[len(start) :]))
        problem = "unknown setting"
        if guess := near_miss(name, here):
            problem += f"; did you mean `{guess}`?"
        elif name in (*_settings(inspect.type_info(Config)), *Key.__struct_fields__):
            problem += " here; it belongs to another table, or above the first one"
        else:
            problem += f"; this table takes {', '.join(here)}"
        steps.append(name)
    line = _line_of(steps, text)
    place = ".".join(map(shown, steps))
    return f"{path}{f':{line}' if line else ''}: {place}{': ' if place else ''}{problem}"


def _type_at(kind: Any, steps: Sequence[str]) -> Any:
    info: Any = inspect.type_info(kind)
    for step in steps:
        if step.isdecimal():
            info = info.item_type
        else:
            info = next(field.type for field in info.fields if field.name == step)
        info = getattr(info, "types", [info])[0]
    return info


def _settings(info: Any) -> list[str]:
    return [field.name for field in info.fields]


def _line_of(steps: Sequence[str], text: str) -> int | None:
    """The first line that spells out the most of this path."""
    wanted = list(steps)
    matches = [(len(at), -line) for line, at in _places(text) if at == wanted[: len(at)]]
    return -max(matches)[1] if matches else None


def _places(text: str) -> Iterator[tuple[int, list[str]]]:
    table: list[str] = []
    repeats: dict[str, int] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if found := re.match(r"""\s*(\[{0,2})((?:"[^"]*"|'[^']*'|[\w. -])+)[]=]""", line):
            names = [n.strip("\"'") for n in re.findall(r""""[^"]*"|'[^']*'|[\w-]+""", found[2])]
            if found[1] == "[[":
                repeats[found[2]] = index = repeats.get(found[2], -1) + 1
                names.append(str(index))
            if found[1]:
                table, names = names, []
            yield number, table + names
