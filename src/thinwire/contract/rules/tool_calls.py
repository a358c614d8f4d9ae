"""Calls of the caller's own tools: their ids, and whether each has its result."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Final

from thinwire.contract.edits import Edit, Path, insert, put, remove, safe, unsafe, value_at
from thinwire.contract.rule import Fault, rule
from thinwire.contract.rules.pairing import ids_in_unknown_blocks, last_cut, next_turn, pairing
from thinwire.contract.rules.shared import (
    NOT_IN_NAME,
    PROBED,
    RECORDED,
    REPORTED,
    legal_id,
    prepend,
    result_head,
    salvage,
)
from thinwire.contract.view import Turn, View
from thinwire.contract.wording import dotted, shown
from thinwire.protocol.api import JSONObject

_UNKNOWN_OUTCOME: Final = "No result was recorded for this call, so its outcome is unknown."


def _without_results(index: int, call_ids: list[str]) -> str:
    ids = ", ".join(map(shown, call_ids[:20]))
    return (
        f"messages.{index}: `tool_use` ids were found without `tool_result` blocks immediately "
        f"after: {ids}. Each `tool_use` block must have a corresponding `tool_result` block in "
        "the next message."
    )


def _unknown_outcome(call: JSONObject) -> JSONObject:
    return {**result_head(call), "content": _UNKNOWN_OUTCOME, "is_error": True}


def _call_ids(view: View) -> list[str]:
    return [block["id"] for _, block in view.blocks["tool_use"] if "id" in block]


@rule("error", on="block:tool_use", fix="safe", evidence=PROBED)
def invalid_tool_use_id(view: View) -> Iterator[Fault]:
    """A call's id has characters other than letters, digits, `_` and `-`.

    Ids from other providers often do. The fix renames the call and its results alike, to an id
    that depends only on the old one.
    """
    ids = view.once(_call_ids)
    if all(ids) and not NOT_IN_NAME.search("".join(ids)):
        return
    uses: defaultdict[str, list[Path]] = defaultdict(list)
    for kind, field in (("tool_use", "id"), ("tool_result", "tool_use_id")):
        for path, block in view.blocks[kind]:
            if field in block and (not block[field] or NOT_IN_NAME.search(block[field])):
                uses[block[field]].append((*path, field))
    for old, paths in uses.items():
        if paths[0][-1] == "id":
            new = legal_id(old)
            yield Fault(
                paths[0],
                "the call's id is empty or has characters that are not allowed",
                "use letters, digits, `_` and `-`, here and in the result",
                f"{dotted(paths[0][:-1])}.tool_use.id: "
                "String should match pattern '^[a-zA-Z0-9_-]+$'",
                safe("rename the call and its results", *(put(path, new) for path in paths)),
            )


@rule("error", on="block:tool_use", fix="unsafe", evidence=REPORTED)
def duplicate_tool_use_id(view: View) -> Iterator[Fault]:
    """Two tool calls have the same id.

    Within one turn this is an error. Across turns it is a warning, since it is not known how far
    the API looks. The fix renames the later call and its result, or drops a mere copy.
    """
    ids = view.once(_call_ids)
    if len(set(ids)) == len(ids):
        return
    seen: set[str] = set()
    for number, turn in enumerate(view.turns):
        if turn.role != "assistant":
            continue
        results = _results_by_id(next_turn(view, number))
        first_of: dict[str, object] = {}
        for path, block in turn.blocks:
            if block.get("type") != "tool_use" or "id" not in block:
                continue
            call_id = block["id"]
            result = results[call_id].pop() if results[call_id] else None
            if call_id in seen:
                new = f"{call_id}_{path[1]}_{path[3]}"
                renames = [put((*result, "tool_use_id"), new)] if result else []
                fix = unsafe("give the call an id of its own", put((*path, "id"), new), *renames)
                if first_of.get(call_id) == block and not result:
                    fix = unsafe("drop the copy of the call", remove(path))
                yield Fault(
                    path,
                    f'tool call id "{shown(call_id)}" is used twice',
                    "give each call its own id",
                    "{path}: `tool_use` ids must be unique",
                    fix,
                    sure=call_id in first_of,
                )
            seen.add(call_id)
            first_of.setdefault(call_id, block)


def _results_by_id(turn: Turn | None) -> defaultdict[object, list[Path]]:
    """The paths of a turn's results, last first."""
    results: defaultdict[object, list[Path]] = defaultdict(list)
    for path, block in reversed(turn.blocks if turn else ()):
        if block.get("type") == "tool_result":
            results[block.get("tool_use_id")].append(path)
    return results


