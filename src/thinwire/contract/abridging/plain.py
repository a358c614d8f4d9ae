"""What may be left out of later checks, and when only the whole request will do.

Messages are left out by the *exchange*: an assistant turn, and all up to the next one. One is
*plain* if it has no finding, holds only text, thinking, and calls with their own results, and
nothing outside it refers to it. A rule that reads such an exchange together with other messages
must be provided for here. The property test shows if one is not.
"""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, Final

from xxhash import xxh3_64_intdigest

from thinwire.contract.abridging.cutting import (
    Abridgement,
    Member,
    NeedsWhole,
    Places,
    Stretch,
    known_of,
)
from thinwire.contract.description import SERVER_CALL_TYPES, SERVER_RESULT_TYPES
from thinwire.contract.edits import Path, present_in
from thinwire.contract.findings import Finding
from thinwire.contract.rules import ENTRIES
from thinwire.contract.rules.models import may_be_too_long
from thinwire.contract.rules.pairing import is_from_code, pairing
from thinwire.contract.rules.schemas import surveyed
from thinwire.contract.rules.shared import PLAIN_BLOCKS, has_only_text
from thinwire.contract.schemas.survey import Survey
from thinwire.contract.view import View, pack, pack_any, size_of

_PLAIN_SYSTEM_MESSAGE: Final = frozenset({"role", "content", "clear_at"})
_READ_IT_ALL: Final = ("invalid-toolset-result", "invalid-browser-state", "invalid-fallback")
_NEEDS_IT_ALL: Final = frozenset({"thread", "resumption", "too-deep", "unencodable"}).union(
    *(entry.features for entry in ENTRIES if entry.rule.code in _READ_IT_ALL)
)
"""With one of these features, rules may judge a plain exchange otherwise."""
_WORDED_FROM_IT_ALL: Final = frozenset({"orphan-tool-result", "duplicate-tool-name"})
_MOVING_MARKERS: Final = 8
"""A cache marker in so many of the last exchanges is expected to be gone from the next request."""
_DUE_MESSAGES: Final = 6
_DUE_BYTES: Final = 8192
"""Less than either is cheaper to check again than to remember."""
_ORDINARY: Final = Survey()
_PLACE: Final = re.compile(r"(messages|tools)\.(\d+)")


def require_enough(view: View) -> None:
    """Raises `NeedsWhole` unless what was left out of this request is sure not to matter."""
    if _reads_it_all(view):
        raise NeedsWhole
    if (known := known_of(view.raw.get("messages"))).count:
        goes_on = any(turn.first == known.count and turn.role == "assistant" for turn in view.turns)
        earlier = memoryview(known.call_ids).cast("Q")
        refers_back = not set(_hashes(view.once(_mentions))).isdisjoint(earlier)
        if refers_back or not goes_on or known.terms != _terms_of(view):
            raise NeedsWhole


def is_exact(findings: Iterable[Finding]) -> bool:
    """Whether these would be worded so for the whole request. An error is always confirmed."""
    return not any(f.severity == "error" or f.code in _WORDED_FROM_IT_ALL for f in findings)


def settled_count(view: View) -> int:
    """How many messages to remember: the next request is likely to begin with them."""
    starts = [t.first for t in view.turns[-2 * _MOVING_MARKERS :] if t.role == "assistant"]
    marked = (int(path[1]) for path, _ in view.marked if path[:1] == ("messages",))
    known = known_of(view.raw.get("messages")).count
    starts = [
        start for start in starts if start >= known and (known or start > view.turns[0].first)
    ]
    if not starts:
        return known
    first_marked = min((index for index in marked if index >= starts[0]), default=starts[-1])
    count = starts[bisect_right(starts, first_marked) - 1]
    is_due = count - known >= _DUE_MESSAGES or size_of(view.messages[known:count]) >= _DUE_BYTES
    return count if is_due else known


def stretches_of(
    view: View, text: Abridgement, findings: Sequence[Finding]
) -> dict[Member, Stretch]:
    """What has become known by this check, for each array that it has more of."""
    if not text.cuts or _reads_it_all(view) or not is_exact(findings):
        return {}
    stretches = {}
    for member, cut in text.cuts.items():
        count = view.once(settled_count) if member == "messages" else len(view.tools)
        if count > cut.known.count and (places := text.places(member, count)):
            faulty = _faulty(view, findings, member)
            make = _of_messages if member == "messages" else _of_tools
            stretches[member] = make(view, places, faulty)
    return stretches


def _reads_it_all(view: View) -> bool:
    return not _NEEDS_IT_ALL.isdisjoint(view.features) or may_be_too_long(view)


def _terms_of(view: View) -> bytes:
    """On a cloud, the body itself may name the version and the betas."""
    return pack_any((view.model_id, view.version, view.betas))


def _faulty(view: View, findings: Sequence[Finding], member: Member) -> set[int]:
    if not (findings or view.mismatches):
        return set()
    places = filter(None, (_PLACE.match(finding.path) for finding in findings))
    paths = [(place[1], int(place[2])) for place in places]
    return _indexes([*paths, *(mismatch.api_path for mismatch in view.mismatches)], member)


