"""What is sent, and what must come back. `max_tokens` tells the upstream which reply to give."""

from typing import NamedTuple

MODEL = "claude-sonnet-4-6"
WORD = "word "


class Workload(NamedTuple):
    max_tokens: int
    turns: int = 0
    deltas: int = 0
    """Zero for a reply that is not streamed."""
    pace_s: float = 0
    tool_bytes: int = 0
    at_once: int = 16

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
    "agent": Workload(1002, turns=100),
    "burst": Workload(1003, deltas=200),
    "paced": Workload(1004, deltas=200, pace_s=0.02, at_once=100),
    "tool": Workload(1005, tool_bytes=1_000_000, at_once=1),
    "tool / 10": Workload(1006, tool_bytes=100_000, at_once=1),
    "agent x 10": Workload(1007, turns=1000, at_once=2),
    "burst x 10": Workload(1008, deltas=2000),
    "held": Workload(1009, deltas=24, pace_s=0.5, at_once=2000),
    "short stream": Workload(1010, deltas=20),
}


def _tool(number: int) -> dict:
    properties = {
        "path": {"type": "string", "description": "The file, from the root of the project."},
        "line": {"type": "integer", "description": "Where to begin."},
    }
    schema = {"type": "object", "properties": properties, "required": ["path"]}
    return {"name": f"tool_{number}", "description": "Reads a file. " * 12, "input_schema": schema}


def _turn(number: int) -> list[dict]:
    call_id, arguments = f"toolu_{number:024}", {"path": f"src/module_{number}.py", "line": number}
    call = {"type": "tool_use", "id": call_id, "name": f"tool_{number % 20}", "input": arguments}
    source = 'def f(x):\n    return "café" + str(x)\n' * 39
    return [
        {"role": "assistant", "content": [{"type": "text", "text": "Let me look. " * 12}, call]},
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": call_id, "content": source}],
        },
    ]


def request_of(workload: Workload) -> dict:
    """With 100 turns it has 201 messages, 20 tools and 226 KB."""
    messages = [{"role": "user", "content": "Say something about the weather."}]
    messages += [message for number in range(workload.turns) for message in _turn(number)]
    request = {"model": MODEL, "max_tokens": workload.max_tokens, "messages": messages}
    if workload.turns:
        marker = {"cache_control": {"type": "ephemeral"}}
        request["system"] = [
            {"type": "text", "text": "You are a careful engineer. " * 340, **marker}
        ]
        request["tools"] = [_tool(number) for number in range(20)]
    return request
