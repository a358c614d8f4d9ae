"""`thinwire whoami`: asks a gateway what the caller's own key may do."""

import typer

from thinwire.cli.input.options import AsJson, BaseUrl, session_folder
from thinwire.cli.output.own_limits import print_own_limits
from thinwire.cli.output.terminal import print_json
from thinwire.diagnosis.own_key import ask_about_own_key

app = typer.Typer()


@app.command("whoami")
def whoami(base_url: BaseUrl = None, as_json: AsJson = False) -> None:
    """Show your key's models and budgets, from the gateway at ANTHROPIC_BASE_URL."""
    answer, own = ask_about_own_key(base_url, session_folder())
    if as_json:
        print_json(answer)
    else:
        print_own_limits(own)
