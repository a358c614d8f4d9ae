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
        list[str] | None, typer.Option(help="key, model, day or upstream, or several.")
    ] = None,
    month: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m"], help="Default: this month, in UTC.")
    ] = None,
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
) -> None:
    """Show a month's spend, and how full each budget is."""
    from thinwire.cli.output.spend import print_spend_csv, print_spend_tables
    from thinwire.gateway.admin.monthly_usage import FIELD_OF_GROUP, read_month
    from thinwire.gateway.config.file import load_config

    groups = list(dict.fromkeys(split_lists(by))) or ["key"]
    if not set(groups) <= set(FIELD_OF_GROUP):
        fail("--by takes key, model, day and upstream")
    if as_json and as_csv:
        fail("choose --json or --csv")
    found = read_month(load_config(config), config.parent, month.date() if month else None, groups)
    if as_json:
        print_json(found.records)
    elif as_csv:
        print_spend_csv(found)
    else:
        print_spend_tables(found)
