"""Hands out the steps of a script, and notes where a strict one was not followed."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import Final

from thinwire.common.wording import counted
from thinwire.protocol.api import JSONObject
from thinwire.simulator.endpoints import Rejection
from thinwire.simulator.script import Reply, Step, as_reply

_MOST_QUOTED: Final = 120


class Prompter:
    def __init__(
        self, respond: Callable[[JSONObject], Step | None] | None, *, is_strict: bool
    ) -> None:
        self._respond, self._is_strict = respond, is_strict
        self.waiting: deque[Step] = deque()
        self._used = 0
        self._overruns: list[str] = []

    def queue(self, steps: Iterable[Step]) -> None:
        self.waiting.extend([step for step in steps if as_reply(step)])  # a bad one raises now

    def upcoming(self) -> Reply:
        return as_reply(self.waiting[0]) if self.waiting else Reply()

    def take(self, request: JSONObject) -> Reply:
        step = self.waiting.popleft() if self.waiting else None
        if step is not None:
            self._used += 1
        elif self._respond:
            try:
                step = self._respond(request)
            except Exception as error:
                self._overruns.append(f"`respond` raised {_quoted(error)}.")
                raise
        if step is None and self._is_strict:
            last = request["messages"][-1].get("content") if request["messages"] else None
            self._overruns.append(
                f"The strict script ran out after {counted(self._used, 'step')}. Add one for the "
                f"request to {request['model']} that ends with {_quoted(last)}."
            )
            raise Rejection(400, self._overruns[-1])
        return Reply() if step is None else as_reply(step)

    def faults(self) -> list[str]:
        unused = [
            f"Step {number} of the strict script was never used: {_quoted(step)}."
            for number, step in enumerate(self.waiting.copy(), self._used + 1)
        ]
        return self._overruns + unused if self._is_strict else []


def _quoted(value: object) -> str:
    text = repr(value)
    return text if len(text) <= _MOST_QUOTED else f"{text[:_MOST_QUOTED]}..."
