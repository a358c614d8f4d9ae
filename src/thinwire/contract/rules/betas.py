"""Which beta each feature needs."""

from collections.abc import Iterator
from typing import Final

from thinwire.contract.description.requests import COMPACT
from thinwire.contract.edits import Path
from thinwire.contract.rules.shared import context_edits
from thinwire.contract.view import View
from thinwire.contract.wording import dotted

# A beta field, the beta to suggest for it, and how the names of others that enable it begin.
_BETA_FIELDS: Final = {
    ("compaction",): ("compact-2026-09-04", "compact-"),
    ("mcp_servers",): ("mcp-client-2025-11-20", "mcp-client-"),
    ("fallbacks",): ("server-side-fallback-2026-07-01", "server-side-fallback-"),
    ("fallback_credit_token",): (
        "fallback-credit-2026-07-01",
        "fallback-",
        "server-side-fallback-",
    ),
    ("resumption",): ("resumption-2026-10-08", "resumption-"),
    ("thread",): ("message-threads-2026-08-12", "message-threads-"),
    ("output_format",): ("structured-outputs-2025-11-13",),
    ("output_config", "task_budget"): ("task-budgets-2026-03-13", "task-budgets-"),
    ("thinking", "block_binding"): ("thinking-binding-controls-2026-08-01", "thinking-binding-"),
}
_BETA_VALUES: Final = {
    ("thinking", "display", "updates"): (
        "thinking-display-updates-2026-08-18",
        "thinking-display-",
    ),
    ("thinking", "display", "titles"): ("thinking-display-titles-2026-12-01", "thinking-display-t"),
}
_BETA_MESSAGE_FIELDS: Final = {
    "clear_at": ("mid-conversation-system-clear-at-2026-08-21", "mid-conversation-system-clear-"),
    "output_config": (
        "mid-conversation-output-config-2026-07-01",
        "mid-conversation-output-",
        "per-turn-control-",
    ),
}
_CONTEXT_EDITING: Final = ("context-management-2025-06-27", "context-management-")
_ADVISOR: Final = ("advisor-tool-2026-03-01", "advisor-tool-")
_TOOL_CHANGES: Final = (
    "mid-conversation-tool-changes-2026-07-01",
    "mid-conversation-tool-",
    "inline-tools-",
)
_BETA_TYPES: Final[dict[str, tuple[str, ...]]] = {
    "advisor_20260301": _ADVISOR,
    "advisor_tool_result": _ADVISOR,
    "code_execution_20250522": ("code-execution-2025-05-22", "code-execution-"),
    "mcp_toolset": _BETA_FIELDS["mcp_servers",],
    "computer_20241022": ("computer-use-2024-10-22",),
    "computer_20250124": ("computer-use-2025-01-24",),
    "computer_20251124": ("computer-use-2025-11-24",),
    "compaction": ("compact-2026-01-12", "compact-"),
    "tool_addition": _TOOL_CHANGES,
    "tool_removal": _TOOL_CHANGES,
}
ON_BETA_FEATURES: Final = " ".join(
    [
        *(names[0] for names in _BETA_FIELDS),
        *(f"block:{kind}" for kind in _BETA_TYPES),
        "context_management speed built-in system-message",
    ]
)


def needed_betas(view: View) -> Iterator[tuple[Path, str, tuple[str, ...]]]:
    """Each place that needs a beta, what is there, and the betas in the form of the tables."""
    for names, betas in _BETA_FIELDS.items():
        if view.option(*names) is not None:
            yield names, dotted(names), betas
    for (*steps, value), betas in _BETA_VALUES.items():
        if view.option(*steps) == value:
            yield tuple(steps), f"{steps[-1]}: {value}", betas
    if view.body.get("speed") == "fast" and view.model.fast_mode == "with_beta":
        yield ("speed",), "speed: fast", ("fast-mode-2026-02-01", "fast-mode-")
    if isinstance(view.body.get("fallback_credit_token"), dict):
        yield ("fallback_credit_token",), "token", ("fallback-credit-2026-07-01",)
    compacting = [path for path, edit in context_edits(view) if edit.get("type") == COMPACT]
    for path in compacting:
        yield path, COMPACT, _BETA_TYPES["compaction"]
    only_compacts = compacting and len(compacting) == len(context_edits(view))
    if view.option("context_management") is not None and not only_compacts:
        yield ("context_management",), "context_management", _CONTEXT_EDITING
    for path, block in view.blocks.get("tool_addition", ()):
        if "definition" in block.get("tool", ()):
            yield (*path, "tool"), "tool_definition", ("inline-tools-2026-09-15", "inline-tools-")
    placed = [each for family in view.built_in.values() for each in family]
    placed += [view.blocks[kind][0] for kind in _BETA_TYPES if view.blocks.get(kind)]
    for path, holder in placed:
        if holder["type"] in _BETA_TYPES:
            yield path, holder["type"], _BETA_TYPES[holder["type"]]
    for index in view.system_messages:
        for field, betas in _BETA_MESSAGE_FIELDS.items():
            if view.messages[index].get(field) is not None:
                yield ("messages", index, field), field, betas
