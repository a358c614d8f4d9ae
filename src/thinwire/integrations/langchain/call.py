"""One call of the model: the request for it, and a second try if it had to call a tool and didn't.

LangChain forces a tool in many places, and the newest models refuse that. There the call is asked
for in a turn of our own. The reply's metadata keeps that turn, and history.py puts it back on later
calls, since the reply's thinking and the prompt cache hold only while the history is as it was.
"""

from collections.abc import Sequence
from typing import Any, Final

from langchain_core.exceptions import OutputParserException
from langchain_core.messages import AIMessage, BaseMessage

from thinwire.contract.rules.shared import text_block
from thinwire.integrations.langchain.answer_tool import add_answer_tool, read_answer
from thinwire.integrations.langchain.changelog import ChangeLog
from thinwire.integrations.langchain.history import INSERTED, to_request, to_transcript
from thinwire.integrations.langchain.replies import to_ai_message
from thinwire.integrations.langchain.stalls import mark_if_stalled, refuse_if_stalled
from thinwire.integrations.langchain.structured import json_object_in
from thinwire.integrations.langchain.tools import (
    fits_a_format,
    json_schema_of,
    output_format,
    tool_choice_of,
)
from thinwire.models.catalogue import find_model
from thinwire.protocol import Message
from thinwire.protocol.api import JSONObject

PARSED: Final = "is_parsed"
"""A field set by `with_structured_output`, whose parser judges the reply and reports on it."""

_ENDINGS: Final = ("end_turn", "stop_sequence", "tool_use")


class ModelCall:
    def __init__(
        self, messages: Sequence[BaseMessage], fields: JSONObject, *, replaces_system: bool
    ) -> None:
        self._messages, self._log = messages, ChangeLog()
        self._fields = _settled(fields)
        self._is_parsed = bool(self._fields.pop(PARSED, False))
        self._answer_tool: str | None = None
        self._set_format()
        self._is_forced = self._fields.get("tool_choice", {}).get("type") in ("any", "tool")
        self._inserted: list[JSONObject] = []
        self._discarded: list[Message] = []
        self._transcript = to_transcript(self._log, messages, fields["model"])
        self._history = to_request(self._log, self._transcript)
        self._replaces_system = replaces_system
        if "system" in self._history and (replaces_system or "system" in self._fields):
            winner = "the call's `system`" if replaces_system else "the system message"
            self._log.note(("system",), f"of two system prompts, {winner} was used", "ignored")
        self._wanted: JSONObject | None = None
        """The forced `tool_choice` that is asked for in words instead."""
        if _cannot_be_forced(self._fields):
            self._ask_instead()

    @property
    def request(self) -> JSONObject:
        if self._replaces_system:
            return self._fields | {"messages": self._history["messages"]}
        return self._fields | self._history

    @property
    def may_change_reply(self) -> bool:
        return bool(self._wanted or self._answer_tool)

    def begin(self) -> None:
        if self._is_forced:
            refuse_if_stalled(self._messages, self._fields)
        self._log.warn()

    def accepts(self, reply: Message) -> bool:
        """If not, `request` has become the next one to send."""
        if not self._wanted or reply.stop_reason not in _ENDINGS or self._has_call(reply):
            return True
        if self._is_parsed or (self._answer_tool and json_object_in(reply.text) is not None):
            return True
        if self._discarded:
            raise OutputParserException(
                f"{reply.model} can't be forced to call a tool, and did not when asked twice. Ask "
                "for the call in your prompt or, for structured output, use ProviderStrategy or "
                'method="json_schema".',
                llm_output=reply.text,
            )
        self._discarded.append(reply)
        # A call to the wrong tool is left out, since it would need a result.
        said = [] if reply.stop_reason == "tool_use" else [dict(reply.to_param())]
        self._insert(*said, self._demand())
        return False

    def result(self, reply: Message) -> AIMessage:
        message = to_ai_message(reply, self._discarded, [*self._log.changes, *reply.changes])
        if self._inserted:
            message.response_metadata[INSERTED] = self._inserted
        if self._is_forced:
            mark_if_stalled(message, reply, self._fields)
        if self._answer_tool:
            read_answer(message, self._answer_tool)
        return message

    def _set_format(self) -> None:
        given = self._fields.pop("response_format", None)
        if not given or given == {"type": "text"}:
            return
        schema = json_schema_of(given)
        if self._is_parsed or fits_a_format(schema):
            config = self._fields.get("output_config", {})
            self._fields["output_config"] = config | {"format": output_format(self._log, schema)}
        else:
            self._answer_tool = add_answer_tool(self._log, self._fields, schema)

    def _has_call(self, reply: Message) -> bool:
        name = self._wanted and self._wanted.get("name")
        calls = (block for block in reply.content if block.type.endswith("tool_use"))
        return any(name in (None, call.get("name")) for call in calls)

    def _ask_instead(self) -> None:
        self._wanted = choice = self._fields.pop("tool_choice")
        if choice.get("disable_parallel_tool_use"):
            self._fields["tool_choice"] = {"type": "auto", "disable_parallel_tool_use": True}
        description = "the model can't be forced to call a tool, so it was asked to"
        self._log.note(("tool_choice",), description, "asked-for-tool")
        if _may_speak(self._history["messages"]):
            self._insert(self._demand())

    def _demand(self) -> JSONObject:
        name = self._wanted and self._wanted.get("name")
        words = f"Reply by calling {f'the `{name}` tool' if name else 'one of your tools'}."
        return {"role": "user", "content": [text_block(words)]}

    def _insert(self, *turns: JSONObject) -> None:
        self._inserted += turns
        self._history = to_request(ChangeLog(), self._transcript, self._inserted)


