"""`thinwire request`: shows what the gateway kept of one recent request."""

from typing import Annotated

import msgspec
import typer

from thinwire.cli.input.options import CONFIG_FILE, AdminUrl, AsJson, ConfigFile
from thinwire.cli.output.terminal import EXIT_FAILED, fail, print_json

app = typer.Typer()


@app.command("request")
def request(
    id: Annotated[str, typer.Argument(metavar="ID", help="The gateway's id, or the upstream's.")],
    config: ConfigFile = CONFIG_FILE,
    as_json: AsJson = False,
    admin_url: AdminUrl = None,
) -> None:
    """Show a recent request: who sent it, how it ended and why, and its cost."""
    from thinwire.cli.output.record import print_record

    if admin_url:
        from thinwire.remote.admin import ask_admin

        record = ask_admin(admin_url, "GET", "requests", id)
    else:
        from thinwire.gateway.admin.reports import run_for_command
        from thinwire.gateway.config.file import load_config
        from thinwire.gateway.observe.recent import find_request, why_no_record

        settings = load_config(config)
        recent, folder = settings.recent, config.parent
        found = run_for_command(settings, folder, lambda each: find_request(each, recent, id))
        if found is None:
            fail(why_no_record(recent), EXIT_FAILED)
        record = msgspec.to_builtins(found)
    if as_json:
        print_json(record)
    else:
        print_record(record)
