"""`thinwire cache`: says why the prompt cache missed."""

from typing import Annotated

import msgspec
import typer

from thinwire.cli.input.cache_pairs import pair_of_files, pairs_in_log
from thinwire.cli.input.options import AsJson
from thinwire.cli.input.passages import InputFile
from thinwire.cli.output.terminal import EXIT_FAILED, EXIT_USAGE, counted, print_json, remark, show
from thinwire.contract.cache.explain import Explanation

app = typer.Typer(help="Find out why the prompt cache missed.", no_args_is_help=True)


@app.command()
def explain(
    first: Annotated[str, typer.Argument(metavar="A", help="A request, or a JSON Lines log.")],
    second: Annotated[str | None, typer.Argument(metavar="[B]", help="A later request.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say where B stops matching what A cached, and what that costs. Exits 1 on a break."""
    unreadable = 0
    if second:
        pairs = [pair_of_files(first, second)]
    else:
        with InputFile(first) as file:
            pairs, unreadable = list(pairs_in_log(file)), file.unreadable
    if as_json:
        print_json([{"earlier": a, "later": b, **msgspec.structs.asdict(e)} for a, b, e in pairs])
    for pair in () if as_json else pairs:
        if second or pair.found.verdict != "hit":
            _show(*pair)
    breaks = sum(found.verdict == "break" for *_, found in pairs)
    if not second:
        lost = sum(found.lost_usd for *_, found in pairs)
        remark(
            f"{counted(len(pairs), 'pair')}, {counted(breaks, 'break')}, about ${lost:.4f} lost."
        )
    raise typer.Exit(EXIT_USAGE if unreadable else EXIT_FAILED if breaks else 0)


def _show(earlier: str, later: str, found: Explanation) -> None:
    show(f"{found.verdict}: {found.cause}")
    show(f"  at {found.path + ', ' if found.path else ''}{later} after {earlier}")
    if found.help:
        show(f"  help: {found.help}")
    lost = f"{found.lost_tokens:,} tokens lost (${found.lost_usd:.4f} a request)"
    show(f"  estimate: {found.read_tokens:,} tokens read, {lost}")
