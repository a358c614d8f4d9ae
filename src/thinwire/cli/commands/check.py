"""`thinwire check`: finds what the API would refuse, and repairs it."""

from enum import StrEnum
from typing import Annotated

import typer

from thinwire.bulk.reading.text import STDIN
from thinwire.cli.input.checking import Job, check_files
from thinwire.cli.input.options import ApiVersion, AsJson, Betas, PlatformName, split_lists
from thinwire.cli.output.findings import Format, Report
from thinwire.cli.output.terminal import EXIT_FAILED, EXIT_USAGE, fail
from thinwire.contract import Policy
from thinwire.models.hosting import FIRST_PARTY

app = typer.Typer()


class _Endpoint(StrEnum):
    MESSAGES = "messages"
    COUNT_TOKENS = "count_tokens"


@app.command("check")
def check(
    files: Annotated[list[str], typer.Argument(help="JSON or JSON Lines. - is stdin.")],
    fix: Annotated[bool, typer.Option("--fix", help="Repair the files in place.")] = False,
    diff: Annotated[bool, typer.Option("--diff", help="Show what --fix would do.")] = False,
    unsafe: Annotated[
        bool, typer.Option("--unsafe", help="Also make fixes that add or drop content.")
    ] = False,
    model: Annotated[str | None, typer.Option(help="Check as if sent to this model.")] = None,
    platform: PlatformName = FIRST_PARTY,
    api_version: ApiVersion = None,
    betas: Betas = None,
    endpoint: Annotated[_Endpoint | None, typer.Option(help="Default: messages.")] = None,
    ignore: Annotated[list[str] | None, typer.Option(help="A rule to skip.")] = None,
    promote: Annotated[list[str] | None, typer.Option(help="A warning to make an error.")] = None,
    house_rule: Annotated[list[str] | None, typer.Option(help="An opt-in rule.")] = None,
    form: Annotated[Format, typer.Option("--format", help="How to print findings.")] = Format.TEXT,
    as_json: AsJson = False,
) -> None:
    """Find what the API would refuse in requests, tool lists and logs. Exits 1 on an error."""
    if unsafe and not (fix or diff):
        fail("--unsafe goes with --fix or --diff")
    try:
        policy = Policy(split_lists(ignore), split_lists(promote), split_lists(house_rule))
    except ValueError as error:
        fail(str(error))
    writes = fix and not diff
    report = Report(
        Format.JSON if as_json else form,
        sums_up=bool(model or api_version) or platform != FIRST_PARTY,
        on_stderr=diff or (writes and STDIN in files),
    )
    given_betas = split_lists(betas) if betas else None
    job = Job(
        report, policy, model, platform, api_version, given_betas, endpoint, writes, diff, unsafe
    )
    all_read = check_files(files, job)
    report.finish(wrote=writes)
    if not all_read:
        raise typer.Exit(EXIT_USAGE)
    if report.refused or (diff and report.changes):
        raise typer.Exit(EXIT_FAILED)
