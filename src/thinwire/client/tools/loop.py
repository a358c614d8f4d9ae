"""Calls the model and its tools in turn. The two loops differ only in how they run tools.

A turn enters the history together with a result for each of its calls, whatever happens in between,
so `messages` can always be sent again.
"""

from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from typing import Any, Final, Literal

from thinwire.client.call.core import Core, send_message
from thinwire.client.streaming.reader import reader_for
from thinwire.client.tools.tool import Tool, bind, result_content
from thinwire.http.blocking import run_blocking
from thinwire.models.catalogue import find_model
from thinwire.models.prices import Cost
from thinwire.protocol.api import JSONObject
from thinwire.protocol.messages import Message, ToolUseBlock

Stop = Literal[
    "done",
    "cut_short",
    "refused",
    "no_tool_call",
    "max_failures",
    "max_turns",
    "max_total_tokens",
    "max_usd",
]

_GOES_ON: Final = ("pause_turn", "compaction")
_DISCARDED: Final = ("refusal", "schema_enforcement_failed")
_USE_A_TOOL: Final = "Answer this by calling one of your tools."
_NOT_RUN: Final = "The reply that made this call was cut short, so the call was not run."
_INTERRUPTED: Final = "This call was interrupted, so its outcome is unknown."


class _Job:
    """One call. `result` says at every moment what is true so far."""

    def __init__(self, call: JSONObject) -> None:
        self.call = call
        self.fail(_NOT_RUN)

    def _answer(self, content: Any, **flags: bool) -> None:
        toolset = {"toolset_name": name} if (name := self.call.get("toolset_name")) else {}
        head = {"type": "tool_result", "tool_use_id": self.call["id"], **toolset}
        self.result: JSONObject = {**head, "content": content, **flags}

    def fail(self, message: str) -> None:
        self._answer(message, is_error=True)

    async def run(
        self, tools: dict[str, Tool], invoke: Callable[[Callable[[], Any]], Awaitable[Any]]
    ) -> None:
        if (tool := tools.get(self.call["name"])) is None:
            self.fail(f"There is no such tool. Use one of: {', '.join(tools)}.")
            return
        try:
            bound = bind(tool, self.call["input"])
        except ValueError as error:
            self.fail(f"The input is invalid. Correct this, and call the tool again:\n{error}")
            return
        self.fail(_INTERRUPTED)
        try:
            self._answer(result_content(await invoke(bound)))
        except Exception as error:
            self.fail(f"The tool failed with {type(error).__name__}: {error}")


