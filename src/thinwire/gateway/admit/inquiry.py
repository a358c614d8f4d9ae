"""One request's inspection, whose last part may run while the upstream works.

In `observe` no finding refuses a request, so only its model, its size and its files are waited for.
The findings are needed when the response begins, since they go in its headers.
"""

import asyncio

from msgspec.structs import replace

from thinwire.gateway.admit.inspection import NOT_INSPECTED, Inspection
from thinwire.gateway.admit.inspector import Begun, Finish
from thinwire.gateway.log import log
from thinwire.http.headers import RawHeaders


class Inquiry:
    found: Inspection = NOT_INSPECTED
    """So far. It never holds on to the parsed request, so it can be kept for a whole stream."""
    _finish: Finish | None = None
    _finishing: "asyncio.Task[None] | None" = None

    def take(self, begun: Begun) -> bytes:
        """Gives the body to send."""
        found, body, self._finish = begun
        self.found = replace(found, is_unchecked=True) if self._finish else found
        return body

    def go_on(self) -> None:
        """Call it just before sending."""
        if self._finish:
            self._finishing, self._finish = asyncio.create_task(self._run(self._finish)), None

    def is_running(self) -> bool:
        return bool(self._finishing and not self._finishing.done())

    async def headers(self) -> RawHeaders:
        """Waits for the findings."""
        self.go_on()
        if self._finishing and self.is_running():
            await asyncio.shield(self._finishing)
        return self.found.headers()

    async def _run(self, finish: Finish) -> None:
        await asyncio.sleep(0)  # the turn of the loop on which the request is written
        try:
            self.found = await finish()
        except Exception as error:  # the reply is being paid for, so the caller is to have it
            log.error(  # without its text, which could quote the request
                "A request was sent, and then could not be checked.",
                exc_info=(type(error), Exception(type(error)), error.__traceback__),
            )
