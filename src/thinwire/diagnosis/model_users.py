"""Which of a gateway's keys use which models."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Final

from thinwire.gateway.admin.reports import read_usage
from thinwire.gateway.config.schema import Config
from thinwire.gateway.config.service_key import model_pattern
from thinwire.gateway.config.values import is_glob

_RECENT_DAYS: Final = 30


def models_in_use(config: Config, folder: Path, offered: Iterable[str]) -> set[str]:
    """Those that keys or aliases name, that keys match, or that have recently answered."""
    today, offered = datetime.now(UTC).date(), list(offered)
    usage = read_usage(config, folder, today - timedelta(_RECENT_DAYS), today)
    ids = {row.model for row in usage.rows if row.spend.tokens} - {"other", "?"}
    ids.update(*(alias.all_models for alias in config.aliases.values()))
    for _, table in usage.config.scoped():
        if not getattr(table, "disabled", False) and (pattern := model_pattern(table)):
            ids.update(name for name in table.models or () if not is_glob(name))
            ids.update(filter(pattern.match, offered))
    return ids


def keys_that_may_use(config: Config, model: str) -> list[str]:
    patterns = {
        name: model_pattern(key, config.team_of(key))
        for name, key in config.keys.items()
        if not key.disabled
    }
    return [name for name, pattern in patterns.items() if pattern is None or pattern.match(model)]
