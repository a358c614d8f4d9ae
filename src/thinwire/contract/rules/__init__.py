"""The rules, one module for each part of a request.

`GROUPS` is the order in which faults are reported and repaired: the body's shape first, since a
fix there can change what the later rules see.
"""

from importlib import import_module
from typing import Final

from thinwire.contract.rule import REGISTRY, RegisteredRule

GROUPS: Final = (
    *("body", "fields", "headers", "batches", "models", "system_messages", "messages", "media"),
    *("tool_calls", "thinking", "tools", "schemas", "settings", "caching", "house"),
)


def _load() -> list[RegisteredRule]:
    for group in GROUPS:
        import_module(f"{__name__}.{group}")
    return sorted(REGISTRY, key=lambda entry: GROUPS.index(entry.rule.group.replace(" ", "_")))


ENTRIES: Final = _load()
