"""One request's inspection, whose last part may run while the upstream works.

In `observe` no finding refuses a request, so only its model, its size and its files are waited for.
The findings are needed when the response begins, since they go in its headers.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from thinwire.gateway.admit.inspection import NOT_INSPECTED, Inspection
from thinwire.gateway.admit.inspector import Inspector
from thinwire.gateway.config.naming import Naming
from thinwire.gateway.config.service_key import ServiceKey
from thinwire.gateway.offload import OutOfTime
from thinwire.gateway.server.arrival import Arrival
from thinwire.gateway.server.refusal import Refused


class Inquiry:
    found: Inspection = NOT_INSPECTED
    """So far. It never holds on to the parsed request, so it can be kept for a whole stream."""
    _finish: Callable[[], Inspection] | None = None
    _again: Callable[[], Awaitable[tuple[Inspection, bytes]]] | None = None
    """Set until the findings are known."""

    async def begin(
        self,
        inspector: Inspector,
        arrival: Arrival,
        body: bytes,
        key: ServiceKey,
        naming: Naming | None,
    ) -> bytes:
        """Finds out all that could refuse the request, and gives the body to send."""
        self.found, sent = await inspector.inspect(arrival, body, key, naming, may_stop_early=True)
        if finish := self.found.finish:
            self.found, self._finish = replace(self.found, finish=None), finish
            self._again = partial(inspector.inspect, arrival, body, key, naming)
        return sent

    def go_on_once_sent(self) -> None:
        """Call it just before sending. A body is written on the loop's next turn."""
        if self._finish:
            loop = asyncio.get_running_loop()
            loop.call_soon(loop.call_soon, self.finish_here)

    async def finished(self) -> Inspection:
        self.finish_here()
        if again := self._again:
            self._again = None
            with suppress(Refused):  # it was too much to check, and it is too late to say so
                self.found, _ = await again()
        return self.found

    def finish_here(self) -> Inspection:
        """If that is quick. A request that has failed waits for no more than this."""
        if finish := self._finish:
            self._finish = None
            # A bug shows again in `finished`. The event loop would log its text, which may quote.
            with suppress(OutOfTime, Exception):
                self.found, self._again = finish(), None
        return self.found
