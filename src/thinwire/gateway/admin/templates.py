"""What the console's pages share. layout.html is their frame, and parts.html their charts."""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from thinwire.ledger.records import Spend
from thinwire.ledger.standing import dollars
from thinwire.models.prices import NANOUSD


class Chart(NamedTuple):
    title: str
    values: dict[str, float]
    show: Callable[[float], str]


def filled(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(now=datetime.now(UTC), **values)


def minute(time_s: float) -> str:
    return time.strftime("%m-%d %H:%M", time.gmtime(time_s))


def _hit_rate(spend: Spend) -> str:
    prompt = spend.tokens - spend.output_tokens
    return f"{spend.cache_read_input_tokens / prompt:.0%}" if prompt else "-"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {
        "cost": lambda spend: dollars(spend.nanousd / NANOUSD),
        "number": "{:,.0f}".format,
        "hit_rate": _hit_rate,
        "dollars": dollars,
        "minute": minute,
    }
    return environment