@rule("error", on="block:tool_use", fix="unsafe", evidence=PROBED, any_server=True)
def missing_tool_result(view: View) -> Iterator[Fault]:
    """A tool call has no result in the next user turn.

    An interrupted tool loop leaves this behind, and every later request of the conversation is
    then refused. A turn that is being resumed needs none yet. The fix inserts an error result
    which says that the outcome is unknown.
    """
    for number, calls in view.once(pairing).unanswered:
        end, reply = view.turns[number].last, next_turn(view, number)
        ids = [call_id for call_id in calls if call_id not in view.once(ids_in_unknown_blocks)]
        results = [_unknown_outcome(value_at(view.body, calls[call_id])) for call_id in ids]
        edit = (
            prepend(view, reply.first, results)
            if reply
            else insert(("messages", end + 1), {"role": "user", "content": results})
        )
        for position, call_id in enumerate(ids):
            yield Fault(
                calls[call_id],
                f'tool call "{shown(call_id)}" has no result',
                f"put its tool_result first in messages.{reply.first if reply else end + 1}",
                _without_results(end, ids),
                # The first call's fix answers them all, so that the results keep their order.
                unsafe("insert an error result", *([] if position else [edit])),
                sure=end > view.once(last_cut) and bool(reply or view.endpoint != "count_tokens"),
            )


@rule("error", on="block:tool_result", fix="unsafe", evidence=RECORDED, any_server=True)
def orphan_tool_result(view: View) -> Iterator[Fault]:
    """A tool result answers no call in the turn before it.

    Trimming the history between a call and its result does this. Further results for a call that
    is `running` are fine, as are results in a thread that the server holds. The fix keeps the
    result's content as ordinary blocks.
    """
    for (path, block), api_path in view.once(pairing).orphans:
        call_id = block["tool_use_id"]
        if view.continues_thread or call_id in view.once(ids_in_unknown_blocks):
            continue
        yield Fault(
            path,
            f'the result for "{shown(call_id)}" follows no such call',
            "trim the history at a user message that is not a tool result",
            f"{dotted(api_path)}: unexpected `tool_use_id` found in `tool_result` blocks: "
            f"{shown(call_id)}. Each `tool_result` block must have a corresponding `tool_use` "
            "block in the previous message.",
            unsafe("keep the result's content as text", *salvage(view, path)),
            sure=path[1] > view.once(last_cut),
        )


@rule("error", on="block:tool_result", fix="unsafe", evidence=PROBED)
def duplicate_tool_result(view: View) -> Iterator[Fault]:
    """One call has two results.

    Only a result with `status: "running"` may be followed by another. The fix keeps the later
    result's content as ordinary blocks.
    """
    for path, block in view.once(pairing).repeats:
        call_id = shown(block["tool_use_id"])
        yield Fault(
            path,
            f'tool call "{call_id}" already has a result',
            "merge the two results into one",
            "{path}: each tool_use must have a single result. "
            f"Found multiple `tool_result` blocks with id: {call_id}",
            unsafe("keep the result's content as text", *salvage(view, path)),
            sure=path[1] > view.once(last_cut),
        )


@rule("error", on="block:tool_result", fix="safe", evidence=PROBED)
def tool_result_not_first(view: View) -> Iterator[Fault]:
    """Other content comes before a tool result.

    The API then takes the call as unanswered. The fix moves the turn's results to its front.
    """
    for number, late in view.once(pairing).late.items():
        turn = view.turns[number]
        results = [path for path, block in turn.blocks if block.get("type") == "tool_result"]
        moved = [value_at(view.raw, path) for path in results]
        yield Fault(
            late,
            "the tool result comes after other content",
            "put all tool_result blocks first, and text after them",
            _without_results(
                view.turns[number - 1].last, [value_at(view.body, late)["tool_use_id"]]
            ),
            safe(
                "move the results first",
                prepend(view, turn.first, moved),
                *_take_out(view, turn, results),
            ),
            sure=turn.first > view.once(last_cut),
        )


def _take_out(view: View, turn: Turn, paths: list[Path]) -> Iterator[Edit]:
    """Remove blocks from a turn, and with them any later message that holds nothing else."""
    by_message: defaultdict[Path, list[Path]] = defaultdict(list)
    for path in paths:
        by_message[path[:2]].append(path)
    for message, inside in by_message.items():
        if message[1] != turn.first and len(inside) == len(value_at(view.body, message)["content"]):
            yield remove(message)
        else:
            yield from map(remove, inside)
