"""`thinwire explain`: shows a rule's page."""

from typing import Annotated

import typer

from thinwire.cli.input.options import AsJson
from thinwire.cli.output.terminal import fail, print_json, print_table, show
from thinwire.contract.policy import RULES, find_rule
from thinwire.contract.reference import describe

app = typer.Typer()


@app.command("explain")
def explain(
    code: Annotated[str | None, typer.Argument(help="A rule's code. Default: list them.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show one rule's page, or list the rules."""
    try:
        rule = None if code is None else find_rule(code)
    except ValueError as error:
        fail(str(error))
    if as_json:
        print_json(rule or list(RULES.values()))
    elif rule:
        show(f"{rule.code}\n\n{describe(rule)}")
    else:
        rows = ((each.code, each.severity, each.summary) for each in RULES.values())
        print_table(("Code", "Severity", "Fault"), rows)
