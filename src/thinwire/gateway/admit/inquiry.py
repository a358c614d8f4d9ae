"""One request's inspection, whose last part may run while the upstream works.

In `observe` no finding refuses a request, so only its model, its size and its files are waited for.
The findings are needed when the response begins, since they go in its headers.
"""

import asyncio

from msgspec.structs import replace

from thinwire.gateway.admit.inspection import NOT_INSPECTED, Inspection
from thinwire.gateway.admit.inspector import Begun, Finish
from thinwire.gateway.log import log


class Inquiry:
    found: Inspection = NOT_INSPECTED
    """So far. It never holds on to the parsed request, so it can be kept for a whole stream."""
    _finish: Finish | None = None
    _finishing: "asyncio.Task[None] | None" = None

    def take(self, begun: Begun) -> bytes:
        """Gives the body to send."""
        self.found, body, self._finish = begun
        return body

    def go_on(self) -> None:
        """Call it just before sending."""
        if self._finish:
            self._finishing, self._finish = asyncio.create_task(self._run(self._finish)), None

    async def finished(self) -> Inspection:
        self.go_on()
        if self._finishing and not self._finishing.done():
            await asyncio.shield(self._finishing)
        return self.found

    async def _run(self, finish: Finish) -> None:
        await asyncio.sleep(0)  # the turn of the loop on which the request is written
        try:
            self.found = await finish()
        except Exception as error:  # the reply is being paid for, so the caller is to have it
            self.found = replace(self.found, is_unchecked=True)
            log.error(  # without its text, which could quote the request
                "A request was sent, and then could not be checked.",
                exc_info=(type(error), Exception(type(error)), error.__traceback__),
            )
