"""The last record of a request."""

import msgspec

from thinwire.gateway.admit.inspection import Inspection
from thinwire.gateway.billing.settle import Charge
from thinwire.gateway.identity.identify import Caller
from thinwire.gateway.server.arrival import Arrival
from thinwire.gateway.server.refusal import Reason
from thinwire.gateway.server.responder import Sent
from thinwire.gateway.upstream.attempts import Attempts
from thinwire.telemetry.metrics import Ending


class Outcome(msgspec.Struct, frozen=True):
    """What each phase found. A phase that the request never reached leaves an empty value."""

    arrival: Arrival
    caller: Caller | None
    inspection: Inspection
    attempts: Attempts
    charge: Charge
    response: Sent
    ending: Ending
    refusal: Reason | None
    upstream_refusal: bytes | None = None
    """The body of the upstream's 400, or the data of its `error` event."""

    @property
    def key_name(self) -> str | None:
        return self.caller.key.name if self.caller and self.caller.key else None

    @property
    def model(self) -> str:
        """The real one that the request went to, or would have gone to."""
        return self.attempts.meter.leg.model or self.inspection.model
