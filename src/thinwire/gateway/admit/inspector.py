"""Runs `inspect_body` on what is new in a body: here if that is quick, else in another process."""

import asyncio
import secrets
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from typing import Final
from weakref import WeakSet

from msgspec.structs import replace

from thinwire.contract.abridging.cutting import Abridgement, NeedsWhole
from thinwire.contract.abridging.memory import WORTH_IT_BYTES, CheckedPrefixes, Recalled
from thinwire.contract.findings import Endpoint
from thinwire.contract.vetting import Vetting
from thinwire.contract.view import Terms
from thinwire.gateway.admit.choice import SESSION_HEADER, Chooser, ModelChoice
from thinwire.gateway.admit.inspection import NOT_INSPECTED, Inspection, inspect_body
from thinwire.gateway.config.naming import Naming
from thinwire.gateway.config.service_key import ServiceKey
from thinwire.gateway.offload import (
    MOST_CPU_S,
    HelperDied,
    Helpers,
    OutOfTime,
    allow_time_limits,
    run_briefly,
)
from thinwire.gateway.server.arrival import Arrival
from thinwire.gateway.server.refusal import Refused, busy
from thinwire.protocol.api import OLDEST_VERSION

_INLINE_BYTES: Final = 1024 * 1024
"""Parsing can't be interrupted, so a larger body is not even tried here."""
_INLINE_CPU_S: Final = 0.02
_HELPERS: Final = 4
_MOST_UNFINISHED: Final = 4
"""Each keeps a parsed request in memory. A worker with more is too busy to gain by waiting."""
_FIRST_REQUEST: Final = b"""{"model": "m", "max_tokens": 1,
    "system": [{"type": "text", "text": "t"}],
    "tools": [{"name": "t", "input_schema": {"type": "object", "properties": {}}}], "new": 1,
    "messages": [{"role": "user", "content": [{"type": "text", "text": "t"}, {"type": "new"}]}]}"""

_Job = tuple[Terms | None, Vetting, Chooser | None, int]
_Result = tuple[Inspection, bytes | None]


def terms_of_arrival(arrival: Arrival, endpoint: Endpoint) -> Terms:
    version = arrival.all_values(b"anthropic-version") or OLDEST_VERSION
    return Terms(version, arrival.betas, endpoint)


def _chooser(arrival: Arrival, key: ServiceKey, naming: Naming) -> Chooser:
    return Chooser(naming, key.name, key.model_pattern, arrival.all_values(SESSION_HEADER))


class Inspector:
    def __init__(self) -> None:
        self._helpers, self._seed = Helpers(_HELPERS), secrets.randbits(64)
        """The seed keys the hashes of prompts. It never leaves this worker and its helpers."""
        self._checked = CheckedPrefixes()
        self._unfinished = WeakSet[Callable[[], Inspection]]()
        self._slots = defaultdict[str, asyncio.Lock](asyncio.Lock)
        """A key has one job at a time, so that it leaves helpers for the others."""
        self._turns = defaultdict[str, asyncio.Lock](asyncio.Lock)
        self._slow: Counter[str] = Counter()
        """How many of each key's open requests were too slow to inspect here."""
        allow_time_limits()
        # The checker compiles its types on first use, which no caller should be timed for.
        inspect_body(
            _FIRST_REQUEST, Terms(OLDEST_VERSION, (), "messages"), Vetting("observe", None, False)
        )

    async def inspect(
        self,
        arrival: Arrival,
        body: bytes,
        key: ServiceKey,
        naming: Naming | None = None,
        may_stop_early: bool = False,
    ) -> tuple[Inspection, bytes]:
        """Also gives the body to send, which is `body` itself unless it had to be changed.

        If it stops early, the inspection has a `finish`, which raises `OutOfTime` if it can't be
        done here. The body must then be inspected again.
        """
        chooser = _chooser(arrival, key, naming) if naming else None
        if arrival.route and arrival.route.name == "model":
            model = chooser.models_for(arrival.path_id)[0] if chooser else arrival.path_id
            return Inspection(model=model, choice=ModelChoice(arrival.path_id, (model,))), body
        if not ((route := arrival.route) and (route.endpoint or route.is_chat)):
            return NOT_INSPECTED, body
        terms = terms_of_arrival(arrival, route.endpoint) if route.endpoint else None
        recalled = self._checked.recall(key.name, body, terms, key.vetting)
        job = terms, key.vetting, chooser, self._seed
        is_early = may_stop_early and len(body) in WORTH_IT_BYTES
        is_early = is_early and len(self._unfinished) < _MOST_UNFINISHED
        try:
            inspection, changed = await self._run(key.name, recalled.text, job, is_early)
        except NeedsWhole:
            recalled = self._checked.begin_again(recalled, body)
            inspection, changed = await self._run(key.name, recalled.text, job, is_early)
        if inspection.finish:
            finish = partial(self._finish, inspection.finish, recalled, body, job)
            self._unfinished.add(finish)
            inspection = replace(inspection, finish=finish)
        elif inspection.stretches:
            self._checked.learn(recalled, body, inspection.stretches)
        return inspection, recalled.text.restored(changed, body) if changed else body

    async def is_valid(self, arrival: Arrival, key: ServiceKey, body: bytes) -> bool:
        """Whether a fallback model would take this request as it is, whatever the key's `check`."""
        observing = Vetting("observe", key.vetting.policy, False)
        try:
            found, _ = await self.inspect(arrival, body, replace(key, vetting=observing))
        except Refused:
            return False
        return not any(f.severity == "error" or f.code == "prompt-too-long" for f in found.findings)

    def _finish(
        self, finish: Callable[[], Inspection], recalled: Recalled, body: bytes, job: _Job
    ) -> Inspection:
        try:
            inspection = run_briefly(_INLINE_CPU_S, finish)
        except NeedsWhole:
            recalled = self._checked.begin_again(recalled, body)
            if len(body) > _INLINE_BYTES:
                raise OutOfTime from None
            inspection, _ = run_briefly(_INLINE_CPU_S, inspect_body, recalled.text, *job)
        self._checked.learn(recalled, body, inspection.stretches)
        return inspection

    async def _run(self, key: str, text: Abridgement, job: _Job, may_stop_early: bool) -> _Result:
        if len(text.content) <= _INLINE_BYTES:
            if key in self._slow:  # many more may follow, so let others run between them
                async with self._turns[key]:
                    await asyncio.sleep(_INLINE_CPU_S / 10)
            try:
                return run_briefly(_INLINE_CPU_S, inspect_body, text, *job, may_stop_early)
            except OutOfTime:
                pass
        self._slow[key] += 1
        try:
            return await self._run_elsewhere(key, text, job)
        finally:
            self._slow -= Counter([key])

    async def _run_elsewhere(self, key: str, text: Abridgement, job: _Job) -> _Result:
        slots = self._slots[key]

        def free_the_slot(done: "asyncio.Future[_Result]") -> None:
            slots.release()
            if not done.cancelled():
                done.exception()  # which marks it as seen, in case its caller has left

        await slots.acquire()
        running = asyncio.wrap_future(self._helpers.submit(inspect_body, text, *job))
        running.add_done_callback(free_the_slot)  # a caller's leaving does not stop the job
        try:
            return await asyncio.shield(running)
        except HelperDied:
            raise busy("memory for large requests") from None
        except OutOfTime:
            message = f"The request took over {MOST_CPU_S} s to check. Try `thinwire check` on it."
            raise Refused(400, "size", message) from None
