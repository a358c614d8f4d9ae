"""Fits a request's betas to a cloud, where one beta that is refused fails the whole request.

Those that the catalogue lists are renamed, or removed with their fields. All others pass. No cloud
publishes its list, so if one is then refused, the request is sent again without it, and that lesson
is kept for a while. Every change is reported to the caller.
"""

import re
import time
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from typing import Final

import msgspec

from thinwire.contract.rules.needs import FEATURE_OF_TOOL_KEY
from thinwire.contract.wording import shown
from thinwire.gateway.server.arrival import Arrival
from thinwire.models.hosting import Feature, Hosting
from thinwire.platforms.replies import message_in
from thinwire.protocol.envelope import edited

_FAST: Final = "fast-mode-"
_MARKED: Final = (
    "",
    "tools.*.",
    "system.*.",
    "messages.*.content.*.",
    "messages.*.content.*.content.*.",
)
_FIELDS_OF_BETA: Final = {
    _FAST: ("speed",),
    "context-management-": ("context_management",),
    "prompt-caching-scope-": tuple(f"{place}cache_control.scope" for place in _MARKED),
}
"""By how its name begins. Without these a request asks the same, though it may be slower."""
_NAMED_BETAS: Final = re.compile(r"Unexpected value\(s\) (.+) for the `anthropic-beta` header")
_TOOL_KEY: Final = re.compile(rf"tools\.\d+\.\w+\.({'|'.join(FEATURE_OF_TOOL_KEY)}): Extra inputs")
_LESSON_S: Final = 3600
_MOST_LESSONS: Final = 1000


class Lesson(msgspec.Struct, frozen=True):
    """What an upstream has refused, beyond what the catalogue says."""

    betas: frozenset[str] = frozenset()
    tool_keys: frozenset[str] = frozenset()


NO_LESSON: Final = Lesson()


class Bridged(msgspec.Struct, frozen=True):
    betas: Sequence[str]
    body: bytes
    changes: Sequence[str]

    def __repr__(self) -> str:
        return f"Bridged({self.changes})"


def bridged_features(arrival: Arrival) -> set[Feature]:
    """What a request can be made to do without, and so should not be routed by."""
    features = set(FEATURE_OF_TOOL_KEY.values())
    return features | {"fast mode"} if _FAST in arrival.all_values(b"anthropic-beta") else features


def bridge(
    betas: Sequence[str], body: bytes, hosting: Hosting, lesson: Lesson, *, is_count: bool
) -> Bridged:
    sent, changes = [], []
    fields = [f"tools.*.{name}" for name in sorted(lesson.tool_keys)]
    for beta in dict.fromkeys(betas):
        theirs = hosting.betas.get(beta, True)
        name = beta if theirs is True else theirs or ""
        if not name or name in lesson.betas or (is_count and not hosting.for_counting([name])):
            changes.append(f"beta-removed:{shown(beta)}")
            fields += [
                f for start, own in _FIELDS_OF_BETA.items() if beta.startswith(start) for f in own
            ]
        else:
            sent.append(name)
            changes += [f"beta-renamed:{beta}>{name}"] * (name != beta)
    for field in fields:
        if (shorter := _without(body, field)) != body:
            body = shorter
            changes.append(f"field-removed:{field}")
    return Bridged(list(dict.fromkeys(sent)), body, changes)


def _without(body: bytes, field: str) -> bytes:
    *path, name = field.split(".")
    with suppress(ValueError, RecursionError):  # the upstream will say what is wrong
        return edited(body, path, lambda holder: holder.changed({}, without=[name]), name)
    return body


def lesson_from(refusal: bytes, sent: Sequence[str], hosting: Hosting, earlier: Lesson) -> Lesson:
    """`earlier` itself, unless this 400 is for something that the request can go without."""
    message = message_in(refusal) if hosting.lags else ""
    betas = earlier.betas.union(_refused_betas(message, sent, hosting))
    lesson = Lesson(betas, earlier.tool_keys.union(_TOOL_KEY.findall(message)))
    return earlier if lesson == earlier else lesson


def _refused_betas(message: str, sent: Sequence[str], hosting: Hosting) -> Iterator[str]:
    if named := _NAMED_BETAS.match(message):
        yield from (beta for beta in sent if f"`{beta}`" in named[1])
    elif message.startswith("invalid beta flag"):  # Bedrock does not say which
        yield from [beta for beta in sent if beta not in hosting.sure_betas] or sent


class Lessons:
    """Those that led to an answer. They are forgotten after a while, since a cloud catches up."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[Lesson, float]] = {}

    def recall(self, case: Hashable) -> Lesson:
        lesson, until_s = self._kept.get(case, (NO_LESSON, 0))
        return lesson if time.monotonic() < until_s else NO_LESSON

    def keep(self, case: Hashable, lesson: Lesson) -> None:
        self._kept[case] = lesson, time.monotonic() + _LESSON_S
        if len(self._kept) > _MOST_LESSONS:
            del self._kept[next(iter(self._kept))]
