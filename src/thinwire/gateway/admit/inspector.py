"""Runs `inspect_body` on what is new in a body: here if that is quick, else in another process."""

import asyncio
import secrets
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Final
from weakref import WeakSet

from msgspec.structs import replace

from thinwire.contract.abridging.cutting import Abridgement, NeedsWhole
from thinwire.contract.abridging.memory import CheckedPrefixes, Recalled
from thinwire.contract.bounds import ABRIDGED_BYTES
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
_MOST_UNFINISHED: Final = 2
"""Each keeps a parsed request in memory. A worker with more is too busy to gain by waiting."""
_FIRST_REQUEST: Final = b"""{"model": "m", "max_tokens": 1,
    "system": [{"type": "text", "text": "t"}],
    "tools": [{"name": "t", "input_schema": {"type": "object", "properties": {}}}], "new": 1,
    "messages": [{"role": "user", "content": [{"type": "text", "text": "t"}, {"type": "new"}]}]}"""

Particulars = tuple[Terms | None, Vetting, Chooser | None, int]
"""What `inspect_body` takes after the body."""
Finish = Callable[[], Awaitable[Inspection]]
Begun = tuple[Inspection, bytes, Finish | None]
"""What is known so far, the body to send, and what gives the rest if there is any."""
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
        self.checked = CheckedPrefixes()
        self._unfinished = WeakSet[Finish]()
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
        self, arrival: Arrival, body: bytes, key: ServiceKey, naming: Naming | None = None
    ) -> tuple[Inspection, bytes]:
        """Also gives the body to send, which is `body` itself unless it had to be changed."""
        inspection, sent, finish = await self.begin(arrival, body, key, naming)
        return await finish() if finish else inspection, sent

    async def begin(
        self, arrival: Arrival, body: bytes, key: ServiceKey, naming: Naming | None
    ) -> Begun:
        """Like `inspect`, but it may leave for later what can't refuse the request."""
        chooser = _chooser(arrival, key, naming) if naming else None
        if arrival.route and arrival.route.name == "model":
            model = chooser.models_for(arrival.path_id)[0] if chooser else arrival.path_id
            choice = ModelChoice(arrival.path_id, (model,))
            return Inspection(model=model, choice=choice), body, None
        if not ((route := arrival.route) and (route.endpoint or route.is_chat)):
            return NOT_INSPECTED, body, None
        terms = terms_of_arrival(arrival, route.endpoint) if route.endpoint else None
        return await self.begin_job(key.name, body, (terms, key.vetting, chooser, self._seed))

    async def begin_job(self, key: str, body: bytes, job: Particulars) -> Begun:
        recalled = self.checked.recall(key, body, job[0], job[1])
        is_early = len(body) in ABRIDGED_BYTES and len(self._unfinished) < _MOST_UNFINISHED
        try:
            inspection, changed = await self._run(key, recalled.text, job, is_early)
        except NeedsWhole:
            recalled = self.checked.begin_again(recalled, body)
            inspection, changed = await self._run(key, recalled.text, job, is_early)
        sent = recalled.text.restored(changed, body) if changed else body
        if not inspection.finish:
            self.checked.learn(recalled, body, inspection.stretches)
            return inspection, sent, None
        finish = partial(self._finish, inspection.finish, key, recalled, body, job)
        self._unfinished.add(finish)
        return replace(inspection, finish=None), sent, finish

    async def is_valid(self, arrival: Arrival, key: ServiceKey, body: bytes) -> bool:
        """Whether a fallback model would take this request as it is, whatever the key's `check`."""
        observing = Vetting("observe", key.vetting.policy, False)
        try:
            found, _ = await self.inspect(arrival, body, replace(key, vetting=observing))
        except Refused:
            return False
        return not any(f.severity == "error" or f.code == "prompt-too-long" for f in found.findings)

    async def _finish(
        self,
        rest: Callable[[], Inspection],
        key: str,
        recalled: Recalled,
        body: bytes,
        job: Particulars,
    ) -> Inspection:
        try:
            inspection = run_briefly(_INLINE_CPU_S, rest)
        except (NeedsWhole, OutOfTime) as why:
            recalled = self.checked.begin_again(recalled, body)
            run = self._run if isinstance(why, NeedsWhole) else self._run_elsewhere
            inspection, _ = await run(key, recalled.text, job)
        self.checked.learn(recalled, body, inspection.stretches)
        return inspection

    async def _run(
        self, key: str, text: Abridgement, job: Particulars, may_stop_early: bool = False
    ) -> _Result:
        if len(text.content) <= _INLINE_BYTES:
            if key in self._slow:  # many more may follow, so let others run between them
                async with self._turns[key]:
                    await asyncio.sleep(_INLINE_CPU_S / 10)
            with suppress(OutOfTime):
                return run_briefly(_INLINE_CPU_S, inspect_body, text, *job, may_stop_early)
        return await self._run_elsewhere(key, text, job)

    async def _run_elsewhere(self, key: str, text: Abridgement, job: Particulars) -> _Result:
        self._slow[key] += 1
        try:
            return await self._ask_a_helper(key, text, job)
        finally:
            self._slow -= Counter([key])

    async def _ask_a_helper(self, key: str, text: Abridgement, job: Particulars) -> _Result:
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
