"""The pages that are one table of counts."""

import asyncio
from typing import Any

from thinwire.contract.policy import RULES
from thinwire.gateway.admin.console.listing import listing
from thinwire.gateway.admin.console.look import Filling, Look
from thinwire.gateway.admin.rehearsal_report import USUAL_DAYS
from thinwire.gateway.observe.waste import months_kept
from thinwire.gateway.server.refusal import Refused


async def _table(
    look: Look, title: str, rows: list[Any], search: str, sorts: str, **more: Any
) -> Filling:
    def fill() -> Filling:
        chosen = [row for row in rows if look.query.get("key", row.key) == row.key]
        table = listing(chosen, look.query, search=search, sorts=sorts)
        return Filling(f"{look.page}.html", title, {"table": table, "days": USUAL_DAYS, **more})

    return await asyncio.to_thread(fill)


async def savings(look: Look) -> Filling:
    if (month := look.query.get("month", look.now.month)) not in (months := months_kept()):
        raise Refused(
            400, "request", f"`month` takes {' or '.join(months)}. Earlier totals are not kept."
        )
    rows = await look.read(look.reports.savings(month))
    more = {"month": month, "months": months, "lost_usd": sum(row.usd for row in rows)}
    return await _table(look, "Savings", rows, "key cause place", "-usd key cause requests", **more)


async def findings(look: Look) -> Filling:
    rows, sorts = await look.read(look.reports.findings), "severity key code requests last_s"
    return await _table(look, "Findings", rows, "key code severity place", sorts, rules=RULES)


async def misses(look: Look) -> Filling:
    rows = await look.read(look.reports.misses)
    return await _table(look, "Missed by the checker", rows, "key wording", "-requests key last_s")


async def refusals(look: Look) -> Filling:
    rows, sorts = await look.read(look.reports.refusals), "-last_s key reason requests first_s"
    return await _table(look, "Refusals", rows, "key reason scope limit", sorts)


async def rehearsal(look: Look) -> Filling:
    rows, sorts = (
        await look.read(look.reports.scores),
        "-would_fail key model requests usd successor_usd",
    )
    return await _table(look, "Rehearsal", rows, "key model successor", sorts)
