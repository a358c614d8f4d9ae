"""The rules, one module for each part of a request.

`GROUPS` is the order in which faults are reported and repaired: the body's shape first, since a
fix there can change what the later rules see. The other modules hold what several rules need: the
sources of evidence and common edits (`shared`), what doesn't fit the description (`mismatches`),
calls and their results (`pairing`), the tools of a request (`declared`), what a file really is
(`files`), which beta each feature needs (`betas`) and what a platform must have (`needs`).
"""

from importlib import import_module
from typing import Final

from thinwire.contract.rule import REGISTRY, RegisteredRule

GROUPS: Final = (
    *("body", "fields", "extra_fields", "headers", "batches", "token_counts", "models"),
    "platforms",
    *("model_features", "system_messages", "messages", "media", "media_limits", "citations"),
    *("tool_calls", "tool_results", "server_calls", "thinking", "tools", "tool_references"),
    *("server_tools", "code_execution", "toolsets", "schemas", "strict_schemas", "settings"),
    *("context", "fallbacks", "caching", "house"),
)


def _load() -> list[RegisteredRule]:
    for group in GROUPS:
        import_module(f"{__name__}.{group}")
    return sorted(REGISTRY, key=lambda entry: GROUPS.index(entry.rule.group.replace(" ", "_")))


ENTRIES: Final = _load()