def _settled(given: JSONObject) -> JSONObject:
    """The API's own fields, from those and LangChain's shorthands for some of them."""
    fields = {name: value for name, value in given.items() if value is not None}
    for name in ("stream", "stream_usage"):
        fields.pop(name, None)
    config = dict(fields.pop("output_config", {}))
    efforts = [fields.pop(name) for name in ("effort", "reasoning_effort") if name in fields]
    if efforts:
        config["effort"] = efforts[0]
        model = find_model(fields["model"])
        if model and "xhigh" in (model.efforts or ()):  # as langchain-anthropic does
            fields.setdefault("thinking", {"type": "adaptive", "display": "summarized"})
    choice = tool_choice_of(
        fields.pop("tool_choice", None), fields.pop("parallel_tool_calls", None)
    )
    if not fields.get("tools"):
        fields.pop("tools", None)
        choice = choice if choice and choice.get("type") in ("any", "tool") else None
    return fields | {k: v for k, v in (("output_config", config), ("tool_choice", choice)) if v}


def _cannot_be_forced(fields: JSONObject) -> bool:
    names = [tool.get("name") for tool in fields.get("tools", ()) if isinstance(tool, dict)]
    match fields:
        case {"tool_choice": {"type": "tool", "name": name}} if name not in names:
            return False  # a mistake, which the checker will name
        case {"tool_choice": {"type": "any" | "tool"}, "tools": _}:
            model = find_model(fields["model"])
            thinking: Any = fields.get("thinking")
            has_budget = isinstance(thinking, dict) and thinking.get("type") == "enabled"
            return has_budget or (model is not None and model.forced_tool is False)
    return False


def _may_speak(turns: list[JSONObject]) -> bool:
    """Only results may follow a turn that is paused, or in which a server tool is still at work."""
    last = next((turn for turn in reversed(turns) if turn["role"] == "assistant"), None)
    if last is None:
        return bool(turns)
    started = [block.get("id") for block in last["content"] if block["type"] == "server_tool_use"]
    ended = [block.get("tool_use_id") for block in last["content"]]
    return last is not turns[-1] and all(call_id in ended for call_id in started)
