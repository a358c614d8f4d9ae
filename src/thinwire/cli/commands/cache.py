from collections.abc import Iterator
from typing import Annotated

import msgspec
import typer

from thinwire.cli.input.entries import Entry
from thinwire.cli.input.options import AsJson
from thinwire.cli.input.passages import InputFile
from thinwire.cli.input.single import read_request
from thinwire.cli.input.text import InputError
from thinwire.cli.output.terminal import EXIT_FAILED, EXIT_USAGE, counted, print_json, remark, show
from thinwire.contract.bounds import MAX_NESTING, nests_deeper
from thinwire.contract.cache.explain import Explanation, History
from thinwire.contract.cache.explain import explain as explain_pair
from thinwire.contract.cache.prompt import Prompt, read_prompt

app = typer.Typer(help="Find out why the prompt cache missed.", no_args_is_help=True)
Case = tuple[str, str, Explanation]


@app.command()
def explain(
    first: Annotated[str, typer.Argument(metavar="A", help="A request, or a JSON Lines log.")],
    second: Annotated[str | None, typer.Argument(metavar="[B]", help="A later request.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say where B stops matching what A cached, and what that costs. Exits 1 on a break."""
    unreadable = 0
    if second:
        a, b = read_request(first), read_request(second)
        cases = [(a.name, b.name, explain_pair(_prompt(a), _prompt(b)))]
    else:
        with InputFile(first) as file:
            cases, unreadable = list(_cases(file)), file.unreadable
    if as_json:
        print_json([{"earlier": a, "later": b, **msgspec.structs.asdict(e)} for a, b, e in cases])
    for case in () if as_json else cases:
        if second or case[2].verdict != "hit":
            _show(*case)
    breaks = sum(found.verdict == "break" for *_, found in cases)
    if not second:
        lost = sum(found.lost_usd for *_, found in cases)
        remark(
            f"{counted(len(cases), 'pair')}, {counted(breaks, 'break')}, about ${lost:.4f} lost."
        )
    raise typer.Exit(EXIT_USAGE if unreadable else EXIT_FAILED if breaks else 0)


def _prompt(entry: Entry) -> Prompt:
    request = entry.request
    is_request = isinstance(request, dict) and isinstance(request.get("messages"), list)
    if not is_request or nests_deeper(request, MAX_NESTING):
        raise InputError(entry.name, "this is not a request; run `thinwire check`", entry.line)
    return read_prompt(request)


def _cases(file: InputFile) -> Iterator[Case]:
    history, count = History(), 0
    for entry in file:
        if entry.endpoint != "count_tokens":
            count += 1
            if found := history.add(entry.place, _prompt(entry)):
                yield found[0], entry.place, found[1]
    if count < 2:
        raise InputError(file.name, "give a log of two or more requests, or a second file")


def _show(earlier: str, later: str, found: Explanation) -> None:
    show(f"{found.verdict}: {found.cause}")
    show(f"  at {found.path + ', ' if found.path else ''}{later} after {earlier}")
    if found.help:
        show(f"  help: {found.help}")
    lost = f"{found.lost_tokens:,} tokens lost (${found.lost_usd:.4f} a request)"
    show(f"  estimate: {found.read_tokens:,} tokens read, {lost}")
