"""Errors in `thinwire.toml`, with their line and their remedy.

tomllib and msgspec say where a mistake is only in the text of their errors, so that text is read
here, and nowhere else.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Final

import msgspec
from msgspec import inspect

from thinwire.common.errors import AnthropicError
from thinwire.contract.wording import near_miss, shown
from thinwire.gateway.config.callers import Key
from thinwire.gateway.config.schema import Config
from thinwire.gateway.config.values import BadSetting

_PLACE: Final = re.compile(r" - at `\$?([^`]*)`")
_UNKNOWN: Final = re.compile(r"Object contains unknown field `(.*)`", re.DOTALL)
_HINTS: Final = {
    "\u201c": "use straight quotes",
    "\xa0": "replace the no-break space with a plain one",
    "\\": "put a Windows path in single quotes",
    "```": "remove the Markdown fence",
}


class ConfigError(AnthropicError):
    """The config file can't be used."""


class ConfigMistake(ConfigError):
    """The file can be read, but what it says is wrong."""

    def __init__(self, path: Path, line: int | None, problem: str) -> None:
        super().__init__(f"{path}:{line}: {problem}" if line else f"{path}: {problem}")
        self.problem = problem


def no_such_key(name: str, known: Iterable[str]) -> ConfigError:
    guess = near_miss(name, known)
    hint = f"Did you mean {guess!r}?" if guess else "`thinwire keys list` shows them."
    return ConfigError(f"The config has no key {name!r}. {hint}")


def syntax_mistake(problem: str, text: str, path: Path) -> ConfigMistake:
    lines = text.split("\n")
    number = int(found[1]) if (found := re.search(r"at line (\d+)", problem)) else len(lines)
    hints = (hint for mark, hint in _HINTS.items() if mark in lines[number - 1])
    remedy = next(hints, "text needs double quotes, and a number takes no commas")
    if "\r" in text and "\n" not in text:
        remedy = "save it with LF or CRLF line ends"
    elif problem.startswith("Cannot"):
        remedy = "write each table and setting once"
    return ConfigMistake(path, number, f"not valid TOML: {problem}; {remedy}")


def setting_mistake(
    error: msgspec.ValidationError, kind: Any, start: Sequence[str], text: str, path: Path
) -> ConfigMistake:
    """`error` came from converting the table at `start`, such as `("keys", "bot")`, to `kind`."""
    steps, problem = explained(error, kind, start)
    return ConfigMistake(path, _line_of(steps, text), problem)


def explained(
    error: msgspec.ValidationError, kind: Any, start: Sequence[str] = ()
) -> tuple[list[str], str]:
    """The path to the setting, and a problem that names it."""
    inner = ".".join(_PLACE.findall(str(error)))
    steps, problem = [*start, *re.findall(r"\w+", inner)], _PLACE.sub("", str(error))
    if isinstance(error.__cause__, BadSetting):
        steps += error.__cause__.steps
    elif steps[-1:] in (["batches"], ["files"]) and not _UNKNOWN.fullmatch(problem):
        problem = 'expected true, false or "all"'
    elif problem.startswith("Invalid enum value"):
        kinds = _type_at(kind, steps[len(start) :])
        problem += f"; expected one of: {', '.join(map(str, kinds.values))}"
    elif steps[:1] == ["rehearse"]:
        example = '"claude-opus-5-5" = "claude-opus-5-6"'
        problem += f"; under [rehearse], quote both ids, as in {example}"
    elif problem.startswith("Expected `str` matching regex"):
        problem = "it is empty, too long, not ASCII, or has a sign that does not belong in it"
    elif (
        steps[:1] == ["aliases"]
        and len(steps) < 4
        and "canary" not in steps
        and not _UNKNOWN.fullmatch(problem)
    ):
        problem += '; write [aliases.NAME], and under it such as models = ["claude-opus-5-5"]'
    elif "labels" in steps[2:]:
        problem += '; quote each value, as in labels = { cost_center = "4711" }'
    elif steps[-1:] in (["issuers"], ["grants"]) and problem.startswith("Expected `array`"):
        problem += "; write [[issuers]] and [[issuers.grants]], with double brackets"
    elif steps[-1:] in (["expires"], ["created"]):
        problem += "; write a date such as 2027-06-01"
    elif unknown := _UNKNOWN.fullmatch(problem):
        name, here = unknown[1], _settings(_type_at(kind, steps[len(start) :]))
        problem = "unknown setting"
        if guess := near_miss(name, here):
            problem += f"; did you mean `{guess}`?"
        elif name in (*_settings(inspect.type_info(Config)), *Key.__struct_fields__):
            problem += " here; it belongs to another table, or above the first one"
        else:
            problem += f"; this table takes {', '.join(here)}"
        steps.append(name)
    place = ".".join(map(shown, steps))
    return steps, f"{place}: {problem}" if place else problem


def _type_at(kind: Any, steps: Sequence[str]) -> Any:
    info: Any = inspect.type_info(kind)
    for step in steps:
        if step.isdecimal():
            info = info.item_type
        else:
            info = {field.encode_name: field.type for field in info.fields}[step]
        info = getattr(info, "types", [info])[0]
    return info


def _settings(info: Any) -> list[str]:
    return [field.encode_name for field in info.fields]


def _line_of(steps: Sequence[str], text: str) -> int | None:
    """The first line that spells out the most of this path."""
    wanted = list(steps)
    matches = [(len(at), -line) for line, at in places(text) if at == wanted[: len(at)]]
    return -max(matches)[1] if matches else None


def places(text: str) -> Iterator[tuple[int, list[str]]]:
    """The number and the path of each line that opens a table or sets something, TOML or not."""
    table: list[str] = []
    repeats: dict[tuple[str, ...], int] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if found := re.match(r"""\s*(\[{0,2})((?:"[^"]*"|'[^']*'|[\w. -])+)(?:[]=:]|$)""", line):
            names = [n.strip("\"'") for n in re.findall(r""""[^"]*"|'[^']*'|[\w-]+""", found[2])]
            if found[1] and tuple(names[:1]) in repeats and names[1:]:  # it is in the latest one
                names.insert(1, str(repeats[names[0],]))
            if found[1] == "[[":
                repeats[tuple(names)] = index = repeats.get(tuple(names), -1) + 1
                names.append(str(index))
            if found[1]:
                table, names = names, []
            yield number, table + names
