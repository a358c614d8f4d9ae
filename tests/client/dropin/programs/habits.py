"""What applications and their unit tests do, beside making calls."""

import functools
import io
import pickle
from pathlib import Path
from unittest import mock

import anthropic
import pydantic
from anthropic.types import ContentBlock, Message, MessageParam, TextBlock
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming

ASK: list[MessageParam] = [{"role": "user", "content": "Hi"}]
MODEL = "claude-sonnet-5-5"


class Chat(pydantic.BaseModel):
    messages: list[MessageParam]
    request: MessageCreateParamsNonStreaming | None = None


client = anthropic.Anthropic(api_key="first", default_headers={"x-proxy-auth": "hidden"})
messages = client.messages
reply = messages.create(model=MODEL, max_tokens=50, messages=Chat(messages=ASK).messages)
print(vars(reply.usage), b"hidden" in pickle.dumps(reply), bool(mock.MagicMock(spec=Message)))
print(pickle.loads(pickle.dumps(reply)).usage, reply.model_copy().usage)
match reply.content[0]:
    case TextBlock(text=text):
        print(text)

blocks: pydantic.TypeAdapter[ContentBlock] = pydantic.TypeAdapter(ContentBlock)
search = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}}
print(type(blocks.validate_python(search)).__name__)

with mock.patch.object(client, "api_key", "second"):
    for resource in (messages, client.beta.messages):
        try:
            resource.create(
                model=MODEL, max_tokens=50, messages=[{"role": "user", "content": "Hi"}]
            )
        except anthropic.AuthenticationError as error:
            print(client.api_key, error.status_code)
print(client.api_key, messages.create(model=MODEL, max_tokens=50, messages=ASK).stop_reason)
create = client.messages.with_raw_response.create
print(functools.wraps(create)(lambda: None).__name__)

written = io.BytesIO()
written.write(b"Just written")
for content in (written, written, "notes.txt"):
    print(client.files.upload(file=("a.txt", content, "text/plain")).size_bytes)  # type: ignore[arg-type]
try:
    messages.create(model=MODEL, max_tokens=50, messages=ASK, extra_body={"x": Path(".")})
except TypeError:
    print("no file is read")

events = messages.create(model=MODEL, max_tokens=50, messages=ASK, stream=True)
print([event.type for event in events if hasattr(event, "content_block")])
print(repr(str(anthropic.RateLimitError.__new__(anthropic.RateLimitError))))
