"""One client in a process of its own: subject.py NAME MODE URL [uvloop].

For each line of stdin, `SECONDS WORKLOAD`, it makes calls for that long, verifies every reply, and
prints its count, CPU seconds, wall seconds and peak resident kilobytes.
"""

import sys
import time
from collections.abc import Iterator
from functools import cache

from benchmarks.workloads import MODEL, WORKLOADS, Workload, requests_of


def content_of(message) -> object:
    block = message.content[0]
    return block.text if block.type == "text" else block.input


def sdk_like(client, is_async: bool):
    """thinwire and the official SDK, which are called alike."""

    def call(workload: Workload, request: dict) -> object:
        if not workload.is_streamed:
            return content_of(client.messages.create(**request))
        with client.messages.stream(**request) as stream:
            text = "".join(stream.text_stream)
            content = content_of(stream.get_final_message())
            return text or content

    async def call_async(workload: Workload, request: dict) -> object:
        if not workload.is_streamed:
            return content_of(await client.messages.create(**request))
        async with client.messages.stream(**request) as stream:
            text = "".join([piece async for piece in stream.text_stream])
            content = content_of(await stream.get_final_message())
            return text or content

    return call_async if is_async else call


def langchain(url: str, is_async: bool):
    from langchain_anthropic import ChatAnthropic

    model = ChatAnthropic(model=MODEL, base_url=url, api_key="bench", max_retries=0)

    def arguments(request: dict) -> dict:
        system = [{"role": "system", "content": request["system"]}] if "system" in request else []
        fields = {name: request[name] for name in ("max_tokens", "tools") if name in request}
        return {"input": system + request["messages"], **fields}

    def call(workload: Workload, request: dict) -> object:
        if workload.is_streamed:
            return "".join(chunk.text for chunk in model.stream(**arguments(request)))
        return model.invoke(**arguments(request)).text

    async def call_async(workload: Workload, request: dict) -> object:
        if workload.is_streamed:
            return "".join([chunk.text async for chunk in model.astream(**arguments(request))])
        return (await model.ainvoke(**arguments(request))).text

    return call_async if is_async else call


def caller(name: str, url: str, is_async: bool):
    options = {"base_url": url, "api_key": "bench", "max_retries": 0}
    if name == "LangChain":
        return langchain(url, is_async)
    if name == "thinwire":
        import thinwire

        return sdk_like(
            (thinwire.AsyncClient if is_async else thinwire.Client)(**options), is_async
        )
    import anthropic

    if is_async:
        options["http_client"] = anthropic.DefaultAioHttpClient()
    return sdk_like(
        (anthropic.AsyncAnthropic if is_async else anthropic.Anthropic)(**options), is_async
    )


@cache
def lanes_of(workload: Workload) -> list[Iterator[dict]]:
    """Each goes on where it was in the last round."""
    return [requests_of(workload, lane) for lane in range(workload.at_once)]


class Round:
    def __init__(self, line: str) -> None:
        seconds, name = line.strip().split(" ", 1)
        self.workload = workload = WORKLOADS[name]
        self.lanes = lanes_of(workload)
        self._expected = workload.tool_input if workload.tool_bytes else workload.text
        self._count, self._cpu_s, self._wall_s = 0, time.process_time(), time.perf_counter()
        self._end_s = self._wall_s + float(seconds)

    def next_request(self, lane: int | None = None) -> dict:
        """The time to make a history is not the client's."""
        requests = self.lanes[self._count % len(self.lanes) if lane is None else lane]
        if not self.workload.turns:
            return next(requests)
        began_s, request = time.process_time(), next(requests)
        self._cpu_s += time.process_time() - began_s
        return request

    def goes_on_after(self, content: object) -> bool:
        if content != self._expected:
            raise SystemExit("A reply was wrong.")
        self._count += 1
        return time.perf_counter() < self._end_s

    def report(self) -> None:
        cpu_s, wall_s = time.process_time() - self._cpu_s, time.perf_counter() - self._wall_s
        with open("/proc/self/status") as status:
            peak_kb = next(line.split()[1] for line in status if line.startswith("VmHWM"))
        print(self._count, cpu_s, wall_s, peak_kb, flush=True)


def run_sync(name: str, url: str) -> None:
    call = caller(name, url, False)
    for this in map(Round, sys.stdin):
        while this.goes_on_after(call(this.workload, this.next_request())):
            pass
        this.report()


def run_async(name: str, url: str, on_uvloop: bool) -> None:
    import asyncio

    async def repeat(call, this: Round, lane: int) -> None:
        while this.goes_on_after(await call(this.workload, this.next_request(lane))):
            pass

    async def main() -> None:
        call = caller(name, url, True)
        while line := await asyncio.to_thread(sys.stdin.readline):
            this = Round(line)
            await asyncio.gather(*(repeat(call, this, lane) for lane in range(len(this.lanes))))
            this.report()

    (__import__("uvloop") if on_uvloop else asyncio).run(main())


if __name__ == "__main__":
    name, mode, url, *rest = sys.argv[1:]
    run_sync(name, url) if mode == "sync" else run_async(name, url, bool(rest))
