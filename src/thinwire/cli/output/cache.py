"""How `thinwire cache explain` and `thinwire savings` show what a missed cache cost."""

from collections.abc import Iterable, Sequence

from msgspec.structs import asdict

from thinwire.cli.output.terminal import show
from thinwire.common.wording import counted
from thinwire.contract.waste.pairs import CachePair
from thinwire.contract.waste.savings import Saving, row_of
from thinwire.ledger.standing import dollars
from thinwire.protocol.api import JSONObject


def as_record(pair: CachePair) -> JSONObject:
    places = {"earlier": pair.earlier, "later": pair.later}
    return places | asdict(pair.found) | {"key": pair.key, "code": pair.waste and pair.waste.cause}


def print_pair(pair: CachePair) -> None:
    found = pair.found
    show(f"{found.verdict}: {found.cause}")
    show(f"  at {found.path + ', ' if found.path else ''}{pair.later} after {pair.earlier}")
    if found.help:
        show(f"  help: {found.help}")
    lost = f"{found.lost_tokens:,} tokens lost (${found.lost_usd:.4f} a request)"
    show(f"  estimate: {found.read_tokens:,} tokens read, {lost}")


def print_savings(rows: Iterable[Saving], pairs: Sequence[CachePair] = (), when: str = "") -> None:
    """From `pairs`, each row gets its first example."""
    examples = {row_of(w.key, w.cause, w.place): p for p in reversed(pairs) if (w := p.waste)}
    for row in rows:
        show(f"{row.key} lost {dollars(row.usd)}{when}: {row.problem}")
        show(f"  {row.cause}, in {counted(row.requests, 'request')}")
        if pair := examples.get(row_of(row.key, row.cause, row.place)):
            show(f"  first at {_example(pair, row)}")
        show(f"  help: {row.help}")


def _example(pair: CachePair, row: Saving) -> str:
    where = f"{pair.later} after {pair.earlier}" if pair.earlier else pair.later
    is_more_exact = pair.found.cause != row.problem and "`" not in pair.found.cause
    return f"{where}: {pair.found.path}: {pair.found.cause}" if is_more_exact else where
