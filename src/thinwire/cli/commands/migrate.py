"""`thinwire migrate`: converts requests and code to the Messages API."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from thinwire.bulk.reading.text import STDIN, InputError
from thinwire.cli.input.old_requests import read_old_requests
from thinwire.cli.input.options import ApiVersion, AsJson
from thinwire.cli.output.files import print_patch, write_file
from thinwire.cli.output.terminal import EXIT_FAILED, EXIT_USAGE, print_json, remark
from thinwire.common.wording import counted
from thinwire.contract.findings import has_errors
from thinwire.migrate import Migration, MigrationError, from_openai, from_prompt
from thinwire.migrate.prompt import is_prompt
from thinwire.protocol.api import LATEST_VERSION
from thinwire.protocol.encoding import to_json

app = typer.Typer(help="Move to the Messages API.", no_args_is_help=True)
_TargetModel = Annotated[str | None, typer.Option("--model", help="The model to move to.")]


@app.command()
def request(
    file: Annotated[str, typer.Argument(help="JSON, JSON Lines or a .txt prompt.")] = STDIN,
    model: _TargetModel = None,
    api_version: ApiVersion = None,
    as_json: AsJson = False,
) -> None:
    """Convert Chat Completions or prompt-string requests. Changes are listed on stderr."""
    status = 0
    for old in read_old_requests(file):
        if isinstance(old, InputError):
            remark(f"error: {old}")
            status = EXIT_USAGE
            continue
        convert = from_prompt if is_prompt(old.value) else from_openai
        try:
            done = convert(old.value, model=model, version=api_version or LATEST_VERSION)
        except MigrationError as error:
            remark(f"error: {old.place}: {error}")
            status = EXIT_USAGE
            continue
        _show(old.place, done, done if as_json else done.request, on_one_line=old.is_one_of_many)
        if has_errors(done.remaining):
            status = max(status, EXIT_FAILED)
    raise typer.Exit(status)


def _show(place: str, done: Migration, output: object, *, on_one_line: bool) -> None:
    for change in done.changes:
        remark(f"{place}: {change.code} at {change.path}: {change.description}")
    for finding in done.remaining:
        remark(f"{place}: {finding}")
    if on_one_line:
        sys.stdout.buffer.write(to_json(output) + b"\n")
    else:
        print_json(output)


@app.command()
def code(
    paths: Annotated[list[Path], typer.Argument(help="Python files, or folders of them.")],
    write: Annotated[bool, typer.Option("--write", help="Change the files.")] = False,
    model: _TargetModel = None,
    update_models: Annotated[
        bool, typer.Option("--update-models", help="Replace retired model ids.")
    ] = False,
    api_version: ApiVersion = None,
    as_json: AsJson = False,
) -> None:
    """Show a diff of the safe rewrites, and list what needs a person. Exits 1 if any is left."""
    from thinwire.migrate.code import Target
    from thinwire.migrate.files import migrate_file, python_files

    target = Target(model, api_version or LATEST_VERSION, update_models)
    records, unreadable = [], 0
    for file in python_files(paths):
        try:
            old, new, notes = migrate_file(file, target, was_named=file in paths)
        except (OSError, MigrationError) as error:
            remark(f"error: {file}: {getattr(error, 'strerror', error)}")
            unreadable += 1
            continue
        if write and new != old:
            write_file(file, new)
        elif not as_json:
            print_patch(file, old, new)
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
