"""The periods in which spend is counted. All are in UTC."""

import time
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Literal, NamedTuple

Period = Literal["minute", "day", "month"]


class Periods(NamedTuple):
    """The names of those that a moment is in, such as 2026-12-25T09, 2026-12-25 and 2026-12."""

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
    match period:
        case "minute":
            return time_s // 60 * 60 + 60
        case "day":
            return (day + timedelta(days=1)).timestamp()
        case "month":
            return (day.replace(day=1) + timedelta(days=32)).replace(day=1).timestamp()


def last_months(count: int) -> list[str]:
    """The oldest first, and this one last."""
    year, month, *_ = time.gmtime(time.time())
    now = year * 12 + month - 1
    return [f"{each // 12}-{each % 12 + 1:02}" for each in range(now - count + 1, now + 1)]
