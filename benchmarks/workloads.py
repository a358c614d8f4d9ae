"""What is sent, and what must come back. `max_tokens` tells the upstream which reply to give."""

import itertools
import json
from collections.abc import Callable, Iterator
from typing import NamedTuple

MODEL = "claude-sonnet-4-6"
WORD = "word "
MARKER = {"cache_control": {"type": "ephemeral"}}
_serials = itertools.count()


class Workload(NamedTuple):
    max_tokens: int
    turns: int = 0
    deltas: int = 0
    """Zero for a reply that is not streamed."""
    pace_s: float = 0
    tool_bytes: int = 0
    at_once: int = 16
    most_turns: int = 0
    """A conversation grows from `turns` to this many, and then a new one takes its place."""

    @property
    def is_streamed(self) -> bool:
        return bool(self.deltas or self.tool_bytes)

    @property
    def text(self) -> str:
        return WORD * (self.deltas or 20)

    @property
    def tool_input(self) -> dict:
        return {"lines": ["x" * 46] * (self.tool_bytes // 50)}


WORKLOADS = {
    "small": Workload(1001),
    "conversation": Workload(1011, turns=100, most_turns=150, at_once=20),
    "first sight": Workload(1002, turns=100),
    "burst": Workload(1003, deltas=200),
    "paced": Workload(1004, deltas=200, pace_s=0.02, at_once=100),
    "tool": Workload(1005, tool_bytes=1_000_000, at_once=1),
    "conversation x 10": Workload(1007, turns=1000, most_turns=1500, at_once=20),
    "burst x 10": Workload(1008, deltas=2000),
    "held": Workload(1009, deltas=24, pace_s=0.5, at_once=2000),
    "developer": Workload(1012, turns=100, most_turns=150, deltas=200, pace_s=0.05, at_once=250),
    "short stream": Workload(1010, deltas=20),
}


def _tool(number: int) -> dict:
    properties = {
        "path": {"type": "string", "description": "The file, from the root of the project."},
        "line": {"type": "integer", "description": "Where to begin."},
    }
    schema = {"type": "object", "properties": properties, "required": ["path"]}
    return {"name": f"tool_{number}", "description": "Reads a file. " * 12, "input_schema": schema}


def _turn(number: int, serial: int) -> list[dict]:
    call_id = f"toolu_{serial:012}{number:012}"
    arguments = {"path": f"src/module_{number}.py", "line": number}
    call = {"type": "tool_use", "id": call_id, "name": f"tool_{number % 20}", "input": arguments}
    source = 'def f(x):\n    return "café" + str(x)\n' * 39
    return [
        {"role": "assistant", "content": [{"type": "text", "text": "Let me look. " * 12}, call]},
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": call_id, "content": source}],
        },
    ]


def _opening(serial: int) -> dict:
    return {"role": "user", "content": f"Say something about the weather on day {serial:06}."}


def _marked(turn: list[dict]) -> list[dict]:
    """An agent moves its cache marker to the newest block."""
    return [turn[0], turn[1] | {"content": [turn[1]["content"][0] | MARKER]}]


def request_of(workload: Workload, serial: int = 0) -> dict:
    """With 100 turns it has 201 messages, 20 tools and 226 KB."""
    turns = (message for number in range(workload.turns) for message in _turn(number, serial))
    messages = [_opening(serial), *turns]
    request = {"model": MODEL, "max_tokens": workload.max_tokens, "messages": messages}
    if workload.turns:
        request["system"] = [
            {"type": "text", "text": "You are a careful engineer. " * 340, **MARKER}
        ]
        request["tools"] = [_tool(number) for number in range(20)]
    return request


def _histories(workload: Workload, lane: int, written: Callable[[list[dict]], list]) -> Iterator:
    """The messages of one caller's requests. Lanes begin at lengths spread over the range."""
    first = workload.turns + (workload.most_turns - workload.turns) * lane // workload.at_once
    history = written(request_of(workload)["messages"])
    while not workload.most_turns:
        yield written([_opening(next(_serials))]) + history[1:] if workload.turns else history
    for serial in _serials:
        history = written(request_of(workload._replace(turns=first - 1), serial)["messages"])
        for number in range(first - 1, workload.most_turns):
            turn = _turn(number, serial)
            yield history + written(_marked(turn))
            history += written(turn)
        first = workload.turns


def requests_of(workload: Workload, lane: int) -> Iterator[dict]:
    """What one caller sends, without end. No request with a history comes twice."""
    request = request_of(workload._replace(turns=min(workload.turns, 1)))
    return (request | {"messages": each} for each in _histories(workload, lane, list))


def _compact(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def bodies_of(workload: Workload, lane: int) -> Iterator[bytes]:
    """The same as bytes. Each message is encoded once, so that the load stays light."""
    request = request_of(workload._replace(turns=min(workload.turns, 1)))
    request |= {"messages": [None], "stream": workload.is_streamed}
    before, after = _compact(request).split(b"null")
    for each in _histories(workload, lane, lambda messages: list(map(_compact, messages))):
        yield b"".join((before, b",".join(each), after))
