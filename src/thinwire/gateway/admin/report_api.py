"""The admin API's reports. Each gives what the command of its name prints with `--json`."""

import asyncio
from datetime import datetime
from typing import Any, Final

from starlette.responses import Response

from thinwire.contract.waste.savings import Saving
from thinwire.gateway.admin.call import AdminCall, Operation
from thinwire.gateway.admin.monthly_usage import GROUPS, days_of, groups_named, usage_by_groups
from thinwire.gateway.admin.rehearsal_report import DAYS_WANTED, window_of
from thinwire.gateway.admin.reports import usage_in
from thinwire.gateway.observe.recent import find_request, why_no_record
from thinwire.gateway.observe.record import RequestRecord
from thinwire.gateway.observe.waste import months_kept, read_savings
from thinwire.gateway.rehearsal.scores import Score, read_scores
from thinwire.gateway.server.refusal import Refused
from thinwire.protocol.api import JSONObject

_USAGE_QUERY: Final = {
    "by": f"one or more of {GROUPS}, with commas between them",
    "month": "a month in UTC, such as 2026-12",
    "format": "json or csv",
}


async def get_usage(call: AdminCall) -> list[JSONObject] | Response:
    """Show a month's spend."""
    named = filter(None, map(str.strip, call.query.get("by", "").split(",")))
    if not (groups := groups_named(named)):
        raise _wrong("by")
    if (wanted := call.query.get("format", "json")) not in ("json", "csv"):
        raise _wrong("format")
    try:
        month = (
            datetime.strptime(text, "%Y-%m").date() if (text := call.query.get("month")) else None
        )
    except ValueError:
        raise _wrong("month") from None
    await call.keyring.stored.refresh()
    report = await usage_in(call.ledger, call.keyring.stored.in_config(), *days_of(month))
    usage = await asyncio.to_thread(usage_by_groups, report, month, groups)
    return Response(usage.as_csv(), media_type="text/csv") if wanted == "csv" else usage.records


async def get_rehearsal(call: AdminCall) -> list[Score]:
    """Show what each model's successor would refuse."""
    if (window := window_of(call.query.get("days"))) is None:
        raise Refused(400, "request", f"`days` takes {DAYS_WANTED}.")
    return await read_scores(call.ledger, window)


async def get_savings(call: AdminCall) -> list[Saving]:
    """Show what missed prompt caches cost in a month, and why."""
    if (month := call.query.get("month", months_kept()[0])) not in months_kept():
        raise Refused(400, "request", f"`month` takes {' or '.join(months_kept())}.")
    return await read_savings(call.ledger, month)


async def get_request(call: AdminCall) -> RequestRecord:
    """Show a recent request's record, by the gateway's id or the upstream's."""
    recent = call.watcher.current.settings.recent
    if record := await find_request(call.ledger, recent, call.name):
        return record
    raise Refused(404, "request", why_no_record(recent))


def _wrong(name: str) -> Refused:
    return Refused(400, "request", f"`{name}` takes {_USAGE_QUERY[name]}.")


REPORT_OPERATIONS: Final = (
    Operation("GET", "/usage", get_usage, list[dict[str, Any]], query=_USAGE_QUERY),
    Operation(
        "GET", "/savings", get_savings, list[Saving], query={"month": "this one or the last"}
    ),
    Operation("GET", "/requests/{name}", get_request, RequestRecord),
    Operation("GET", "/rehearsal", get_rehearsal, list[Score], query={"days": DAYS_WANTED}),
)
