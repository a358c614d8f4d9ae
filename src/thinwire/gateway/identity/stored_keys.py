"""Keys that are kept in the ledger, and not in the config file. The admin API makes them."""

import heapq
from typing import Final, Literal

import msgspec

from thinwire.gateway.config.callers import Key
from thinwire.gateway.config.schema import Config
from thinwire.gateway.config.values import BadSetting
from thinwire.ledger import Ledger
from thinwire.ledger.shelves import Shelf

_NAMED_IN_METRICS: Final = 200


class StoredKey(msgspec.Struct, frozen=True):
    key: Key
    retired: dict[str, float] = {}
    """The hash of each secret that it had before, and the time until which that still works."""
    version: Literal[1] = 1


def key_shelf(ledger: Ledger) -> Shelf[StoredKey]:
    return Shelf(ledger, "keys", StoredKey)


def conflict_of(name: str, key: Key, config: Config) -> str | None:
    """Why a stored key can't be used under this config, which can change after it is made."""
    if name in config.keys:
        return "the config file has a key with the same name"
    try:
        config.check_key(name, key)
    except BadSetting as error:
        return str(error)
    return None


def with_stored(config: Config, stored: dict[str, StoredKey]) -> Config:
    """As if its file had those keys too, but for any that are in conflict with it."""
    keys = {
        name: each.key for name, each in stored.items() if not conflict_of(name, each.key, config)
    }
    return msgspec.structs.replace(config, keys=config.keys | keys) if keys else config


def names_in_metrics(stored: dict[str, StoredKey]) -> frozenset[str]:
    """The oldest, so that every replica chooses alike. There may be one for each person."""
    ages = ((each.key.created, name) for name, each in stored.items() if each.key.created)
    return frozenset(name for _, name in heapq.nsmallest(_NAMED_IN_METRICS, ages))
