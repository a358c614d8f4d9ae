"""What goes into a ledger and what comes out. Money is in nanodollars."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Final, Literal, NamedTuple

import msgspec

FORMAT_VERSION: Final = 2
TOTAL: Final = "*"
"""Stands for all keys, or all models, together. No key can have this name."""
REMEMBER_S: Final = 7 * 86_400
"""How long a lapsed hold, or a settlement that was never confirmed, is remembered."""
COUNTED_DAYS: Final = 31
"""How long a day's counts are kept."""
FOR_GOOD_S: Final = 100 * 365 * 86_400
TRIMMED_AT_ONCE: Final = 500
_TEAM: Final = "team\t"

TeamLabels = tuple[tuple[str, str], ...]
"""Names and values, in the order of the names."""


def team_scope(team: str) -> str:
    """A key's scope is its name, which is printable. So no key can be mistaken for a team."""
    return _TEAM + team


def kind_of(scope: str) -> Literal["key", "team", "total"]:
    return "total" if scope == TOTAL else "team" if scope.startswith(_TEAM) else "key"


def name_of(scope: str) -> str:
    return scope.removeprefix(_TEAM)


def shown_scope(scope: str) -> str:
    """For a list that has keys in it too: a team is `team:NAME`."""
    return scope.replace("\t", ":")


class Amount(msgspec.Struct, frozen=True):
    tokens: int = 0
    nanousd: int = 0


class Pace(msgspec.Struct, frozen=True):
    """How a request's output is estimated from the time that it ran."""

    tokens_per_s: int
    most_tokens: int
    nanousd_each: int

    def tokens_in(self, seconds: float) -> int:
        return min(int(max(seconds, 0) * self.tokens_per_s), self.most_tokens)


class Hold(msgspec.Struct, frozen=True, omit_defaults=True):
    id: str
    scopes: tuple[str, ...]
    """Whose balances it counts against. It is granted on all of them, or on none."""
    # The row that reports show it in, unless its settlement names another model.
    key: str
    model: str
    # The request's worst case, which is what is held but on the scopes in `lighter`.
    tokens: int
    nanousd: int
    # A middling estimate of its input, which it is charged if it lapses. For a batch, all of it.
    input_tokens: int
    input_nanousd: int
    started_s: float = 0
    """Decides which periods are charged. A ledger that grants the hold sets it by its own clock."""
    lighter: Mapping[str, Amount] = {}
    """What is held on each scope whose budgets are not hard."""
    pace: Pace | None = None
    lapsed_output: Amount | None = None
    """What it was charged beside its input when it lapsed. A late settlement takes that back."""
    # Who pays, as it was when the request began.
    team: str = ""
    labels: TeamLabels = ()

    def held_on(self, scope: str) -> "Amount | Hold":
        return self.lighter.get(scope, self)

    def lapsing(self, renewed_s: float) -> "Hold":
        """With the output that it had time for, in the whole seconds up to its last renewal."""
        if not (self.pace and (tokens := self.pace.tokens_in(int(renewed_s - self.started_s)))):
            return self
        output = Amount(tokens, tokens * self.pace.nanousd_each)
        return msgspec.structs.replace(self, lapsed_output=output)


class Spend(NamedTuple):
    """The stores keep each field under its name, so their order here does not matter."""

    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_creation_input_tokens: int = 0
    cache_read_input_tokens: int = 0
    nanousd: int = 0
    estimated_requests: int = 0

    @property
    def tokens(self) -> int:
        cached = self.cache_creation_input_tokens + self.cache_read_input_tokens
        return self.input_tokens + self.output_tokens + cached

    def plus(self, other: "Spend") -> "Spend":
        return Spend(*map(int.__add__, self, other))

    def minus(self, other: "Spend") -> "Spend":
        return Spend(*map(int.__sub__, self, other))


class Share(NamedTuple):
    """What one upstream bills of a request."""

    model: str
    upstream: str
    spend: Spend


def lapse_of(hold: Hold) -> Spend:
    """What a hold is charged if its gateway dies."""
    output = hold.lapsed_output or Amount()
    return Spend(
        requests=1,
        input_tokens=hold.input_tokens,
        output_tokens=output.tokens,
        nanousd=hold.input_nanousd + output.nanousd,
        estimated_requests=1,
    )


class RateCorrection(msgspec.Struct, frozen=True):
    """What a request really used of a per-minute limit, less what was taken when it began."""

    scope: str
    counter: str
    amount: int


class LedgerNote(NamedTuple):
    """A small fact that workers and replicas share for a while. Spend never depends on one."""

    name: str
    value: str
    keep_s: float


class DailyCount(NamedTuple):
    """How often something happened in one day. Spend never depends on one."""

    topic: str
    day: str
    name: str
    amount: int
    last_s: int
    """When it last happened."""


class StoredRecord(NamedTuple):
    """What is kept of a recent request. No text of it has a line break."""

    id: str
    """Ids rise with time."""
    failed: bool
    key: str
    other_id: str
    """The upstream's, if it gave one."""
    value: bytes


class Settlement(msgspec.Struct, frozen=True):
    hold: Hold
    model: str
    """The one that answered."""
    spend: Spend
    rates: Sequence[RateCorrection] = ()
    is_lapse: bool = False
    notes: Sequence[LedgerNote] = ()
    """What its request has taught us. They are kept in the same step."""
    upstream: str = ""
    late: Sequence[Share] = ()
    """The parts of `spend` that have rows of their own: attempts given up on, a batch's models."""

    @property
    def shares(self) -> list[Share]:
        """All of `spend`, as reports show it."""
        own = reduce(Spend.minus, (share.spend for share in self.late), self.spend)
        return [Share(self.model, self.upstream, own), *self.late]

    @classmethod
    def lapse(cls, hold: Hold) -> "Settlement":
        return cls(hold, hold.model, lapse_of(hold), is_lapse=True)


class Row(NamedTuple):
    """What a key spent on a model in a day, or what `TOTAL` spent in an hour."""

    period: str
    key: str
    model: str
    spend: Spend
    upstream: str = ""
    """Empty in an hour's row, for a hold that lapsed, and in what an earlier release wrote."""
    team: str = ""
    labels: TeamLabels = ()


class Balance(NamedTuple):
    """What a scope has spent, and what is held against it, in one day or one month."""

    tokens: int = 0
    nanousd: int = 0
    held_tokens: int = 0
    held_nanousd: int = 0

    def used_and_held(self, counter: str) -> tuple[int, int]:
        """`counter` is `tokens` or `nanousd`."""
        return getattr(self, counter), getattr(self, f"held_{counter}")
