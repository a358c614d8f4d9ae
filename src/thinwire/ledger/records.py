"""What goes into a ledger and what comes out. Money is in nanodollars, and periods are UTC."""

import time
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Annotated, Final, Literal, NamedTuple

import msgspec

from thinwire.common.errors import AnthropicError

FORMAT_VERSION: Final = 1
TOTAL: Final = "*"
"""Stands for all keys, or all models, together. No key can have this name."""
REMEMBER_S: Final = 7 * 86_400
"""How long a lapsed hold, or a settlement that was never confirmed, is remembered."""

Period = Literal["minute", "day", "month"]
Count = Annotated[int, msgspec.Meta(ge=0, le=10**15)]
Rate = Annotated[int, msgspec.Meta(ge=1, le=10**15)]
Usd = Annotated[float, msgspec.Meta(ge=0, le=9_000_000)]  # Lua is exact up to 2**53 nanodollars


class LedgerError(AnthropicError):
    """The ledger can't be used as it is configured."""


class LedgerUnavailable(LedgerError):
    """The ledger did not answer. What was asked of it may or may not have been done."""


class Limits(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    requests_per_minute: Rate | None = None
    input_tokens_per_minute: Rate | None = None
    output_tokens_per_minute: Rate | None = None
    tokens_per_day: Count | None = None
    tokens_per_month: Count | None = None
    usd_per_day: Usd | None = None
    usd_per_month: Usd | None = None

    @property
    def given(self) -> dict[str, float]:
        values = {name: getattr(self, name) for name in Limits.__struct_fields__}
        return {name: value for name, value in values.items() if value is not None}

    @property
    def budgets(self) -> dict[str, float]:
        return {name: value for name, value in self.given.items() if not name.endswith("minute")}


class Cap(NamedTuple):
    """One limit of one key, or of `TOTAL`."""

    scope: str
    unit: str
    """`tokens` or `usd` for a budget; `requests`, `input_tokens` or `output_tokens` for a rate."""
    period: Period
    limit: int


class Hold(msgspec.Struct):
    id: str
    key: str
    model: str
    tokens: int
    nanousd: int
    """With `tokens`, the request's worst case."""
    input_tokens: int
    input_nanousd: int
    """With `input_tokens`, a middling estimate of its input: what a lapsed hold is charged."""
    started_s: float = 0
    """Set by the ledger, from its own clock. It decides which periods are charged."""


class Claim(NamedTuple):
    """A cap, with the room that a request needs under it and what it takes from a rate at once."""

    scope: str
    unit: str
    period: Period
    limit: int
    need: int
    take: int


class Refusal(msgspec.Struct, frozen=True):
    claim: Claim
    used: int
    held: int
    retry_at_s: float
    retry_after_s: float

    @property
    def is_exhausted(self) -> bool:
        """Whether the request can't fit this period's budget even with no other holds."""
        return self.claim.period != "minute" and self.used + self.claim.need > self.claim.limit

    @property
    def is_crowded(self) -> bool:
        """Whether only other requests' holds are in the way."""
        return self.claim.period != "minute" and not self.is_exhausted


class Spend(NamedTuple):
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_creation_input_tokens: int = 0
    cache_read_input_tokens: int = 0
    nanousd: int = 0
    estimated_requests: int = 0

    @property
    def tokens(self) -> int:
        return sum(self[1:5])

    def plus(self, other: "Spend") -> "Spend":
        return Spend(*map(int.__add__, self, other))


class Settlement(msgspec.Struct):
    hold: Hold
    model: str
    spend: Spend
    rates: list[tuple[str, str, int]] = []
    """Corrections to the rate limits: scope, unit and amount."""
    is_lapse: bool = False


class Row(NamedTuple):
    """What a key spent on a model in a day, or what `TOTAL` spent in an hour."""

    period: str
    key: str
    model: str
    spend: Spend


class Meter(NamedTuple):
    """The state of a scope's budget in one period."""

    tokens: int = 0
    nanousd: int = 0
    held_tokens: int = 0
    held_nanousd: int = 0

    def used_and_held(self, unit: str) -> tuple[int, int]:
        if unit == "usd":
            return self.nanousd, self.held_nanousd
        return self.tokens, self.held_tokens


class Periods(NamedTuple):
    hour: str
    day: str
    month: str


def periods_of(time_s: float) -> Periods:
    return _periods(int(time_s // 3600))


@lru_cache(maxsize=64)
def _periods(hours: int) -> Periods:
    hour = time.strftime("%Y-%m-%dT%H", time.gmtime(hours * 3600))
    return Periods(hour, hour[:10], hour[:7])


def end_of(period: Period, time_s: float) -> float:
    day = datetime.fromtimestamp(time_s // 86_400 * 86_400, UTC)
    if period == "month":
        return (day.replace(day=1) + timedelta(days=32)).replace(day=1).timestamp()
    return (day + timedelta(days=1)).timestamp()


def lapse_of(hold: Hold) -> Spend:
    return Spend(1, hold.input_tokens, nanousd=hold.input_nanousd, estimated_requests=1)
