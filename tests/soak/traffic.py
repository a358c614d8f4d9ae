"""The soak's callers and its upstream, which keeps a tally of its own.

Each request is answered by a model of its own name. The ledger keeps spend by model, so it then
has a row for each request, which can be held against the tally.
"""

import asyncio
import json
import random
from collections import Counter
from contextlib import suppress

import aiohttp
from aiohttp import web

from tests.support import wire

SHARES = {
    "whole": 400,
    "streamed": 400,
    "slow reader": 10,
    "abort": 50,
    "cut": 30,
    "drop": 30,
    "stall": 3,
    "429": 20,
    "529": 20,
    "error event": 20,
    "first upstream fails": 17,
}
ENDS_WELL = ("whole", "streamed", "slow reader", "first upstream fails")


class Traffic:
    def __init__(self, seed):
        self._chance = random.Random(seed)
        self.sent = 0
        self.tally = {}
        """The usage of each reply that the upstream finished."""
        self.completed = set()
        self.outcomes = Counter()
        self.faults = []

    async def serve(self):
        app = web.Application()
        app.router.add_post("/{which}/v1/messages", self._answer)
        runner = web.AppRunner(
            app, handler_cancellation=True, shutdown_timeout=0.1, logger=_Quiet()
        )
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
        return runner, f"http://127.0.0.1:{runner.addresses[0][1]}"

    async def _answer(self, request):
        name, kind = (await request.json())["messages"][0]["content"].split(":")
        number = int(name[1:])
        usage = {"input_tokens": 10 + number % 97, "output_tokens": 1 + number % 89}
        if kind == "first upstream fails" and request.match_info["which"] == "first":
            kind = "529"
        if kind in ("429", "529"):
            return web.json_response({"type": "error", "error": {"type": "busy"}}, status=int(kind))
        if kind == "whole":
            self.tally[name] = usage
            return web.json_response(wire.message(f"<{name}>", model=name, usage=usage))
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        opening = wire.start(name, input_tokens=usage["input_tokens"]) + wire.open_text()
        await response.write(opening + wire.text(f"<{name}>"))
        await asyncio.sleep(60 if kind in ("abort", "stall") else 0.001)
        if kind == "drop":
            request.transport.abort()
        elif kind == "error event":
            await response.write(wire.error())
        elif kind != "cut":
            await response.write(wire.text("x" * 1000) * (300 if kind == "slow reader" else 1))
            self.tally[name] = usage
            await response.write(wire.close() + wire.finish(**usage))
        return response

    async def run(self, count, urls, secrets, at_once=64):
        end = self.sent + count

        async def caller(session):
            while self.sent < end:
                self.sent += 1
                (kind,) = self._chance.choices(list(SHARES), SHARES.values())
                url, secret = self._chance.choice(urls), self._chance.choice(secrets)
                self.outcomes[await self._call(session, f"r{self.sent}", kind, url, secret)] += 1

        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(60)) as session:
            await asyncio.gather(*(caller(session) for _ in range(at_once)))

    async def _call(self, session, name, kind, url, secret):
        body = wire.request(f"{name}:{kind}", model="soak", stream=kind != "whole")
        data, status, has_ended = b"", None, False
        with suppress(aiohttp.ClientError):
            async with session.post(
                f"{url}/v1/messages", json=body, headers={"x-api-key": secret}
            ) as reply:
                status = reply.status
                async for chunk in reply.content.iter_chunked(16_384):
                    data += chunk
                    if kind == "abort" and status == 200:
                        break
                    await asyncio.sleep(0.01 if kind == "slow reader" else 0)
                else:
                    has_ended = True
        if data.count(b"<r") != data.count(f"<{name}>".encode()) and has_ended:
            self.faults.append(f"{name} got another's reply")
        if status is None or not (has_ended or kind == "abort"):
            await asyncio.sleep(0.05)
            return "gateway gone"
        if status != 200:
            await asyncio.sleep(0.05 if status == 503 else 0)
            return f"status {status}"
        if kind == "abort":
            return "aborted"
        if data.rpartition(b"event: ")[2].startswith(b"error"):
            return "error event"
        is_whole = json.loads(data)["stop_reason"] if kind == "whole" else data.endswith(wire.STOP)
        if not (is_whole and kind in ENDS_WELL and f"<{name}>".encode() in data):
            self.faults.append(f"{name} ({kind}) passed as whole")
        self.completed.add(name)
        return "complete"


class _Quiet:
    """aiohttp would log each connection that the soak breaks on purpose."""

    def __getattr__(self, name):
        return lambda *args, **kwargs: None
