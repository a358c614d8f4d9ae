"""The loop's own options, and the mistakes that are made in them."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Final

from typing_extensions import TypedDict

from thinwire.client.call.options import OPTION_NAMES
from thinwire.client.tools.tool import Tool
from thinwire.contract.description import REQUESTS
from thinwire.contract.wording import listed, near_miss
from thinwire.protocol.api import JSONObject
from thinwire.protocol.blocks import ToolUseBlock


class LoopOptions(TypedDict, total=False):
    """What `messages.tool_loop` takes beside the API's fields and the options of any call."""

    tools: Iterable[Tool | Callable[..., Any] | Mapping[str, Any]]
    """Typed functions, `Tool`s, and the definitions of tools that the API runs."""
    max_turns: int | None
    """The most replies to one user message. 20 by default."""
    max_total_tokens: int | None
    """Nothing more is sent once the whole conversation has used this many tokens."""
    max_usd: float | None
    """Nothing more is sent once the whole conversation has cost this much."""
    max_failures: int
    """Stop when one tool has failed in this many turns in a row. 3 by default."""
    require_tool: bool
    """Ask once more if the model answers before it has called a tool."""
    serial: bool
    """Run a turn's calls one by one, in order."""
    compact_at_tokens: int | None
    """Have the API summarise the older turns when the prompt reaches this size."""
    output_format: Any
    """The type of the final reply's `parsed_output`, as for `messages.parse`."""
    on_text: Callable[[str], object] | None
    """Streams each turn, and gets its text as it comes."""
    before_call: Callable[[ToolUseBlock], Any] | None
    """Gets each call just before it runs. It may give a new input, or raise `ToolError`."""
    after_call: Callable[[ToolUseBlock, JSONObject], Any] | None
    """Gets each call and its `tool_result`. It may give new content, or raise `ToolError`."""
    checkpoint: str | os.PathLike[str] | Callable[[JSONObject], object] | None
    """A file or a function that gets each new state. No tool starts until that is saved."""
    state: Mapping[str, Any] | str | bytes | None
    """Go on from what `loop.state()` gave, or its JSON, in place of `messages`."""


OWN_NAMES: Final = tuple(LoopOptions.__annotations__)
_NUMBERS: Final = {
    "max_turns": 20,
    "max_total_tokens": None,
    "max_usd": None,
    "max_failures": 3,
    "compact_at_tokens": None,
}

# Words in other libraries' names for things, and what we have for each. The first match counts.
_OURS_FOR: Final = {
    "cost|usd|dollars?|budget|spend|price": "`max_usd` or `max_total_tokens`",
    "total_tokens|tokens?_limits?|usage_limits?": "`max_total_tokens`",
    "retries": "`max_failures`, or the client's `max_retries`",
    "failures?|max_.*errors": "`max_failures`",
    "iter(ation)?s?|steps?|rounds?|turns?|loops|recursion|stop_when": "`max_turns`",
    "approv(e|als?)|confirm(ation)?|interrupt|can_use": "`Tool(function, needs_approval=...)`",
    "hooks?|callbacks?|middleware|^on|^before|^after": "`before_call`, `after_call` or `on_text`",
    "parallel|sequential|concurrency": "`serial`",
    "compact|compaction_control": "`compact_at_tokens`",
    "(response|output|result)_(format|type|model|schema)": "`output_format`",
    "checkpointer|^resume$": "`checkpoint` and `state`",
    "^cache$|caching": "`cache_control`",
    "^instructions$|system_prompt": "`system`",
    "^max|^limit|limits?$|cap$": "`max_tokens` for one reply, or one of the loop's caps",
}


def vetted(options: JSONObject) -> JSONObject:
    """With the defaults. A cap under a wrong name would cap nothing, so it raises `TypeError`."""
    for name in options.keys() - {*OWN_NAMES, *OPTION_NAMES, *REQUESTS["messages"].fields}:
        if remedy := _meant_by(name):
            raise TypeError(
                f"tool_loop has no option `{name}`. Use {remedy}. Its own options are "
                f"{listed(OWN_NAMES)}. If this is a new field of the API, put it in `extra_body`."
            )
    if options.get("compaction"):
        raise TypeError("`compaction` would make every turn a summary. Use `compact_at_tokens`.")
    return options | {name: _number(name, options.get(name, _NUMBERS[name])) for name in _NUMBERS}


def _meant_by(name: str) -> str | None:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    for theirs, ours in _OURS_FOR.items():
        if re.search(rf"(?<![a-z])({theirs})(?![a-z])", words):
            return ours
    return f"`{guess}`" if (guess := near_miss(words, OWN_NAMES)) else None


def _number(name: str, value: Any) -> float | None:
    if value is None or isinstance(value, int):
        return value
    if not hasattr(value, "__float__"):
        raise TypeError(f"`{name}` must be a number or None, not a {type(value).__name__}.")
    return float(value)
