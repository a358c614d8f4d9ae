"""The rehearsal's report, for `thinwire rehearsal` and the admin port."""

from pathlib import Path
from typing import Final

from thinwire.gateway.admin.reports import run_for_command
from thinwire.gateway.config.schema import Config
from thinwire.gateway.rehearsal.scores import Score, read_scores
from thinwire.ledger.records import COUNTED_DAYS

USUAL_DAYS: Final = 7
"""A week has each weekly job in it."""
DAYS_WANTED: Final = f"a whole number from 1, for today in UTC, to {COUNTED_DAYS}"


def window_of(days: str | None) -> int | None:
    """`None` if it is not `DAYS_WANTED`."""
    if days is None:
        return USUAL_DAYS
    return int(days) if days in map(str, range(1, COUNTED_DAYS + 1)) else None


def read_rehearsal(config: Config, folder: Path, days: int) -> list[Score]:
    return run_for_command(config, folder, lambda ledger: read_scores(ledger, days))
