import copy
import json
import pickle

import anthropic
import pydantic
import rich
from anthropic import NOT_GIVEN, omit
from anthropic.types import Message, MessageParam, TextBlock, ToolUseBlock, Usage
from anthropic.types.beta import BetaMessage, BetaTextBlock

client = anthropic.Anthropic()
history: list[MessageParam] = [{"role": "user", "content": "Hello"}]
reply = client.messages.create(
    model="claude-sonnet-5-5",
    max_tokens=100,
    messages=history,
    system=omit,
    tools=omit,
    stream=False,
    timeout=NOT_GIVEN,
    extra_headers={"x-trace": omit},
    extra_body={"metadata": omit},
)
reply.id = "msg_1"
print(reply, reply.content, reply.usage, str(reply._request_id)[:4], sep="\n")  # noqa: SLF001
rich.print(reply)
print(reply.to_json(), reply.model_dump_json(), reply.model_dump_json(indent=1), sep="\n")
print(reply.to_dict(), reply.model_dump(), reply.model_dump(mode="json"), sep="\n")
print(reply.model_dump(exclude_none=True), reply.model_dump(exclude_unset=True))
print(reply.model_dump(include={"id", "usage"}), reply.to_dict(exclude_none=True))
print(reply.model_dump(exclude={"usage": True, "content": {"__all__": {"citations"}}}))
print(reply.model_dump(include={"usage": {"input_tokens"}, "content": {0: {"text"}}}))
print(sorted(reply.model_fields_set), reply.model_extra)

for block in reply.content:
    print(isinstance(block, TextBlock), isinstance(block, ToolUseBlock), block.model_dump())
    if block.type == "text":
        print(block.text, block.citations, block.model_copy(update={"text": "Changed"}), block.text)

print(Message.model_validate(reply.model_dump()) == reply)
print(Message.model_validate_json(reply.to_json()).content == reply.content)
print(pickle.loads(pickle.dumps(reply)) == copy.deepcopy(reply) == reply.model_copy(deep=True))
for broken in ({"id": "msg_1"}, reply.model_dump() | {"content": [{"type": "text", "text": 1}]}):
    try:
        Message.model_validate(broken)
    except ValueError:
        print("invalid")

made = Message(
    id="msg_2",
    type="message",
    role="assistant",
    model="claude-sonnet-5-5",
    content=[TextBlock(type="text", text="Made by hand")],
    stop_reason="end_turn",
    usage=Usage(input_tokens=1, output_tokens=2),
)
print(made.usage.output_tokens, made.stop_sequence, json.dumps(made.to_dict(), sort_keys=True))


class Saved(pydantic.BaseModel):
    reply: Message


print(Saved.model_validate_json(Saved(reply=reply).model_dump_json()).reply.usage.input_tokens)

history += [reply.to_param(), {"role": "user", "content": "And?"}]
history += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": "More"}]
print(client.messages.count_tokens(model="claude-sonnet-5-5", messages=history))
beta = client.beta.messages.create(
    model="claude-sonnet-5-5",
    max_tokens=100,
    messages=[{"role": "user", "content": "Hi"}],
    betas=["context-management-2025-06-27"],
    context_management={"edits": [{"type": "clear_tool_uses_20250919"}]},
)
print(isinstance(beta, BetaMessage), isinstance(beta.content[0], BetaTextBlock))
print(json.dumps(beta.model_dump(exclude={"id"}), sort_keys=True))
