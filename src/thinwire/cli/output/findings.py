"""How `thinwire check` shows what it finds. No prompt text is ever shown."""

import sys
from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from typing import Final

import msgspec
import typer

from thinwire.cli.output.terminal import print_table, printable, remark
from thinwire.common.wording import counted
from thinwire.contract import Change, Finding

_SHOWN_PER_RULE: Final = 3
_ADVICE: Final = {"retiring-model", "model-alias", "cache-prefix-too-short", "uncached-system"}
"""The warnings that don't mean that the API may refuse."""
Place = tuple[str, int, int]
"""A file's name, a line and a column."""


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    GITHUB = "github"


def _escaped(text: str, extra: str = "") -> str:
    """Percent-encodes what would end a GitHub workflow command early, and any of `extra`."""
    return printable(text).translate({ord(c): f"%{ord(c):02X}" for c in "%\r\n" + extra})


class Report:
    """Prints findings as they come, and their totals at the end.

    With `sums_up`, text shows only the first few requests that break each rule, and then a table
    of the rules. `on_stderr` is for when stdout carries a diff or a repaired file.
    """

    def __init__(self, form: Format, *, sums_up: bool, on_stderr: bool) -> None:
        self._form, self._sums_up, self._on_stderr = form, sums_up, on_stderr
        self.requests = self.refused = self.changes = self.unreadable = 0
        self._retired = self._doubtful = 0
        """Requests with no error that name a retired model, and others that may be refused."""
        self._counts: Counter[str] = Counter()
        self._requests_by_rule: Counter[tuple[str, str]] = Counter()
        self._first: dict[tuple[str, str], str] = {}

    def add(self, findings: Sequence[tuple[Finding, Place]]) -> None:
        """The findings of one request."""
        self.requests += 1
        codes = {finding.code for finding, _ in findings}
        if any(finding.severity == "error" for finding, _ in findings):
            self.refused += 1
        elif "retired-model" in codes:
            self._retired += 1
        else:
            self._doubtful += bool(codes - _ADVICE)
        self._requests_by_rule.update({(f.severity, f.code) for f, _ in findings})
        for finding, place in findings:
            rule = (finding.severity, finding.code)
            self._first.setdefault(rule, f"{place[0]}:{place[1]}")
            if self._form is Format.JSON:
                self._as_json(finding, place)
            elif self._form is Format.GITHUB:
                self._as_annotation(finding, place)
            elif not self._sums_up or self._requests_by_rule[rule] <= _SHOWN_PER_RULE:
                self._as_text(finding, place)
            self._counts[finding.severity] += 1
            if finding.fix and finding.severity == "error":
                self._counts["safe" if finding.fix_is_safe else "unsafe"] += 1

    def cannot_read(self, error: Exception) -> None:
        self.unreadable += 1
        remark(f"error: {error}")

    def changed(self, place: str, change: Change) -> None:
        self.changes += 1
        where = f" at {change.path}" if change.path else ""
        remark(f"{place}: fix[{change.code}]{where}: {change.description}")

    def _write(self, text: str, *, nl: bool = True) -> None:
        typer.echo(text, file=sys.stderr if self._on_stderr else sys.stdout, nl=nl)

    def _as_text(self, finding: Finding, place: Place) -> None:
        colour = "red" if finding.severity == "error" else "yellow"
        title = typer.style(f"{finding.severity}[{finding.code}]", fg=colour, bold=True)
        where = ", ".join(filter(None, (finding.path, ":".join(map(str, place)))))
        lines = [finding.message, f"at {where}", f"help: {finding.help}"]
        if finding.fix and finding.severity == "error":
            lines.append(f"fix ({'safe' if finding.fix_is_safe else 'unsafe'}): {finding.fix}")
        self._write(f"{title} " + printable("\n  ".join(lines)) + "\n")

    def _as_annotation(self, finding: Finding, place: Place) -> None:
        where = f"file={_escaped(place[0], ':,')},line={place[1]},col={place[2]}"
        text = _escaped(f"{finding.path}: {finding.message}\nhelp: {finding.help}")
        self._write(f"::{finding.severity} {where},title={finding.code}::{text}")

    def _as_json(self, finding: Finding, place: Place) -> None:
        record = {"file": printable(place[0]), "line": place[1], "column": place[2]}
        text = msgspec.json.encode(record | msgspec.structs.asdict(finding)).decode()
        self._write(f"{',' if self._counts else '['}\n  {text}", nl=False)

    def _outlook(self) -> str:
        refused = self.refused + self._retired
        if self._doubtful and not refused:
            return f"The API may refuse {self._doubtful:,} of them: see the warnings."
        retired = f" ({self._retired:,} for a retired model)" if self._retired else ""
        doubtful = f", and may refuse {self._doubtful:,} more" if self._doubtful else ""
        return f"The API would refuse {refused:,} of them{retired}{doubtful}."

    def finish(self, *, wrote: bool, fixer: str = "--fix") -> None:
        if self._form is Format.JSON:
            self._write("\n]" if self._counts else "[]")
        elif self._sums_up and self._first and not self._on_stderr:
            rules = sorted(self._requests_by_rule.items(), key=lambda item: (item[0][0], -item[1]))
            rows = ((rule[1], rule[0], count, self._first[rule]) for rule, count in rules)
            print_table(("Rule", "Severity", "Requests", "First at"), rows)
        counts = self._counts
        found = f"{counted(counts['error'], 'error')}, {counted(counts['warning'], 'warning')}"
        summary = f"Checked {counted(self.requests, 'request')}: {found}."
        if self._sums_up or self._retired:
            summary += f" {self._outlook()}"
        if self.changes:
            summary += f" {'Made' if wrote else 'Would make'} {counted(self.changes, 'change')}."
        if counts["safe"]:
            summary += f" {fixer} repairs {counts['safe']:,}."
        if counts["unsafe"]:
            summary += (
                f" {fixer} --unsafe repairs {counts['unsafe']:,}{' more' * bool(counts['safe'])}."
            )
        remark(summary)
