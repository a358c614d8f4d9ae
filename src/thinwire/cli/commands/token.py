"""`thinwire token`: prints a current access token, and nothing else."""

import typer

from thinwire.cli.input.options import BaseUrl, session_folder
from thinwire.cli.output.terminal import show
from thinwire.remote.login import access_token, gateway_url

app = typer.Typer()


@app.command("token")
def token(base_url: BaseUrl = None) -> None:
    """Print a token from your `thinwire login`, renewed if need be."""
    show(access_token(session_folder(), gateway_url(session_folder(), base_url)))
