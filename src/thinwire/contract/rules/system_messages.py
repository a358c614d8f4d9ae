"""Messages with the `system` role."""

from collections.abc import Iterator

from thinwire.contract.description import BLOCK, SERVER_RESULT_TYPES
from thinwire.contract.edits import Fix, put, remove, safe, unsafe
from thinwire.contract.rule import Fault, rule
from thinwire.contract.rules.shared import DOCUMENTED, PROBED, as_blocks, salvaged
from thinwire.contract.view import View
from thinwire.protocol.api import JSONObject


def _is_effort_only(message: JSONObject) -> bool:
    return message.get("role") == "system" and not message.get("content")


def _runs(view: View) -> list[tuple[JSONObject | None, list[int], JSONObject | None]]:
    """Each run of system messages, with the messages before and after it."""
    runs: list[tuple[JSONObject | None, list[int], JSONObject | None]] = []
    before, run = None, list[int]()
    for index, message in enumerate(view.messages):
        if message.get("role") != "system":
            if run:
                runs.append((before, run, message))
            before, run = message, []
        elif not _is_effort_only(message):
            run.append(index)
    return [*runs, (before, run, None)] if run else runs


def _may_precede(message: JSONObject) -> bool:
    if message.get("role") != "assistant":
        return True
    last = next(reversed(as_blocks(message.get("content"))), {"type": "text"}).get("type")
    return last in SERVER_RESULT_TYPES or last not in BLOCK.variants


def _as_user_text(view: View, run: list[int]) -> Fix:
    edits = [
        put(("messages", index), {"role": "user", "content": blocks})
        if (blocks := salvaged(view.messages[index]))
        else remove(("messages", index))
        for index in run
    ]
    return unsafe("make it a user message", *edits)


def _to_top_level(view: View, run: list[int]) -> Fix:
    messages = [view.messages[index] for index in run]
    blocks = [block for message in messages for block in as_blocks(message["content"])]
    is_plain = all(message.keys() == {"role", "content"} for message in messages)
    if not is_plain or any(block.get("type") != "text" for block in blocks):
        return _as_user_text(view, run)
    # After what is there: a gateway must never move block 0.
    system: object = as_blocks(view.raw.get("system")) + blocks
    if not view.raw.get("system") and len(run) == 1:
        system = messages[0]["content"]
    removals = (remove(("messages", index)) for index in run)
    return safe("move it to the top-level `system`", put(("system",), system), *removals)


@rule("error", on="system-message", fix="depends", evidence=f"{DOCUMENTED} {PROBED}")
def misplaced_system_message(view: View) -> Iterator[Fault]:
    """A system message is first, or is not between a user turn and the assistant's.

    The initial prompt belongs in the top-level `system`, and moving it there is safe. Any other
    becomes a user message, which is unsafe. One that only sets the effort may stand anywhere.
    """
    for before, run, after in view.once(_runs):
        fix = _as_user_text(view, run)
        if before is None and not view.continues_thread:
            message, help = "a system message can't be first", "use the top-level `system`"
            api = "use the top-level 'system' parameter for the initial system prompt"
            fix = _to_top_level(view, run)
        elif before is not None and not _may_precede(before):
            message, help = "a system message follows the assistant", "put it after a user message"
            api = (
                "role 'system' must follow a 'user' message or an 'assistant' message ending in "
                "a server tool result"
            )
        elif after is not None and after.get("role") == "user":
            message, help = "a system message precedes the user", "put it after that user message"
            api = "role 'system' must precede an 'assistant' message or end the array"
        else:
            continue
        yield Fault(("messages", run[0]), message, help, f"{{path}}: {api}", fix)


@rule("error", on="system-message", fix="unsafe", evidence=f"{DOCUMENTED} {PROBED}")
def unsupported_system_role(view: View) -> Iterator[Fault]:
    """The model takes no system messages inside the conversation.

    The fix makes it a user message.
    """
    for before, run, _ in view.once(_runs) if view.model.system_role is False else ():
        if before is not None:
            yield Fault(
                ("messages", run[0], "role"),
                f"{view.model.id} takes no system messages",
                "use the top-level `system`, or say it in a user message",
                "role 'system' is not supported on this model",
                _as_user_text(view, run),
            )
