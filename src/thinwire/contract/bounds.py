"""thinwire's own limits. They keep the cost of a check in proportion to the size of its input."""

from typing import Any, Final

from thinwire.contract.edits import CONTAINER

MAX_NESTING: Final = 128
"""Levels of arrays and objects in a request."""
MAX_SCHEMA_BYTES: Final = 1024 * 1024
MAX_SCHEMA_NODES: Final = 20_000
"""Subschemas in one schema, with every `$ref` expanded where that is needed."""
MAX_FINDINGS_PER_RULE: Final = 1000
ABRIDGED_BYTES: Final = range(4096, 10_000_000)
"""The bodies whose known parts are left out of a check. A larger one is mostly media."""


def nests_deeper(value: Any, levels: int) -> bool:
    """Whether `value` has more than `levels` levels of arrays and objects."""
    level = [value] if isinstance(value, CONTAINER) else []
    for _ in range(levels):
        if not level:
            break
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, CONTAINER)
        ]
    return bool(level)
