"""The last record of a request, and that of anything else that is audited."""

from typing import Literal

import msgspec

from thinwire.gateway.admit.inspection import Inspection
from thinwire.gateway.billing.settle import Charge
from thinwire.gateway.identity.identify import Caller
from thinwire.gateway.server.arrival import Arrival
from thinwire.gateway.server.refusal import Refused
from thinwire.gateway.server.responder import Sent
from thinwire.gateway.upstream.attempts import Attempts
from thinwire.models.prices import Cost
from thinwire.protocol.api import JSONObject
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
    refusal: Refused | None
    upstream_refusal: bytes | None = None
    """The body of the upstream's 400, or the data of its `error` event."""

    @property
    def key_name(self) -> str | None:
        if self.caller and self.caller.key:
            return self.caller.key.name
        return self.refusal.who if self.refusal else None

    @property
    def team(self) -> str | None:
        return self.caller.key.settings.team if self.caller and self.caller.key else None

    @property
    def model(self) -> str:
        """The real one that the request went to, or would have gone to."""
        return self.attempts.meter.leg.model or self.inspection.model


class Happening(msgspec.Struct, frozen=True, kw_only=True):
    """Something for the audit log other than a relayed request, such as a change to a key."""

    event: str
    endpoint: Literal["admin", "sign-in", "batches"]
    key: str | None = None
    """Whom it is about."""
    team: str | None = None
    by: str | None = None
    address: str = ""
    request_id: str | None = None
    model: str | None = None
    upstream: str | None = None
    cost: Cost = Cost()
    refusal: Refused | None = None
    details: JSONObject = {}
