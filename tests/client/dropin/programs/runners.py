import asyncio
from typing import Literal

import anthropic
from anthropic import beta_async_tool, beta_tool
from anthropic.lib.tools import ToolError
from anthropic.types.beta import BetaMessageParam

ASK: list[BetaMessageParam] = [{"role": "user", "content": "What is the weather in Oslo?"}]
MODEL = "claude-sonnet-5-5"


@beta_tool
def weather(city: str, unit: Literal["c", "f"] = "c") -> str:
    """Give the forecast.

    Args:
        city: Where to look.
        unit: The scale.
    """
    print("called with", city, unit)
    if city == "Atlantis":
        raise ToolError("No such city")
    if city == "Mars":
        raise LookupError(city)
    return f"4 {unit} in {city}"


@beta_async_tool(name="forecast", description="Looks ahead.")
async def later(city: str) -> str:
    return f"Rain in {city}"


print(weather.name, weather.description, weather("Bergen"), weather.call({"city": "Bodø"}))
print(later.to_dict()["name"], later.to_dict().get("description"))

client = anthropic.Anthropic()
runner = client.beta.messages.tool_runner(
    model=MODEL, max_tokens=200, messages=ASK, tools=[weather]
)
for message in runner:
    print(message.stop_reason, [block.type for block in message.content])
    if response := runner.generate_tool_call_response():
        results = [block for block in response["content"] if isinstance(block, dict)]
        print([(result.get("content"), result.get("is_error")) for result in results])
print(runner.until_done().stop_reason)

capped = client.beta.messages.tool_runner(
    model=MODEL, max_tokens=200, messages=ASK, tools=[weather], max_iterations=1
)
print(capped.until_done().stop_reason)

streaming = client.beta.messages.tool_runner(
    model=MODEL, max_tokens=200, messages=ASK, tools=[weather], stream=True
)
for stream in streaming:
    print([event.type for event in stream], stream.get_final_message().stop_reason)
    streaming.set_messages_params(lambda params: {**params, "max_tokens": 2})


async def main() -> None:
    async with anthropic.AsyncAnthropic() as client:
        runner = client.beta.messages.tool_runner(
            model=MODEL, max_tokens=200, messages=ASK, tools=[later]
        )
        async for message in runner:
            print(message.stop_reason, await runner.generate_tool_call_response() is None)
        streaming = client.beta.messages.tool_runner(
            model=MODEL, max_tokens=200, messages=ASK, tools=[later], stream=True
        )
        print((await streaming.until_done()).stop_reason)


asyncio.run(main())
