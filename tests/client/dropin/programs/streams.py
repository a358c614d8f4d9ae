import asyncio

import anthropic
from anthropic.lib.streaming import MessageStream
from anthropic.types import MessageParam, RawContentBlockDeltaEvent, TextDelta, ToolParam

HELLO: list[MessageParam] = [{"role": "user", "content": "What is the weather in Oslo?"}]
WEATHER: ToolParam = {
    "name": "weather",
    "input_schema": {
        "type": "object",
        "properties": {"city": {"type": "string"}, "days": {"type": "integer"}},
        "required": ["city", "days"],
    },
}
client = anthropic.Anthropic()


def show(stream: MessageStream) -> None:
    for event in stream:
        print(event.type)
        if event.type == "text":
            print(event, len(event.snapshot))
        elif event.type == "thinking":
            print(event.thinking, event.snapshot)
        elif event.type == "signature":
            print(bool(event.signature))
        elif event.type == "input_json":
            print(event.partial_json, event.snapshot)
        elif event.type == "content_block_stop":
            print(event.content_block.model_dump(exclude={"id", "signature"}))
        elif event.type == "message_delta":
            print(event.delta.stop_reason, event.usage)
        elif event.type == "message_stop":
            print(event.message.stop_reason, len(event.message.content))


with client.messages.stream(
    model="claude-sonnet-5-5",
    max_tokens=500,
    messages=HELLO,
    tools=[WEATHER],
    thinking={"type": "adaptive", "display": "summarized"},
) as stream:
    show(stream)
    print(stream.get_final_message().usage, stream.response.status_code)

with client.messages.stream(model="claude-sonnet-5-5", max_tokens=500, messages=HELLO) as stream:
    for event in stream:
        if event.type == "content_block_delta":
            print(stream.current_message_snapshot.to_dict()["content"])
            break
    print(list(stream.text_stream), stream.get_final_text())

raw = client.messages.create(model="claude-sonnet-5-5", max_tokens=500, messages=HELLO, stream=True)
print(isinstance(raw, anthropic.Stream))
for chunk in raw:
    print(chunk.type)
    if isinstance(chunk, RawContentBlockDeltaEvent) and isinstance(chunk.delta, TextDelta):
        print(chunk, chunk.to_json(indent=None))


async def main() -> None:
    async with anthropic.AsyncAnthropic() as client:
        async with client.beta.messages.stream(
            model="claude-sonnet-5-5", max_tokens=500, messages=[{"role": "user", "content": "Hi"}]
        ) as stream:
            async for event in stream:
                print(event.type, event.snapshot if event.type == "text" else "")
        print((await stream.get_final_message()).stop_reason)
        events = await client.messages.create(
            model="claude-sonnet-5-5", max_tokens=500, messages=HELLO, stream=True
        )
        print([event.type async for event in events])


asyncio.run(main())
