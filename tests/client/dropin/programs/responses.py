import asyncio
import json

import anthropic
from anthropic.types import MessageParam

ASK: list[MessageParam] = [{"role": "user", "content": "Héllo"}]
MODEL = "claude-sonnet-5-5"

client = anthropic.Anthropic(api_key="k", timeout=20.0, default_headers={"X-Team": "search"})
print(client.api_key, client.auth_token, client.timeout, client.max_retries, client.is_closed())
print(client.default_headers["X-Team"], client.copy(max_retries=5).max_retries)
client.api_key = "other"
print(client.api_key, anthropic.DEFAULT_MAX_RETRIES, anthropic.DEFAULT_TIMEOUT.connect)

raw = client.messages.with_raw_response.create(model=MODEL, max_tokens=50, messages=ASK)
print(raw.status_code, raw.headers["Content-Type"], raw.retries_taken, raw.method)
print(raw.parse().content, raw.request_id == raw.headers.get("request-id"))
print(json.loads(raw.text()) == raw.json() == raw.http_response.json(), len(raw.read()))
print(raw.http_request.headers["x-team"], str(raw.url).endswith("/v1/messages"))
print(client.with_raw_response.models.list(limit=1).parse().data[0].id)

with client.messages.with_streaming_response.create(
    model=MODEL, max_tokens=50, messages=ASK, stream=True
) as response:
    print([line for line in response.iter_lines() if not line.startswith("data")])
with client.messages.with_streaming_response.create(
    model=MODEL, max_tokens=50, messages=ASK, stream=True
) as response:
    print([event.type for event in response.parse()])
with client.beta.messages.with_streaming_response.create(
    model=MODEL, max_tokens=50, messages=[{"role": "user", "content": "Hi"}]
) as whole:
    print(whole.status_code, whole.parse().stop_reason)
client.close()
print(client.is_closed())


async def main() -> None:
    async with anthropic.AsyncAnthropic() as client:
        raw = await client.messages.with_raw_response.create(
            model=MODEL, max_tokens=50, messages=ASK
        )
        print((await raw.parse()).stop_reason, '"usage"' in await raw.text())
        async with client.messages.with_streaming_response.create(
            model=MODEL, max_tokens=50, messages=ASK, stream=True
        ) as response:
            print("".join([text async for text in response.iter_text()]).count("event: "))


asyncio.run(main())
