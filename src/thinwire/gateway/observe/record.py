"""What is kept of a recent request: its audit line, and the detail that explains it. No prompt."""

from datetime import UTC, datetime

import msgspec

from thinwire.contract.waste.causes import wording_for
from thinwire.contract.waste.sighting import Waste
from thinwire.gateway.observe.errors import UpstreamError
from thinwire.gateway.observe.outcome import Outcome
from thinwire.gateway.observe.valueless import place_of, remedy_of
from thinwire.ledger.limits import Shortfall
from thinwire.ledger.records import shown_scope
from thinwire.models.prices import NANOUSD


class FindingDetail(msgspec.Struct, frozen=True):
    """The first finding of one rule. A `*` stands for a name that the caller chose."""

    code: str
    severity: str
    place: str
    help: str


class LimitMet(msgspec.Struct, frozen=True):
    """Amounts are in dollars or, if the limit's name says so, in tokens or requests."""

    scope: str
    """A key's name, `team:NAME`, or `*` for the total."""
    name: str
    limit: float
    used: float
    held: float
    """By other requests, which were in flight."""
    needed: float
    retry_at: datetime


class CacheWaste(msgspec.Struct, frozen=True):
    """Before the cost of its remedy. It may also be a suspicion that later traffic cleared."""

    cause: str
    place: str
    tokens: int
    usd: float
    problem: str
    help: str


class RequestRecord(msgspec.Struct, frozen=True, kw_only=True):
    """docs/console.md explains the fields. A stored one leaves out those that are empty."""

    record_version: int = 1
    id: str
    request_id: str
    time: datetime
    key: str | None = None
    team: str | None = None
    session_id: str | None = None
    agent_id: str | None = None
    parent_agent_id: str | None = None
    tag: str | None = None
    address: str = ""
    endpoint: str | None = None
    model: str | None = None
    asked_for: str | None = None
    answered_by: str | None = None
    upstream: str | None = None
    attempts: int = 0
    status: int | None = None
    ending: str
    refusal: str | None = None
    cause: str | None = None
    findings: list[str] = []
    repairs: list[str] = []
    changes: list[str] = []
    input_tokens: int = 0
    output_tokens: int = 0
    cache_creation_input_tokens: int = 0
    cache_read_input_tokens: int = 0
    usd: float = 0.0
    estimated: bool = False
    first_token_ms: float | None = None
    duration_ms: float = 0.0
    finding_details: list[FindingDetail] = []
    limit: LimitMet | None = None
    errors: list[UpstreamError] = []
    waste: CacheWaste | None = None


def finding_details(outcome: Outcome) -> list[FindingDetail]:
    firsts = {each.code: each for each in reversed(outcome.inspection.findings)}
    return [
        FindingDetail(
            code, each.severity, place_of(each.path, with_indices=True), remedy_of(each.help)
        )
        for code, each in reversed(firsts.items())
    ]


def limit_met(shortfall: Shortfall) -> LimitMet:
    cap = shortfall.cap
    scale = NANOUSD if cap.unit == "usd" else 1
    return LimitMet(
        scope=shown_scope(cap.scope),
        name=cap.name,
        limit=cap.limit / scale,
        used=shortfall.used / scale,
        held=shortfall.held / scale,
        needed=shortfall.need / scale,
        retry_at=datetime.fromtimestamp(shortfall.retry_at_s, UTC),
    )


def cache_waste(waste: Waste) -> CacheWaste:
    wording = wording_for(waste.cause, waste.place)
    return CacheWaste(waste.cause, waste.place, waste.tokens, waste.nanousd / NANOUSD, *wording)
