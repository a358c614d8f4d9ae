import difflib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Final

import typer

from thinwire.cli.input.options import ApiVersion, AsJson
from thinwire.cli.input.passages import InputFile
from thinwire.cli.input.text import STDIN, InputError, read_text
from thinwire.cli.output.terminal import (
    EXIT_FAILED,
    EXIT_USAGE,
    counted,
    fail,
    print_json,
    remark,
    write_file,
)
from thinwire.contract.findings import has_errors
from thinwire.migrate import Migration, MigrationError, from_openai, from_prompt
from thinwire.protocol.api import LATEST_VERSION
from thinwire.protocol.encoding import to_json

app = typer.Typer(help="Move to the Messages API.", no_args_is_help=True)
TargetModel = Annotated[str | None, typer.Option("--model", help="The model to move to.")]
_SKIPPED_FOLDERS: Final = ("node_modules", "site-packages", "__pycache__")


@app.command()
def request(
    file: Annotated[str, typer.Argument(help="JSON, JSON Lines or a .txt prompt.")] = STDIN,
    model: TargetModel = None,
    api_version: ApiVersion = None,
    as_json: AsJson = False,
) -> None:
    """Convert Chat Completions or prompt-string requests. Changes are listed on stderr."""
    status = 0
    for place, source, is_one_of_many in _sources(file):
        try:
            if isinstance(source, InputError):
                raise source
            is_prompt = isinstance(source, str) or (isinstance(source, dict) and "prompt" in source)
            convert = from_prompt if is_prompt else from_openai
            done = convert(source, model=model, version=api_version or LATEST_VERSION)
        except (MigrationError, InputError) as error:
            remark(f"error: {place}{error}")
            status = EXIT_USAGE
            continue
        _show(place, done, done if as_json else done.request, on_one_line=is_one_of_many)
        if has_errors(done.remaining):
            status = max(status, EXIT_FAILED)
    raise typer.Exit(status)


def _sources(name: str) -> Iterator[tuple[str, Any, bool]]:
    if name.lower().endswith(".txt"):
        if not (prompt := read_text(name)).strip():
            raise InputError(name, "the file is empty")
        yield f"{name}: ", prompt, False
        return
    with InputFile(name) as file:
        is_empty = True
        for passage in file.passages():
            is_empty &= not (passage.error or passage.entries)
            if passage.error:
                yield "", passage.error, True
            for entry in passage.entries:
                yield f"{entry.place}: ", entry.request, file.is_lines or len(passage.entries) > 1
    if is_empty:
        raise InputError(file.name, "holds no request")


def _show(place: str, done: Migration, output: object, *, on_one_line: bool) -> None:
    for change in done.changes:
        remark(f"{place}{change.code} at {change.path}: {change.description}")
    for finding in done.remaining:
        remark(f"{place}{finding}")
    if on_one_line:
        sys.stdout.buffer.write(to_json(output) + b"\n")
    else:
        print_json(output)


@app.command()
def code(
    paths: Annotated[list[Path], typer.Argument(help="Python files, or folders of them.")],
    write: Annotated[bool, typer.Option("--write", help="Change the files.")] = False,
    model: TargetModel = None,
    update_models: Annotated[
        bool, typer.Option("--update-models", help="Replace retired model ids.")
    ] = False,
    api_version: ApiVersion = None,
    as_json: AsJson = False,
) -> None:
    """Show a diff of the safe rewrites, and list what needs a person. Exits 1 if any is left."""
    from thinwire.migrate.code import Target, migrate_source

    target = Target(model, api_version or LATEST_VERSION, update_models)
    records, unreadable = [], 0
    for file in _python_files(paths):
        try:
            old = file.read_bytes()
            is_relevant = b"messages" in old or b"completion" in old or file in paths
            new, notes = migrate_source(old, target) if is_relevant else (old, [])
        except (OSError, MigrationError) as error:
            remark(f"error: {file}: {getattr(error, 'strerror', error)}")
            unreadable += 1
            continue
        if write and new != old:
            write_file(file, new)
        elif not as_json:
            lines, name = (old.splitlines(True), new.splitlines(True)), os.fsencode(file)
            sys.stdout.buffer.writelines(
                difflib.diff_bytes(difflib.unified_diff, *lines, name, name)
            )
        records += [{"file": str(file), **note._asdict()} for note in notes]
    if as_json:
        print_json(records)
    sys.stdout.flush()
    for note in () if as_json else records:
        kind = "rewrite" if note["rewritten"] else "needs a person"
        remark(f"{note['file']}:{note['line']}: {kind}: {note['message']}")
    rewrites = sum(note["rewritten"] for note in records)
    left = len(records) - rewrites
    remark(f"{counted(rewrites, 'rewrite')} {'made' if write else 'to make'}, {left} for a person.")
    is_pending = left or (rewrites and not write)
    raise typer.Exit(EXIT_USAGE if unreadable else EXIT_FAILED if is_pending else 0)


def _python_files(paths: list[Path]) -> Iterator[Path]:
    if missing := [path for path in paths if not path.exists()]:
        fail(f"{missing[0]}: there is no such file or folder")
    for path in paths:
        if not path.is_dir():
            yield path
        for folder, inner, names in os.walk(path):
            inner[:] = sorted(n for n in inner if n[0] != "." and n not in _SKIPPED_FOLDERS)
            if "pyvenv.cfg" in names:
                inner.clear()
            yield from (Path(folder, name) for name in sorted(names) if name.endswith(".py"))
