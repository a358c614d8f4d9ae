"""What a test can tell the simulator to say or do.

A fault's `after_deltas` places it in a stream: 0 is straight after `message_start`, and n is after
the nth `content_block_delta`, or after the last if there are fewer.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from thinwire.protocol.api import JSONObject


class _Step(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    def __post_init__(self) -> None:
        for name in ("after_deltas", "seconds", "retry_after_s", "pace_s"):
            if (getattr(self, name, None) or 0) < 0:
                raise ValueError(f"`{name}` can't be negative")


class Error(_Step, frozen=True, tag="error"):
    """An error status or, with `after_deltas`, an `error` event of that status's type."""

    status: int = 529
    message: str | None = None
    after_deltas: int | None = None
    retry_after_s: int | None = None
    error_code: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 400 <= self.status <= 599:
            raise ValueError(f"an error's status is from 400 to 599, not {self.status}")


class Cut(_Step, frozen=True, tag="cut"):
    """The reply ends early: as a well-formed HTTP body or, if `abrupt`, as a dropped connection."""

    after_deltas: int = 1
    abrupt: bool = False


class Stall(_Step, frozen=True, tag="stall"):
    """A pause, before the headers unless `after_deltas` is set. Then the reply goes on."""

    seconds: float = math.inf
    after_deltas: int | None = None
    ping_every_s: float | None = None


class ToolCall(_Step, frozen=True):
    """A `tool_use` block. With no `input`, it gets one that fits the tool's schema."""

    name: str
    input: JSONObject | None = None


class Reply(_Step, frozen=True, tag="reply"):
    """One answer. Whatever is left out is as it would have been with no script.

    Its blocks are `content` (in the API's own form), then `text`, then `tool_calls`.
    """

    text: str | None = None
    tool_calls: Sequence[ToolCall] = ()
    content: Sequence[JSONObject] | None = None
    stop_reason: str | None = None
    usage: Mapping[str, Any] = {}
    headers: Mapping[str, str] = {}
    pace_s: float | None = None
    fault: Error | Cut | Stall | None = None


Step = Reply | ToolCall | Error | Cut | Stall | str | int


def as_reply(step: Step) -> Reply:
    match step:
        case Reply():
            return step
        case str():
            return Reply(step)
        case int():
            return Reply(fault=Error(step))
        case ToolCall():
            return Reply(tool_calls=[step])
        case Error() | Cut() | Stall():
            return Reply(fault=step)
    raise TypeError(
        f"A step is a Reply, ToolCall, Error, Cut, Stall, text or status, not {type(step)}."
    )


def reply_from_json(step: object) -> Reply:
    """Raises `ValueError`. An object with no `type` is a reply."""
    if isinstance(step, dict):
        step = {"type": "reply", **step}
    return as_reply(msgspec.convert(step, Reply | Error | Cut | Stall | str | int))
