"""Each cause of waste: what happens at its place, and what to do."""

from typing import Final, Literal, NamedTuple

WasteCause = Literal[
    "no-cache-marker",
    "marker-out-of-reach",
    "tools-changed",
    "system-changed",
    "history-edited",
    "settings-changed",
    "model-changed",
    "upstream-changed",
    "cache-expired",
    "cache-never-read",
    "unexplained",
]


class CauseWording(NamedTuple):
    problem: str
    """`{}` stands for the place."""
    help: str


_WORDINGS: Final[dict[str, CauseWording]] = {
    "no-cache-marker": CauseWording(
        "the prompt up to the end of {} is sent again, and no cache marker ends it",
        "put `cache_control` on the last block that stays the same or, for a conversation, "
        "at the top level of the request",
    ),
    "marker-out-of-reach": CauseWording(
        "a turn adds over 20 blocks to {}, so its marker can't find the cached prefix",
        "keep a second marker where the previous turn had its last",
    ),
    "tools-changed": CauseWording(
        "{} changes between requests",
        "send the same tools every time, in one order and with their keys in one order",
    ),
    "system-changed": CauseWording(
        "{} changes between requests",
        "move what varies, such as a time or an id, out of `system` and into the newest message",
    ),
    "history-edited": CauseWording(
        "{} is changed or dropped after it has been cached",
        "only add to the history, and if it must be cut, cut much and seldom",
    ),
    "settings-changed": CauseWording(
        "{} changes in the middle of a conversation", "keep it for the whole conversation"
    ),
    "model-changed": CauseWording(
        "conversations move to another model, which has a cache of its own",
        "keep a conversation on one model; if an alias fell back, see why its first choice failed",
    ),
    "upstream-changed": CauseWording(
        "conversations move to another upstream, which has a cache of its own",
        "see why the first upstream failed, or whether the routing was changed",
    ),
    "cache-expired": CauseWording(
        "the cache expires in pauses of 5 to 60 minutes",
        'add `"ttl": "1h"` to the cache markers; the figure is net of their dearer writes',
    ),
    "cache-never-read": CauseWording(
        "the prompt up to the end of {} is written to the cache, and never read",
        "remove that marker, or move it back to a block that other requests share",
    ),
    "unexplained": CauseWording(
        "the API did not read a cached prefix, and nothing that we can see had changed",
        "send `diagnostics` with the previous message's id, and the API may say what changed",
    ),
}


def wording_for(cause: str, place: str) -> CauseWording:
    """A cause that a later release counted is shown by its name."""
    problem, help = _WORDINGS.get(cause) or (cause, "upgrade thinwire, which knows this cause")
    return CauseWording(problem.format(f"`{place}`"), help)
