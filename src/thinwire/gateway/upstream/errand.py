"""One request on its way out, and the ways that it has left to try."""

from collections.abc import Awaitable, Callable, Hashable, Mapping
from typing import NamedTuple

from thinwire.gateway.admit.permissions import Admitted
from thinwire.gateway.config.active import ActiveConfig
from thinwire.gateway.upstream.breaker import Breakers
from thinwire.gateway.upstream.routing import Way
from thinwire.models.catalogue import pinned
from thinwire.protocol.envelope import with_model


class Errand(NamedTuple):
    """What is to be sent."""

    admitted: Admitted
    body: bytes
    trace_headers: Mapping[str, str]
    config: ActiveConfig
    is_valid: Callable[[bytes], Awaitable[bool]]
    """Judges the body as it would go to a fallback model."""
    is_being_checked: Callable[[], bool]
    """Then a stream has to wait, so its opening is read for the usage in it."""

    def __repr__(self) -> str:
        return "Errand(...)"


class Itinerary:
    """The ways that one request has left."""

    def __init__(self, ways: list[Way], errand: Errand, breakers: Breakers) -> None:
        self._waiting, self._errand, self._breakers = list(ways), errand, breakers
        self._bodies = {errand.admitted.inspection.model: errand.body}
        self._tried: set[str] = set()

    def peek(self) -> Way | None:
        """With every breaker open, one real attempt is better than an error that we made up.

        That holds for each model, since one that is overloaded opens its whole upstream's breaker.
        """
        admitted, waiting, breakers = self._errand.admitted, self._waiting, self._breakers
        if len(waiting) == 1 and not self._tried:
            return waiting[0]
        for way in waiting:
            if breakers.admit(way.upstream.name, lane_of(way, admitted)):
                return way
        untried = [way for way in waiting if way.leg.model not in self._tried]
        first = [way for way in untried if way.leg.model == untried[0].leg.model]
        return min(
            first,
            key=lambda way: breakers.due_s(way.upstream.name, lane_of(way, admitted)),
            default=None,
        )

    async def take(self) -> tuple[Way, bytes] | None:
        """With its body. A fallback is checked only now, since nearly no request needs one.

        The first call always gives a way: the API's own refusal is better than none.
        """
        errand = self._errand
        while way := self.peek():
            self._waiting.remove(way)
            model = way.leg.model
            others = [other for other in self._waiting if other.leg.model != model]
            if way.name not in self._bodies:
                body = errand.body and with_model(errand.body, way.name)
                is_due = model == errand.admitted.inspection.model or not (self._tried or others)
                if not (is_due or await errand.is_valid(body)):
                    self._waiting = others
                    continue
                self._bodies[way.name] = body
            self._tried.add(model)
            return way, self._bodies[way.name]
        return None


def lane_of(way: Way, admitted: Admitted) -> Hashable:
    """Names the rate limit that the request draws on. A caller's own login has its own."""
    whose = admitted.key.name * (way.upstream.settings.auth == "caller")
    is_fast = "speed" in admitted.inspection.demand.pricing
    return admitted.route.name, pinned(way.leg.model), is_fast, whose