class _Loop:
    stopped: Stop | None = None
    """Why `run` returned. `None` if it has not, or if it raised."""

    def __init__(
        self,
        core: Core,
        *,
        messages: Iterable[Any],
        tools: Iterable[Tool | Callable[..., Any] | JSONObject],
        max_turns: int = 20,
        max_total_tokens: int | None = None,
        max_usd: float | None = None,
        max_failures: int = 3,
        require_tool: bool = False,
        on_text: Callable[[str], object] | None = None,
        **request: Any,
    ) -> None:
        self.messages: list[Any] = list(messages)
        """The history so far."""
        self.cost = Cost()
        """Of every turn so far."""
        self.turns = 0
        given = [tool if isinstance(tool, Tool | dict) else Tool(tool) for tool in tools]
        if bare := [t["name"] for t in given if isinstance(t, dict) and "input_schema" in t]:
            raise TypeError(f"Nothing can run {bare[0]}. Pass Tool(function, definition).")
        self._tools = {tool.name: tool for tool in given if isinstance(tool, Tool)}
        self._core, self._on_text = core, on_text
        self._request: JSONObject = request | {
            "tools": [getattr(t, "definition", t) for t in given]
        }
        self._streams = bool(self._request.pop("stream", False) or on_text)
        self._caps = max_turns, max_total_tokens, max_usd
        self._max_failures, self._failures = max_failures, dict[str, int]()
        self._needs_call, self._has_insisted = require_tool, False

    async def _run_jobs(self, jobs: list[_Job]) -> None:
        raise NotImplementedError

    async def _run(self) -> Message:
        self.stopped, self._failures = None, {}
        while self.stopped is None:
            message = await self._ask()
            self.stopped = await self._take(message) or self._cap_reached()
        return message

    async def _ask(self) -> Message:
        request = self._request | {"messages": self.messages}
        if not self._streams:
            message = await send_message(self._core, request)
        else:
            reader = reader_for(self._core, request)
            try:
                while await reader.fill():
                    for text in reader.take_text():
                        if self._on_text and isinstance(told := self._on_text(text), Awaitable):
                            await told
            finally:
                reader.close()
            message = reader.current()
        self.turns, self.cost = self.turns + 1, self.cost + message.cost
        if message.container:
            self._request.setdefault("container", message.container.id)
        return message

    async def _take(self, message: Message) -> Stop | None:
        if message.stop_reason in _DISCARDED:
            return "refused"
        turn = message.to_param()
        calls = [
            block.to_dict()
            for block in message.content
            if isinstance(block, ToolUseBlock) and block.type == "tool_use" and not block.incomplete
        ]
        has_ended = message.stop_reason in ("end_turn", "stop_sequence") and not calls
        if any(block["type"].endswith("tool_use") for block in turn["content"]):
            self._after_a_call()
        elif has_ended and self._needs_call and not self._has_insisted:
            self._insist(turn)
            return None

        jobs, runs = list(map(_Job, calls)), message.stop_reason == "tool_use" and bool(calls)
        try:
            if runs:
                await self._run_jobs(jobs)
        finally:
            self.messages += [turn] if turn["content"] else []
            self.messages += [{"role": "user", "content": [j.result for j in jobs]}] if jobs else []
        if runs:
            return self._count_failures(jobs)
        if has_ended:
            return "no_tool_call" if self._needs_call else "done"
        return None if message.stop_reason in _GOES_ON else "cut_short"

    def _after_a_call(self) -> None:
        """A choice that stayed forced would never let the model finish."""
        self._needs_call = False
        choice = self._request.get("tool_choice") or {}
        if choice.get("type") in ("any", "tool"):
            kept = {name: value for name, value in choice.items() if name != "name"}
            self._request["tool_choice"] = kept | {"type": "auto"}

    def _insist(self, turn: JSONObject) -> None:
        self._has_insisted = True
        model = find_model(self._core.settings.platform.model_of(str(self._request.get("model"))))
        thinking = self._request.get("thinking")
        if model and model.forced_tool is not False and (thinking or {}).get("type") != "enabled":
            self._request["tool_choice"] = {
                **(self._request.get("tool_choice") or {}),
                "type": "any",
            }
        else:  # Only append: an edit would lose the cache, and any thinking bound to the prefix.
            self.messages += [turn] if turn["content"] else []
            self.messages.append({"role": "user", "content": _USE_A_TOOL})

    def _count_failures(self, jobs: list[_Job]) -> Stop | None:
        """Turns in a row in which every call of a tool failed."""
        worked = {job.call["name"] for job in jobs if "is_error" not in job.result}
        for name in {job.call["name"] for job in jobs}:
            self._failures[name] = 0 if name in worked else self._failures.get(name, 0) + 1
        return (
            "max_failures" if max(self._failures.values()) >= max(self._max_failures, 1) else None
        )

    def _cap_reached(self) -> Stop | None:
        names: tuple[Stop, ...] = ("max_turns", "max_total_tokens", "max_usd")
        used = (self.turns, self.cost.tokens, self.cost.usd)
        reached = zip(names, used, self._caps, strict=True)
        return next((name for name, now, cap in reached if cap is not None and now >= cap), None)


async def _awaited(result: Awaitable[Any]) -> Any:
    return await result


class ToolLoop(_Loop):
    def run(self) -> Message:
        """Go on until `stopped`, and give the last reply."""
        return run_blocking(self._run())

    async def _run_jobs(self, jobs: list[_Job]) -> None:
        from concurrent.futures import ThreadPoolExecutor
        from contextvars import copy_context

        work = [partial(self._run_job, job) for job in jobs]
        if len(work) == 1:
            return work[0]()
        pool = ThreadPoolExecutor(min(len(work), 32))
        try:
            for future in [pool.submit(copy_context().run, each) for each in work]:
                future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _run_job(self, job: _Job) -> None:
        async def invoke(bound: Callable[[], Any]) -> Any:
            if not isinstance(result := bound(), Awaitable):
                return result
            import asyncio

            return asyncio.run(_awaited(result))

        run_blocking(job.run(self._tools, invoke))


class AsyncToolLoop(_Loop):
    async def run(self) -> Message:
        """Go on until `stopped`, and give the last reply."""
        return await self._run()

    async def _run_jobs(self, jobs: list[_Job]) -> None:
        import asyncio
        from inspect import iscoroutinefunction

        async def invoke(bound: Callable[[], Any]) -> Any:
            result = bound() if iscoroutinefunction(bound) else await asyncio.to_thread(bound)
            return await result if isinstance(result, Awaitable) else result

        await asyncio.gather(*(job.run(self._tools, invoke) for job in jobs))
