"""One look at one page: its query, what it may read, and how current that turned out to be."""

import time
from collections.abc import Awaitable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlencode

from thinwire.gateway.admin.console import words
from thinwire.gateway.admin.console.health import Health
from thinwire.gateway.admin.console.snapshots import LedgerReport, NotReady
from thinwire.gateway.admin.console.sources import Reports
from thinwire.gateway.admin.console.spending import Spending
from thinwire.gateway.billing.bookkeeper import Bookkeeper
from thinwire.gateway.config.active import ActiveConfig
from thinwire.gateway.config.schema import Config
from thinwire.gateway.identity.keyring import Keyring
from thinwire.ledger import Ledger, LedgerUnavailable
from thinwire.ledger.periods import Periods, last_months, periods_of
from thinwire.ledger.records import TOTAL, kind_of, name_of
from thinwire.models.prices import NANOUSD

T = TypeVar("T")


class Filling(NamedTuple):
    """A template, and what goes into it."""

    template: str
    title: str
    values: Mapping[str, Any] = {}
    status: int = 200


@dataclass(slots=True, kw_only=True)
class Look:
    page: str
    base: str
    """What comes before a page's name in a link. Links are relative, to work behind any proxy."""
    query: Mapping[str, str]
    config: ActiveConfig
    keyring: Keyring
    bookkeeper: Bookkeeper
    reports: Reports
    health: Health
    now_s: float = field(default_factory=time.time)
    ledger_fault: str | None = None
    is_adding_up: bool = False
    as_of_s: float | None = None
    """The time of its oldest figures, unless all are current."""
    decimals: int = 2

    @property
    def now(self) -> Periods:
        return periods_of(self.now_s)

    @property
    def settings(self) -> Config:
        """With the ledger's keys."""
        return self.keyring.stored.in_config()

    @property
    def ledger(self) -> Ledger:
        self._require_ledger()
        return self.bookkeeper.ledger

    def usd(self, amount: float) -> str:
        return words.usd(amount, self.decimals)

    async def choose_decimals(self) -> None:
        """Cents, unless so little has been spent that they would show nothing."""
        spent = [await self.ledger.balances([TOTAL], month) for month in last_months(2)]
        self.decimals = 4 if 0 < sum(each[TOTAL].nanousd for each in spent) < NANOUSD else 2

    async def read(self, report: LedgerReport[T]) -> T:
        self._require_ledger()
        value, as_of_s = await self.reports.snapshots.for_a_page(report)
        if as_of_s:
            self.as_of_s = min(as_of_s, self.as_of_s or as_of_s)
        return value

    async def spending(self, period: str) -> Spending:
        self._require_ledger()
        lead_in = await self.reports.lead_in() if period == self.now.month else []
        reports = [*lead_in, *await self.reports.spend(period)]
        return Spending([await self.read(each) for each in reports])

    async def exact_spending(self, period: str) -> Spending:
        """However long it takes."""
        self._require_ledger()
        reports = await self.reports.spend(period)
        return Spending([await self.reports.snapshots.current(each) for each in reports])

    async def maybe(self, reading: Awaitable[T]) -> T | None:
        """`None` for what is unknown. The page then says why."""
        try:
            return await reading
        except LedgerUnavailable as error:
            self.ledger_fault = str(error)
        except NotReady:
            self.is_adding_up = True
        return None

    def link(self, page: str, /, **query: object) -> str:
        given = urlencode({name: value for name, value in query.items() if value}, errors="replace")
        return f"{self.base}{page}{'?' * bool(given)}{given}"

    def here(self, /, **changes: object) -> str:
        """This view with some changes, and from its first row."""
        return self.link(self.page, **{**self.query, "at": "", "before": "", **changes})

    def link_to_scope(self, scope: str) -> str:
        kind = kind_of(scope)
        return self.link("spend") if kind == "total" else self.link(kind, name=name_of(scope))

    def _require_ledger(self) -> None:
        """One that is down may still answer, but its figures lack what is being spent."""
        if fault := self.ledger_fault or self.bookkeeper.fault:
            raise LedgerUnavailable(fault)
