"""Takes files through `check` or `repair`, a passage at a time."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import Any, Final

from thinwire.bulk.reading.entries import Entry
from thinwire.bulk.reading.kinds import complaint, kind_of
from thinwire.bulk.reading.passages import InputFile, Passage
from thinwire.bulk.reading.text import InputError
from thinwire.cli.input.places import Locator, rewritten
from thinwire.cli.output.files import print_text_diff, write_file
from thinwire.cli.output.findings import Place, Report
from thinwire.cli.output.terminal import remark
from thinwire.contract import Change, Finding, Policy, check_tools
from thinwire.contract.checker import Unreadable, check_under, errors_first, terms_of, views
from thinwire.contract.edits import Path, apply, put
from thinwire.contract.history import edits_in_log
from thinwire.contract.repairer import repair_under
from thinwire.contract.tool_lists import repair_tools
from thinwire.contract.view import View
from thinwire.protocol.api import LATEST_VERSION

_SPOOL_BYTES: Final = 8 * 1024 * 1024
_LONG_FILE_BYTES: Final = 2 * 1024 * 1024

_Checked = tuple[Any, list[Change], list[Finding]]
"""A value after any repairs, the changes that those made, and the findings that remain."""


@dataclass(frozen=True)
class Job:
    """What `thinwire check` was asked to do. An option that is `None` is left to each request."""

    report: Report
    policy: Policy
    model: str | None
    platform: str
    version: str | None
    betas: Sequence[str] | None
    endpoint: str | None
    fix: bool
    diff: bool
    unsafe: bool


def check_files(names: Sequence[str], job: Job) -> bool:
    """False if any file, or a part of one, could not be read. The rest are still checked."""
    all_read = True
    for name in dict.fromkeys(names):
        before = job.report.requests
        try:
            is_read = _check_file(name, job)
            if is_read and job.report.requests == before:
                raise InputError(name, "holds no request")
        except InputError as error:
            remark(f"error: {error}")
            is_read = False
        all_read &= is_read
    return all_read


def _check_file(name: str, job: Job) -> bool:
    with SpooledTemporaryFile(_SPOOL_BYTES) as fixed:
        changes_before, unreadable_before = job.report.changes, job.report.unreadable
        history: dict[str, str] = {}
        with InputFile(name) as file, with_progress(file) as passages:
            for passage in passages:
                text = _check_passage(passage, job, history)
                if job.diff and text != passage.text:
                    label = file.name if passage.line == 1 else f"{file.name}:{passage.line}"
                    print_text_diff(label, passage.text, text)
                elif job.fix:
                    fixed.write(file.encode(text))
        fixed.seek(0)
        if job.fix and file.is_stdin:
            shutil.copyfileobj(fixed, sys.stdout.buffer)
        elif job.fix and job.report.changes > changes_before:
            write_file(name, fixed)
    if file.skipped:
        remark(f"{file.name}: {file.skipped:,} audit lines hold no request; set `capture = true`")
    return job.report.unreadable == unreadable_before


@contextmanager
def with_progress(file: InputFile) -> Iterator[Iterator[Passage]]:
    """The file's passages, with a progress bar if the file is long and stderr is a terminal."""
    size = 0 if file.is_stdin else os.path.getsize(file.name)
    if size < _LONG_FILE_BYTES or not sys.stderr.isatty():
        yield file.passages()
        return
    from rich.console import Console
    from rich.progress import Progress

    on_one_screen = sys.stdout.isatty()
    with Progress(
        console=Console(stderr=True), transient=True, redirect_stdout=on_one_screen
    ) as bar:
        task = bar.add_task("Checking", total=size)

        def passages() -> Iterator[Passage]:
            for passage in file.passages():
                bar.update(task, completed=file.position_bytes)
                yield passage

        yield passages()


def _check_passage(passage: Passage, job: Job, history: dict[str, str]) -> str:
    """Reports the passage's findings, and returns its text, repaired if that was asked for."""
    if passage.error:
        job.report.cannot_read(passage.error)
    locator, edits = Locator(passage), []
    for entry in passage.entries:
        if (kind := kind_of(entry)) is None:
            job.report.cannot_read(InputError(entry.name, complaint(entry.request), entry.line))
            continue
        repairs = (job.fix or job.diff) and not entry.captured  # an audit log is never rewritten
        if repairs and kind == "part of a request":
            remark(f"{entry.place}: left as it is, since it may not be meant as a request")
            repairs = False
        request, changes, findings = (
            _check_tools(entry.request, job, repairs=repairs)
            if kind == "tools"
            else _check_request(entry, job, history, repairs=repairs)
        )
        job.report.add(placed(findings, entry, locator))
        for change in changes:
            job.report.changed(entry.place, change)
        if changes:
            edits.append(put(("value", *entry.within), request))
    if not edits:
        return passage.text
    return rewritten(passage, apply({"value": passage.value}, edits)["value"])


def placed(
    findings: Sequence[Finding], entry: Entry, locator: Locator
) -> list[tuple[Finding, Place]]:
    return [(f, (entry.name, *locator.find((*entry.within, *f.path.split("."))))) for f in findings]


def _check_tools(tools: Any, job: Job, *, repairs: bool) -> _Checked:
    if not repairs:
        return tools, [], check_tools(tools, policy=job.policy, platform=job.platform)
    tools, done = repair_tools(tools, unsafe=job.unsafe, policy=job.policy, platform=job.platform)
    return tools, done.changes, done.remaining


def _check_request(entry: Entry, job: Job, history: dict[str, str], *, repairs: bool) -> _Checked:
    request, changes = entry.request, []
    if job.model and isinstance(request, dict) and request.get("model") != job.model:
        request = request | {"model": job.model}
        changes.append(Change("model", "model", f"use {job.model}", False))
    endpoint: Any = job.endpoint or entry.endpoint or ("batch" if entry.custom_id else "messages")
    betas = entry.betas if job.betas is None else job.betas
    version = job.version or entry.api_version or LATEST_VERSION
    terms = terms_of(version, betas, endpoint, job.platform)
    edits: list[Finding] = []

    def find_edits(_: Path, view: View) -> None:
        edits.extend(edits_in_log(view, job.policy, history))

    if not (repairs and isinstance(request, dict)):
        findings = check_under(request, terms, job.policy, on_view=find_edits)
        return request, [], errors_first(findings + edits)
    with suppress(Unreadable):  # which the repair reports
        for prefix, view in views(request, terms, 0):
            find_edits(prefix, view)
    done = repair_under(request, terms, job.policy, job.unsafe)
    return done.request, changes + done.changes, errors_first(done.remaining + edits)
