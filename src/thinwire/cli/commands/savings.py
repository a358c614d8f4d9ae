"""`thinwire savings`: shows what missed prompt caches cost, and why."""

from typing import Annotated

import msgspec
import typer

from thinwire.cli.input.options import CONFIG_FILE, AdminUrl, AsJson, ConfigFile
from thinwire.cli.output.terminal import fail, print_json, remark

app = typer.Typer()


@app.command("savings")
def savings(
    config: ConfigFile = CONFIG_FILE,
    month: Annotated[
        str | None, typer.Option(metavar="YYYY-MM", help="This one or the last, in UTC.")
    ] = None,
    as_json: AsJson = False,
    admin_url: AdminUrl = None,
) -> None:
    """Show what each key lost to missed prompt caches this month, why, and what to do."""
    from thinwire.cli.output.cache import print_savings
    from thinwire.contract.waste.savings import Saving
    from thinwire.ledger.standing import dollars

    if admin_url:
        from thinwire.remote.admin import ask_admin

        query = {"month": month} if month else {}
        rows = msgspec.convert(ask_admin(admin_url, "GET", "savings", query=query), list[Saving])
    else:
        from thinwire.gateway.admin.reports import run_for_command
        from thinwire.gateway.config.file import load_config
        from thinwire.gateway.observe.waste import months_kept, read_savings

        if (wanted := month or months_kept()[0]) not in months_kept():
            fail(f"--month takes {' or '.join(months_kept())}; earlier totals are not kept")
        settings = load_config(config)
        rows = run_for_command(settings, config.parent, lambda each: read_savings(each, wanted))
    when = f" in {month}" if month else " this month"
    if as_json:
        print_json(rows)
    elif rows:
        print_savings(rows, when=when)
        remark(f"{dollars(sum(row.usd for row in rows))} lost in all{when}.")
    else:
        print(f"Nothing was seen to be lost to missed prompt caches{when}.")
