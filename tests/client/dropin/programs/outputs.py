import asyncio
from dataclasses import dataclass

import anthropic
import pydantic
from anthropic.types import MessageParam

ASK: list[MessageParam] = [{"role": "user", "content": "Read the order."}]
MODEL = "claude-sonnet-5-5"


class Order(pydantic.BaseModel):
    item: str
    count: int = pydantic.Field(le=10)


@dataclass
class Plain:
    item: str
    count: int


client = anthropic.Anthropic()
reply = client.messages.parse(model=MODEL, max_tokens=99, messages=ASK, output_format=Order)
print(repr(reply.parsed_output), reply.to_dict()["content"])
print(
    client.messages.parse(
        model=MODEL, max_tokens=99, messages=ASK, output_format=Plain
    ).parsed_output
)

with client.messages.stream(
    model=MODEL, max_tokens=99, messages=ASK, output_format=Order
) as stream:
    for event in stream:
        if event.type == "text":
            print(event.parsed_snapshot())
    final = stream.get_final_message()
    assert final.parsed_output is not None
    print(final.parsed_output.count, [b.parsed_output for b in final.content if b.type == "text"])


async def main() -> None:
    async with anthropic.AsyncAnthropic() as client:
        async with client.messages.stream(
            model=MODEL, max_tokens=99, messages=ASK, output_format=Order
        ) as stream:
            print((await stream.get_final_message()).parsed_output)
        try:
            await client.messages.parse(
                model=MODEL, max_tokens=99, messages=ASK, output_format=Order
            )
        except pydantic.ValidationError as error:
            print(error.errors()[0]["type"])


asyncio.run(main())
refused = client.messages.parse(model=MODEL, max_tokens=99, messages=ASK, output_format=Order)
print(refused.stop_reason, refused.parsed_output)
print(client.messages.count_tokens(model=MODEL, messages=ASK, output_format=Order).input_tokens > 0)
print(anthropic.transform_schema(Order)["additionalProperties"])