def _indexes(paths: Iterable[Path], member: Member = "messages") -> set[int]:
    return {int(path[1]) for path in paths if len(path) > 1 and path[0] == member}


def _of_tools(view: View, places: Places, faulty: set[int]) -> Stretch:
    """A custom tool with an ordinary schema is left out, but for its name and its settings."""
    ordinary = _indexes((s.path for s in view.once(surveyed) if s.survey == _ORDINARY), "tools")
    outlines: list[Any] = list(view.tools)
    kept, sizes = [], list(places.known.sizes)
    for index in present_in(view.raw["tools"]):
        tool = view.tools[index]
        needs_schema = tool.get("strict") or "input_examples" in tool
        if needs_schema or index in faulty or index not in ordinary:
            kept.append(index)
            outlines[index] = None
        else:
            sizes.append((index, size_of(tool)))
            outlines[index] = outline = {**tool, "input_schema": {}}
            outline.pop("description", None)
    return places.stretch(kept, sizes, outlines=pack(outlines))


def _of_messages(view: View, places: Places, faulty: set[int]) -> Stretch:
    count, known = view.once(settled_count), places.known
    present = present_in(view.raw["messages"])
    present, kept = present[: bisect_left(present, count)], []
    if notable := faulty | _notable(view, count):
        starts = [turn.first for turn in view.turns if turn.role == "assistant"]
        exchanges = {bisect_right(starts, index) for index in notable}
        kept = [index for index in present if bisect_right(starts, index) in exchanges]
    sizes = {}
    for before, end in pairwise([-1, *kept, count]):
        if end > before + 1:
            run = present[bisect_right(present, before) : bisect_left(present, end)]
            sizes[before + 1] = _size_of_all([view.messages[index] for index in run])
    firsts, is_kept = list(sizes), set(kept).__contains__
    for index, size_bytes in known.sizes:
        sizes[firsts[bisect_right(firsts, index) - 1]] += size_bytes
    calls = view.blocks.get("tool_use", ())
    ids = [call.get("id") for path, call in calls if int(path[1]) < count and not is_kept(path[1])]
    call_ids = known.call_ids + array("Q", _hashes(ids)).tobytes()
    return places.stretch(kept, sizes.items(), call_ids=call_ids, terms=_terms_of(view))


def _size_of_all(items: list[Any]) -> int:
    """The sum of each one's `size_of`, in one call if all can be packed."""
    try:
        return len(pack(items)) - len(pack([None] * len(items))) + len(items)
    except (ValueError, OverflowError):
        return sum(map(size_of, items))


def _notable(view: View, count: int) -> set[int]:
    """The messages that have to be read again, although they have no finding now."""
    blocks, paired = view.blocks, view.once(pairing)
    calls, results = blocks.get("tool_use", []), blocks.get("tool_result", [])
    placed = [each for kind, some in blocks.items() if kind not in PLAIN_BLOCKS for each in some]
    placed += *view.marked, *view.blank_texts, *paired.repeats
    placed += [orphan for orphan, _ in paired.orphans]
    placed += [each for each in blocks.get("text", ()) if each[1].get("citations")]
    placed += [each for each in calls if "caller" in each[1] and is_from_code(each[1])]
    placed += [each for each in results if "status" in each[1] or not has_only_text(each[1])]
    # The last signature is how a gateway knows a conversation.
    signed = [each for each in blocks.get("thinking", ()) if each[1].get("signature")]
    placed += [each for each in signed if int(each[0][1]) < count][-1:]
    paths = [*(path for path, _ in placed), *paired.late.values()]
    paths += [path for _, waiting in paired.unanswered for path in waiting.values()]
    mentions = view.once(_mentions)
    if others := {id for id, times in Counter(mentions).items() if times != 2}:
        paths += [at for (at, _), id in zip(calls + results, mentions, strict=True) if id in others]
    # Rules ask whether there is any system message, so the first one stays.
    system = [n for n in view.system_messages if view.messages[n].keys() - _PLAIN_SYSTEM_MESSAGE]
    return _indexes(paths).union(
        view.empty_messages, view.system_messages[:1], system, _while_a_server_works(view)
    )


def _while_a_server_works(view: View) -> Iterator[int]:
    """What the user sends between a server tool's call and its result decides if that is late."""
    waiting: set[object] = set()
    for turn in view.turns if any(map(view.blocks.get, SERVER_CALL_TYPES)) else ():
        if waiting:
            yield turn.first
        for _, block in turn.blocks:
            if block.get("type") in SERVER_CALL_TYPES:
                waiting.add(block.get("id"))
            elif block.get("type") in SERVER_RESULT_TYPES:
                waiting.discard(block.get("tool_use_id"))


def _mentions(view: View) -> list[object]:
    """Each call's id, and then each result's."""
    calls, results = view.blocks.get("tool_use", ()), view.blocks.get("tool_result", ())
    return [call.get("id") for _, call in calls] + [each.get("tool_use_id") for _, each in results]


def _hashes(ids: Iterable[object]) -> Iterator[int]:
    """A false match costs only a whole check."""
    return map(xxh3_64_intdigest, map(str.encode, map(str, ids)))
