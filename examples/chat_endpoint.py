"""A streaming chat endpoint. Run it with: uvicorn --app-dir examples chat_endpoint:app

It spends your key for whoever can reach it, so put your own authentication in front.
"""

import json
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException
from fastapi.responses import StreamingResponse

from thinwire import APIError, AsyncClient, AsyncMessageStream
from thinwire.integrations.fastapi import checked_request

app = FastAPI()
client = AsyncClient(check="off")  # the dependency has checked it
valid = checked_request(defaults={"model": "claude-sonnet-5-5", "max_tokens": 1024})


def frame(name: str, data: object) -> str:
    return f"event: {name}\ndata: {json.dumps(data)}\n\n"


async def frames(stream: AsyncMessageStream) -> AsyncIterator[str]:
    async with stream:
        try:
            async for text in stream.text_stream:
                yield frame("text", text)
        except APIError as error:
            yield frame("error", type(error).__name__)
        else:
            yield frame("done", stream.current_message_snapshot.stop_reason)


@app.post("/v1/chat")
async def chat(request: Annotated[dict, Depends(valid)]) -> StreamingResponse:
    try:
        stream = await client.messages.create(**request | {"stream": True})
    except APIError as error:
        raise HTTPException(502, type(error).__name__) from error
    return StreamingResponse(frames(stream), media_type="text/event-stream")
