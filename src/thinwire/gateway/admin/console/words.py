"""How the console writes amounts, times and causes. All times are in UTC."""

import time
from datetime import datetime
from typing import Final

from thinwire.gateway.billing.wording import duration
from thinwire.gateway.observe.record import RequestRecord
from thinwire.gateway.observe.troubles import RefusalCount
from thinwire.ledger.records import Spend, kind_of, name_of

REASONS: Final = {
    "key": "The key is wrong, missing or revoked",
    "expired": "The key, or this secret of it, has expired",
    "token": "The token is not valid",
    "grant": "No grant gives this caller access",
    "team": "It named a team that is not its own",
    "address": "The key may not be used from that address",
    "route": "The path is unknown, or the key may not use it",
    "model": "The key may not use that model",
    "owner": "The batch or file is someone else's",
    "request": "The request can't be understood",
    "contract": "The checker found an error that the API would refuse",
    "size": "The request is too large",
    "busy": "The gateway was at its capacity",
    "budget": "A budget has too little left",
    "holds": "Requests in flight hold what is left of a budget",
    "rate": "A rate limit was reached",
    "ledger": "The ledger was down",
    "issuer": "The identity provider could not be reached",
    "upstream": "No upstream can serve it",
}
_ENDINGS: Final = {
    "complete": "Served",
    "refused": "Refused here",
    "error": "Upstream error",
    "unreachable": "No answer",
    "cut": "Cut short",
    "abandoned": "Caller left",
}


def usd(amount: float, decimals: int = 2) -> str:
    least = 10**-decimals
    return f"<${least:.{decimals}f}" if 0 < amount < least / 2 else f"${amount:,.{decimals}f}"


def number(count: float) -> str:
    return f"{count:,.0f}"


def cached_share(spend: Spend) -> float:
    """Of its input tokens."""
    return spend.cache_read_input_tokens / max(spend.tokens - spend.output_tokens, 1)


def _seconds(when: float | datetime) -> float:
    return when.timestamp() if isinstance(when, datetime) else when


def moment(when: float | datetime) -> str:
    """With the day, unless it is today."""
    then, now = time.gmtime(_seconds(when)), time.gmtime()
    year = f" {then.tm_year}" * (then.tm_year != now.tm_year)
    day = f"{then.tm_mday} {time.strftime('%b', then)}{year}, " * (then[:3] != now[:3])
    return day + time.strftime("%H:%M:%S", then)


def ago(when: float | datetime) -> str:
    seconds = time.time() - _seconds(when)
    return f"{max(seconds, 1):.0f} s ago" if seconds < 60 else f"{duration(seconds - 59)} ago"


def ahead(when: float | datetime) -> str:
    seconds = _seconds(when) - time.time()
    wait = f"{max(seconds, 1):.0f} s" if seconds < 60 else duration(seconds)
    return f"at {moment(when)}" + f" (in {wait})" * (seconds > 0)


def period(name: str) -> str:
    """For a month, a day or an hour, such as `2026-12-25T09`."""
    if name == "year":
        return "the last 12 months"
    start = datetime.fromisoformat(f"{name}-01" if len(name) == 7 else name)
    if len(name) == 7:
        return f"{start:%b %Y}"
    return f"{start.day} {start:%b}" + f", {start:%H:%M}" * (len(name) > 10)


def scope(name: str) -> str:
    return {"total": "all keys", "team": f"team {name_of(name)}", "key": name}[kind_of(name)]


def limit(name: str) -> str:
    """For a setting such as `usd_per_day`."""
    unit, _, per = name.partition("_per_")
    if per == "minute":
        return f"limit on {unit.replace('_', ' ')} a minute"
    return f"{'daily' if per == 'day' else 'monthly'} {'token ' * (unit == 'tokens')}budget"


def rate(name: str, most: float) -> str:
    return f"{most:,.0f} {name.removesuffix('_per_minute').replace('_', ' ')} a minute"


def refusal(count: RefusalCount) -> str:
    if not count.limit:
        return REASONS.get(count.reason, count.reason)
    owner = f" of {scope(count.scope)}" * (count.scope != count.key)
    which = f"{'the' if owner else 'its'} {limit(count.limit)}{owner}"
    if count.reason == "holds":
        return f"Requests in flight held what was left of {which}"
    return f"It reached {which}" if count.reason == "rate" else f"Too little was left of {which}"


def ending(record: RequestRecord) -> str:
    return _ENDINGS.get(record.ending, record.ending)


def notes(record: RequestRecord) -> list[str]:
    """What is worth a look in its record."""
    why = [limit(record.limit.name)] if record.limit else [REASONS.get(record.refusal or "", "")]
    why += [f"{error.upstream} failed" for error in record.errors if error.is_upstream_fault]
    why += [*record.findings, record.waste.cause if record.waste else ""]
    return list(dict.fromkeys(filter(None, why)))
