"""The API version and the betas, which travel beside the body."""

from collections.abc import Iterator
from typing import Final

from thinwire.contract.edits import remove, unsafe
from thinwire.contract.rule import Fault, rule
from thinwire.contract.rules.shared import PROBED, SDK
from thinwire.contract.view import View
from thinwire.contract.wording import dotted, listed, shown
from thinwire.protocol.api import VERSIONS

# A beta field, the beta to suggest for it, and how the names of others that enable it begin.
_BETA_FIELDS: Final = {
    ("context_management",): ("context-management-2025-06-27", "context-management-", "compact-"),
    ("compaction",): ("compact-2026-09-04", "compact-"),
    ("mcp_servers",): ("mcp-client-2026-11-21", "mcp-client-"),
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


@rule("warning", on="request", evidence=PROBED)
def unknown_version(view: View) -> Iterator[Fault]:
    """The API version is not one that thinwire knows.

    The API refuses a version that it doesn't have, but this one may be new.
    """
    if view.version not in VERSIONS:
        version = shown(view.version)
        api = f'anthropic-version: "{version}" is not a valid version'
        yield Fault((), f"unknown API version `{version}`", f"use one of {listed(VERSIONS)}", api)


@rule("error", on=" ".join(path[0] for path in _BETA_FIELDS), evidence=f"{PROBED} {SDK}")
def missing_beta(view: View) -> Iterator[Fault]:
    """A beta field is used without its beta.

    The API then takes it for an unknown field. If other betas are sent this is a warning, since
    one of them may cover it. When `check` is given no `betas`, nothing is reported.
    """
    for path, betas in _BETA_FIELDS.items() if view.betas is not None else ():
        if view.option(*path) is not None and not view.has_beta(*betas):
            yield Fault(
                path,
                f"`{dotted(path)}` needs a beta",
                f"send the beta `{betas[0]}`",
                "{path}: Extra inputs are not permitted",
                sure=not view.betas,
            )


@rule("error", on="compaction", fix="unsafe", evidence=SDK)
def compaction_conflict(view: View) -> Iterator[Fault]:
    """`compaction` and `context_management` are both set.

    The fix removes `context_management`.
    """
    if view.body["compaction"] and view.body.get("context_management"):
        path, message = ("context_management",), "`compaction` excludes `context_management`"
        yield Fault(path, message, "send only one", fix=unsafe("remove it", remove(path)))
