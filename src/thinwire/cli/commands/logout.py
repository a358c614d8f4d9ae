"""`thinwire logout`: ends a session, here and at the gateway."""

import typer

from thinwire.cli.input.options import BaseUrl, session_folder
from thinwire.cli.output.terminal import remark
from thinwire.remote.login import gateway_url, log_out

app = typer.Typer()


@app.command("logout")
def logout(base_url: BaseUrl = None) -> None:
    """End the session of your `thinwire login`."""
    url = gateway_url(session_folder(), base_url)
    remark(f"Signed out of {url}." if log_out(session_folder(), url) else "You were not signed in.")
