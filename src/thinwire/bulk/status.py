"""What a job reports."""

import msgspec

from thinwire.common.errors import AnthropicError


class BulkError(AnthropicError):
    """A job can't begin or go on, because of a row or one of its files."""


class BulkStatus(msgspec.Struct, frozen=True, kw_only=True):
    """Where a job stands. Its rows and its spend include those of earlier runs."""

    output: str
    """The results file."""
    rows: int
    succeeded: int
    failed: int
    remaining: int
    """Rows with no result yet. If a run returns with some, the cap has stopped it."""
    usd: float
    """What the results cost."""
    lost_usd: float
    """An estimate for replies that may be billed, but never arrived. The cap counts it too."""
    likely_usd: float
    """An estimate for the rows that remained when this run began."""
    most_usd: float
    """The most that those rows can cost."""
    open_batches: int
    retries: int
    """Calls of this run that failed and were made again, as after a 429."""
