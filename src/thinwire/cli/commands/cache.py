"""`thinwire cache`: says why the prompt cache missed."""

from pathlib import Path
from typing import Annotated

import typer

from thinwire.bulk.reading.passages import InputFile
from thinwire.cli.input.cache_pairs import pair_of_files, pairs_in_log, prices_in
from thinwire.cli.input.options import AsJson
from thinwire.cli.output.cache import as_record, print_pair, print_savings
from thinwire.cli.output.terminal import EXIT_FAILED, EXIT_USAGE, print_json, remark
from thinwire.common.wording import counted
from thinwire.contract.waste.savings import Saving

app = typer.Typer(help="Find out why the prompt cache missed.", no_args_is_help=True)


@app.command()
def explain(
    first: Annotated[str, typer.Argument(metavar="A", help="A request, or a JSON Lines log.")],
    second: Annotated[str | None, typer.Argument(metavar="[B]", help="A later request.")] = None,
    config: Annotated[
        Path | None, typer.Option("--config", "-c", help="A gateway's config, for its `[prices]`.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Say where B stops matching what A cached, and what that costs. Exits 1 on a break."""
    prices, savings, unreadable = prices_in(config), list[Saving](), 0
    if second:
        pairs = [pair_of_files(first, second, prices)]
    else:
        with InputFile(first) as file:
            (pairs, savings), unreadable = pairs_in_log(file, prices), file.unreadable
    if as_json:
        print_json(list(map(as_record, pairs)))
    else:
        for pair in pairs:
            if second or (pair.key is None and pair.found.verdict != "hit"):
                print_pair(pair)
        print_savings(savings, pairs)
    breaks = sum(pair.found.verdict == "break" for pair in pairs)
    if not second:
        lost = sum(pair.found.lost_usd for pair in pairs)
        remark(
            f"{counted(len(pairs), 'pair')}, {counted(breaks, 'break')}, about ${lost:.4f} lost."
        )
    raise typer.Exit(EXIT_USAGE if unreadable else EXIT_FAILED if breaks else 0)
