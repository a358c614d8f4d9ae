"""Compaction, on demand and at a threshold. A summary only quotes the last words that it covers."""

from typing import Final, Literal, NamedTuple

from thinwire.contract.cache.prompt import Prompt, read_prompt
from thinwire.contract.rules.shared import is_summary, threshold_edit
from thinwire.models.catalogue import Model
from thinwire.models.tokens import estimate_tokens
from thinwire.protocol.api import JSONObject
from thinwire.simulator.compose import Output, compose, quoting
from thinwire.simulator.script import Reply
from thinwire.simulator.signatures import sign_summary

_USUAL_TRIGGER_TOKENS: Final = 150_000


class Pass(NamedTuple):
    """One reading of a prompt, as an entry of `usage.iterations` reports it."""

    type: Literal["compaction", "message"]
    prompt: Prompt
    output: Output


def visible_prompt(request: JSONObject) -> Prompt:
    """The API reads no block that precedes the last summary. The rest keep their paths."""
    messages = request["messages"]
    for index in reversed(range(len(messages))):
        blocks = messages[index]["content"]
        if isinstance(blocks, list) and any(map(is_summary, blocks)):
            last = max(n for n, block in enumerate(blocks) if is_summary(block))
            first = messages[index] | {"content": [None] * last + blocks[last:]}
            messages = [*[None] * index, first, *messages[index + 1 :]]
            break
    return read_prompt(request | {"messages": messages})


def passes_for(request: JSONObject, model: Model, prompt: Prompt, reply: Reply) -> list[Pass]:
    """A summary, a reply, or one and then the other."""
    if scripted := list(filter(is_summary, reply.content or ())):
        after = _after(request, scripted[-1])
        return [Pass("message", prompt, compose(request, model, prompt, reply, after))]
    if request.get("compaction"):
        return [Pass("compaction", prompt, _on_demand(request, prompt, reply))]
    edit = threshold_edit(request)
    if not edit or prompt.tokens < (edit.get("trigger") or {}).get("value", _USUAL_TRIGGER_TOKENS):
        return [Pass("message", prompt, compose(request, model, prompt, reply, prompt))]
    if edit.get("pause_after_compaction"):
        return [Pass("compaction", prompt, _summary(prompt, reply.text))]
    summary = _summary(prompt, None)
    after = _after(request, summary.content[0])
    answer = compose(request, model, prompt, reply, after)
    return [Pass("compaction", prompt, summary), Pass("message", after, answer)]


def _after(request: JSONObject, summary: JSONObject) -> Prompt:
    return read_prompt(request | {"messages": [{"role": "assistant", "content": [summary]}]})


def _summary(prompt: Prompt, text: str | None) -> Output:
    text = text or quoting("This is a simulated summary", ", up to", prompt)
    block = {"type": "compaction", "content": text}
    return Output([block], "compaction", tokens=estimate_tokens(len(text.encode())))


def _on_demand(request: JSONObject, prompt: Prompt, reply: Reply) -> Output:
    """A summary that does not end well is not given at all."""
    summary = _summary(prompt, reply.text)
    if summary.tokens > request["max_tokens"]:
        return Output(stop_reason="max_tokens", tokens=request["max_tokens"])
    if reply.stop_reason not in (None, "compaction"):
        return Output(stop_reason=reply.stop_reason, tokens=summary.tokens)
    (block,) = summary.content
    block["signature"] = sign_summary(prompt, block["content"])
    return summary
