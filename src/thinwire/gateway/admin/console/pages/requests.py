"""Recent requests: the newest that fit some filters, and the record of one."""

from collections.abc import Callable, Mapping
from typing import Final

from thinwire.gateway.admin.console.listing import ROWS
from thinwire.gateway.admin.console.look import Filling, Look
from thinwire.gateway.admin.monthly_usage import NO_GROUP
from thinwire.gateway.observe.recent import NEWEST, find_request, recent_requests, why_no_record
from thinwire.gateway.observe.record import RequestRecord
from thinwire.gateway.server.refusal import Refused

_FILTERS: Final[Mapping[str, Callable[[RequestRecord], list[str | None]]]] = {
    "team": lambda record: [record.team or NO_GROUP],
    "model": lambda record: [record.model, record.answered_by],
    "upstream": lambda record: [record.upstream, *(error.upstream for error in record.errors)],
    "failed_at": lambda record: [each.upstream for each in record.errors if each.is_upstream_fault],
    "day": lambda record: [f"{record.time:%Y-%m-%d}"],
    "forwarded": lambda record: ["yes" if record.attempts else "no"],
    "identified": lambda record: ["yes" if record.key else "no"],
    "reason": lambda record: [record.refusal],
    "status": lambda record: [str(record.status)],
    "rule": lambda record: [*record.findings],
    "cause": lambda record: [record.waste.cause if record.waste else None],
    "session": lambda record: [record.session_id],
}
"""Beside `key` and `trouble`, which the ledger has an index for."""
_MOST_SEARCHED: Final = 3000
_SEARCHED_AT_ONCE: Final = 300


async def some_requests(
    look: Look, query: Mapping[str, str], count: int
) -> tuple[list[RequestRecord], str]:
    """With the id from which to go on, unless there are no more."""
    filters = [(values, query[name]) for name, values in _FILTERS.items() if name in query]
    found, searched, last = list[RequestRecord](), 0, ""
    async for record in recent_requests(
        look.ledger,
        query.get("key"),
        query.get("before", NEWEST),
        only_trouble=not query.keys().isdisjoint(("trouble", "reason", "failed_at")),
        at_once=_SEARCHED_AT_ONCE if filters else count + 1,
    ):
        if len(found) == count or searched == _MOST_SEARCHED:
            return found, last
        searched, last = searched + 1, record.id
        if all(wanted in values(record) for values, wanted in filters):
            found.append(record)
    return found, ""


async def requests(look: Look) -> Filling:
    found, last = await some_requests(look, look.query, ROWS)
    filters = {name: look.query[name] for name in _FILTERS if name in look.query}
    values = {"requests": found, "last": last, "filters": filters, "kept": look.settings.recent}
    return Filling("requests.html", "Recent requests", values)


async def request(look: Look) -> Filling:
    kept = look.settings.recent
    if not (record := await find_request(look.ledger, kept, look.query.get("id", ""))):
        raise Refused(404, "request", why_no_record(kept))
    return Filling("request.html", "Request", {"record": record})
