"""relay.py PORT UPSTREAM: the gateway's HTTP libraries, plainly used, and nothing else."""

import sys

import aiohttp
import uvicorn
import uvloop

OF_THE_HOP = {b"host", b"connection", b"content-length", b"transfer-encoding"}


async def serve(port: int, upstream: str) -> None:
    async def app(scope, receive, send) -> None:
        chunks, more = [], True
        while more:
            message = await receive()
            chunks.append(message["body"])
            more = message["more_body"]
        headers = [(n.decode(), v.decode()) for n, v in scope["headers"] if n not in OF_THE_HOP]
        url, body = upstream + scope["path"], b"".join(chunks)
        async with session.post(url, data=body, headers=headers) as response:
            headers = [pair for pair in response.raw_headers if pair[0].lower() not in OF_THE_HOP]
            await send({"type": "http.response.start", "status": 200, "headers": headers})
            async for chunk in response.content.iter_any():
                is_last = response.content.at_eof()
                await send({"type": "http.response.body", "body": chunk, "more_body": not is_last})
                if is_last:
                    return
            await send({"type": "http.response.body"})

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        quiet = {"access_log": False, "proxy_headers": False, "server_header": False}
        await uvicorn.Server(uvicorn.Config(app, port=port, lifespan="off", **quiet)).serve()


if __name__ == "__main__":
    uvloop.run(serve(int(sys.argv[1]), sys.argv[2]))
