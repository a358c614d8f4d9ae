"""Which keys can do more than they should, or are no longer needed."""

from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from ipaddress import ip_network
from typing import NamedTuple

from thinwire.gateway.config.schema import Config, Key, is_glob


class Concern(NamedTuple):
    key: str
    code: str
    message: str


CODES = ("no-model-scope", "no-ip-range", "no-budget", "wildcard", "expired", "idle")


def audit_keys(
    config: Config, active: Collection[str], now: datetime, idle_days: int
) -> list[Concern]:
    """`active` are the keys that sent a message in the last `idle_days`."""
    return [
        Concern(name, *concern)
        for name, key in config.keys.items()
        if not key.disabled
        for concern in _concerns(key, name in active, now, idle_days)
    ]


def _concerns(
    key: Key, is_active: bool, now: datetime, idle_days: int
) -> Iterator[tuple[str, str]]:
    if key.models is None:
        yield "no-model-scope", "it may use any model; set `models`"
    if key.allow_ips is None:
        yield "no-ip-range", "it may be used from anywhere; set `allow_ips`"
    if not key.budgets:
        yield "no-budget", "it has no budget of its own; set `usd_per_day` or another"
    globs = [model for model in key.models or () if is_glob(model)]
    everywhere = [r for r in key.allow_ips or () if not ip_network(r.strip(), False).prefixlen]
    if globs or everywhere:
        yield "wildcard", f"{', '.join(globs + everywhere)} also covers what nobody has looked at"
    if key.expires and key.expires <= now:
        yield "expired", f"it expired on {key.expires.date()}"
    is_new = key.created and now - key.created < timedelta(idle_days)
    if not (is_active or is_new or key.batches or key.files):  # the ledger sees only messages
        yield "idle", f"it has sent no message in {idle_days} days"
