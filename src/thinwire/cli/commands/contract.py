"""`thinwire contract`: records the contract, and says how it has changed."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Final

import msgspec
import typer

from thinwire.cli.input.options import AsJson
from thinwire.cli.input.single import read_document, read_json
from thinwire.cli.output.files import write_file
from thinwire.cli.output.terminal import (
    EXIT_FAILED,
    fail,
    pretty_json,
    print_json,
    print_records,
    remark,
)
from thinwire.contract.schemas.compare import Drift
from thinwire.contract.snapshot import Snapshot, compare, take_snapshot
from thinwire.integrations.sdk_types import sdk_request_schema

app = typer.Typer(help="Notice when the contract changes.", no_args_is_help=True)
_DEFAULT: Final = "thinwire-contract.json"


def _take(folder: Path, tool_files: Iterable[str]) -> Snapshot:
    """`folder` is the snapshot's. Tool files are named relative to it, so both can be moved."""
    try:
        return take_snapshot({n: read_json(folder / n) for n in tool_files}, sdk_request_schema())
    except ValueError as error:
        fail(str(error))


@app.command()
def snapshot(
    tool_files: Annotated[list[Path] | None, typer.Argument(help="Your tool lists.")] = None,
    output: Annotated[str, typer.Option("--output", "-o", help="- is stdout.")] = _DEFAULT,
) -> None:
    """Record the request's schema, the rules, the models, your tools and the SDK's types."""
    folder = Path(output).parent
    names = [Path(os.path.relpath(file, folder)).as_posix() for file in tool_files or ()]
    document = msgspec.to_builtins(_take(folder, names), order="sorted")
    if output == "-":
        print_json(document)
    else:
        write_file(output, pretty_json(document))
        remark(f"Wrote {output}.")


@app.command()
def diff(
    old: Annotated[str, typer.Argument(help="A snapshot.")] = _DEFAULT,
    new: Annotated[str | None, typer.Argument(help="Default: things as they are now.")] = None,
    as_json: AsJson = False,
) -> None:
    """Sort what has changed into breaking and compatible. Exits 1 on a breaking change."""
    before, folder = read_document(old, Snapshot, "snapshot"), Path(old).parent
    present = [name for name in before.tools if (folder / name).exists()]
    after = read_document(new, Snapshot, "snapshot") if new else _take(folder, present)
    try:
        drifts = compare(before, after)
    except RecursionError:
        fail("a schema is nested too deeply to compare")
    print_records(drifts, _as_text, as_json=as_json)
    if bool(before.sdk_request) != bool(after.sdk_request):
        remark("Only one side has the official SDK's types, so they were not compared.")
    breaking = sum(drift.breaking for drift in drifts)
    remark(f"{breaking} breaking, {len(drifts) - breaking} compatible.")
    raise typer.Exit(EXIT_FAILED if breaking else 0)


def _as_text(drift: Drift) -> str:
    return f"{'breaking' if drift.breaking else 'compatible':10}  {drift.path}: {drift.message}"
