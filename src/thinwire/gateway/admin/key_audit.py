"""Which keys can do more than they should, or are no longer needed."""

import fnmatch
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, timedelta
from ipaddress import ip_network
from pathlib import Path
from typing import NamedTuple

from thinwire.contract.wording import near_miss
from thinwire.gateway.admin.reports import read_usage
from thinwire.gateway.config.callers import Key, Team
from thinwire.gateway.config.schema import Config
from thinwire.gateway.config.values import is_glob
from thinwire.models.catalogue import catalogue, find_model


class Concern(NamedTuple):
    key: str
    code: str
    message: str


CODES = ("no-model-scope", "no-ip-range", "no-budget", "wildcard", "expired", "idle")


def audit_keys(config: Config, folder: Path, idle_days: int) -> list[Concern]:
    """It reads the ledger to see which keys are in use. `folder` is the config file's."""
    now = datetime.now(UTC)
    usage = read_usage(config, folder, now.date() - timedelta(idle_days), now.date())
    active = {row.key for row in usage.rows}
    return [
        Concern(name, *concern)
        for name, key in usage.config.keys.items()
        if not key.disabled
        for concern in _concerns(key, config.team_of(key), name in active, now, idle_days)
    ]


def _concerns(
    key: Key, team: Team, is_active: bool, now: datetime, idle_days: int
) -> Iterator[tuple[str, str]]:
    if key.models is None and team.models is None:
        yield "no-model-scope", "it may use any model; set `models`"
    if key.allow_ips is None:
        yield "no-ip-range", "it may be used from anywhere; set `allow_ips`"
    if not (budgeted := [each for each in (key, team) if each.budgets]):
        yield "no-budget", "it has no budget of its own; set `usd_per_day` or another"
    elif all(each.enforce == "warn" for each in budgeted):
        yield "no-budget", 'its budgets only warn; set `enforce = "soft"`'
    globs = [model for model in key.models or () if is_glob(model)]
    everywhere = [r for r in key.allow_ips or () if not ip_network(r.strip(), False).prefixlen]
    if globs or everywhere:
        yield "wildcard", f"{', '.join(globs + everywhere)} also covers what nobody has looked at"
    if key.expires and key.expires <= now:
        yield "expired", f"it expired on {key.expires.date()}"
    is_new = key.created and now - key.created < timedelta(idle_days)
    # The ledger records only spend, so it can't tell if a key that may only be reading is idle.
    if not (is_active or is_new or key.batches or key.files):
        yield "idle", f"it has sent no message in {idle_days} days"


def doubts_about(models: list[str], priced: Iterable[str] = ()) -> Iterator[str]:
    """For a new key: each of its models that is retired, or that neither we nor the config know."""
    known = [name for name, model in catalogue().items() if not model.is_retired(date.today())]
    known += priced
    for name in models:
        if fnmatch.filter(known, name):
            continue
        if model := find_model(name):
            yield f"{name} was retired on {model.retires}. Its successor is {model.successor}."
        else:
            guess = near_miss(name, known) or near_miss(f"claude-{name}", known)
            hint = f"Did you mean {guess}?" if guess else "`thinwire models list` shows them."
            yield f"{name!r} matches no model that thinwire knows. {hint}"
