"""A batch as a whole. Each request in it is judged by the other rules."""

from collections.abc import Iterator
from typing import Final

from thinwire.contract.edits import Fix, Path, remove
from thinwire.contract.rule import Fault, rule
from thinwire.contract.rules.shared import DOCUMENTED, SDK
from thinwire.contract.view import View
from thinwire.contract.wording import shown
from thinwire.protocol.api import CUSTOM_ID

_MAX_REQUESTS: Final = 100_000


@rule("error", on="requests", evidence=DOCUMENTED)
def invalid_batch(view: View) -> Iterator[Fault]:
    """A batch is empty or too long, or a `custom_id` is malformed or used twice.

    A batch has 1 to 100,000 requests. An id is 1 to 64 letters, digits, `_` and `-`.
    """
    entries, seen = view.body["requests"], set()
    if not 0 < len(entries) <= _MAX_REQUESTS:
        help = f"send 1 to {_MAX_REQUESTS:,} at a time"
        yield Fault(("requests",), f"the batch has {len(entries):,} requests", help)
    for index, entry in enumerate(entries):
        path, name = ("requests", index, "custom_id"), entry.get("custom_id")
        if name is not None and not CUSTOM_ID.fullmatch(name):
            api = f"{{path}}: String should match pattern '^{CUSTOM_ID.pattern}$'"
            yield Fault(
                path, "the id is malformed", "use 1 to 64 letters, digits, `_` and `-`", api
            )
        elif name is not None and name in seen:
            api = "{path}: `custom_id`s must be unique within a batch."
            yield Fault(path, f"`{shown(name)}` is used twice", "give each its own id", api)
        seen.add(name)


def _unbatchable(view: View) -> Iterator[tuple[Path, str]]:
    for name in ("stream", "speed", "thread", "fallbacks"):
        if view.body.get(name):
            yield (name,), f"`{name}`"
    if view.option("billing_policy", "bill_to") == "user_profile":
        yield ("billing_policy",), "a bill to a user profile"
    for path, _ in view.built_in.get("wait", ()):
        yield path, "the wait tool"
    for path, block in view.blocks.get("tool_result", ()):
        if "status" in block:
            yield (*path, "status"), "a tool result's `status`"


@rule("error", on="batch", fix="depends", evidence=f"{DOCUMENTED} {SDK}")
def unbatchable_field(view: View) -> Iterator[Fault]:
    """A request in a batch has something that only a direct request may have.

    That is `stream: true`, `speed`, `thread`, `fallbacks`, async tools, or a bill to a user
    profile. The batch is accepted, and the request fails in its results. Removing `stream` or
    `speed` is safe.
    """
    for path, what in _unbatchable(view):
        fix = Fix(path[0] in ("stream", "speed"), f"remove {what}", (remove(path),))
        yield Fault(
            path, f"a batch does not take {what}", "leave it out, or send it alone", fix=fix
        )
