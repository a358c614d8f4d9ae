"""`thinwire login`: signs in at a gateway, through the company's identity provider."""

import sys
import webbrowser

import typer

from thinwire.cli.input.options import BaseUrl, session_folder
from thinwire.cli.output.terminal import remark
from thinwire.remote.login import DeviceCodes, gateway_url, log_in

app = typer.Typer()


@app.command("login")
def login(base_url: BaseUrl = None) -> None:
    """Sign in at a gateway. `thinwire token` then prints a token for scripts and apiKeyHelper."""
    url = gateway_url(session_folder(), base_url)
    log_in(session_folder(), url, _show)
    remark(f"Signed in at {url}. `thinwire whoami` shows your budgets.")


def _show(codes: DeviceCodes) -> None:
    link = codes.verification_uri_complete
    remark(f"Open {link}")
    remark(f"and check that it shows the code {codes.user_code}. Waiting for you...")
    if sys.stderr.isatty() and link.startswith(("https://", "http://")):
        webbrowser.open(link)
