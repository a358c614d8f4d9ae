"""`thinwire usage`: shows spend and budgets."""

from datetime import datetime
from typing import Annotated

import typer

from thinwire.cli.input.options import CONFIG_FILE, AsJson, ConfigFile, split_lists
from thinwire.cli.output.terminal import fail, print_json

app = typer.Typer()


@app.command("usage")
def usage(
    config: ConfigFile = CONFIG_FILE,
    by: Annotated[
        list[str] | None,
        typer.Option(help="key, team, label:NAME, model, day or upstream, or several."),
    ] = None,
    month: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m"], help="Default: this month, in UTC.")
    ] = None,
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
) -> None:
    """Show a month's spend, and how full each budget is."""
    from thinwire.cli.output.spend import print_spend_tables
    from thinwire.gateway.admin.monthly_usage import GROUPS, days_of, groups_named, usage_by_groups
    from thinwire.gateway.admin.reports import read_usage
    from thinwire.gateway.config.file import load_config

    if not (groups := groups_named(split_lists(by))):
        fail(f"--by takes {GROUPS}")
    if as_json and as_csv:
        fail("choose --json or --csv")
    first = month.date() if month else None
    report = read_usage(load_config(config), config.parent, *days_of(first))
    found = usage_by_groups(report, first, groups)
    if as_json:
        print_json(found.records)
    elif as_csv:
        print(found.as_csv(), end="")
    else:
        print_spend_tables(found)
