"""One request to a sign-in route, and what its handler may use."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from starlette.requests import Request

from thinwire.gateway.config.active import ActiveConfig
from thinwire.gateway.config.callers import Issuer
from thinwire.gateway.config.service_key import ServiceKey
from thinwire.gateway.identity.grants import Subject
from thinwire.gateway.identity.identify import require_usable
from thinwire.gateway.identity.tokens import Tokens
from thinwire.gateway.observe.outcome import Happening
from thinwire.gateway.observe.recorder import Recorder
from thinwire.gateway.server.refusal import Refused
from thinwire.gateway.server.throttle import Throttle
from thinwire.ledger import Ledger


@dataclass(frozen=True, slots=True, repr=False)
class Desk:
    """What the visits to one worker share."""

    tokens: Tokens
    ledger: Ledger
    recorder: Recorder
    requests: Throttle = field(default_factory=lambda: Throttle(300, per_s=30))
    attempts: Throttle = field(default_factory=lambda: Throttle(60, per_s=1))
    """For what writes to the ledger or to the audit log, with nothing proved."""
    guesses: Throttle = field(default_factory=lambda: Throttle(10, per_s=0.1))
    complaints: Throttle = field(default_factory=lambda: Throttle(1, per_s=0.1))
    """For each fault of the provider, so that the log has it but is not filled with it."""


@dataclass(frozen=True, slots=True, repr=False)
class SignInVisit:
    desk: Desk
    request: Request
    id: str
    address: str
    fields: Mapping[str, str]
    """Those of the query, the form or the JSON. One that is missing reads as empty."""
    config: ActiveConfig

    @property
    def public_url(self) -> str:
        return self.config.settings.public()

    @property
    def issuer(self) -> Issuer:
        return self.require_sign_in()

    def require_sign_in(self) -> Issuer:
        """Gives the issuer at which people sign in. Raises `Refused` if there is none."""
        if not (issuer := self.config.settings.sign_in_issuer):
            message = "People can't sign in at this gateway: no issuer has a `client_id`."
            raise Refused(404, "route", message)
        return issuer

    async def key_of(self, subject: Subject) -> ServiceKey:
        """Raises `Refused` unless they may use the gateway now."""
        key = (await self.desk.tokens.holder_of(subject)).key
        require_usable(key, self.address)
        return key

    def audit(self, event: str, key: ServiceKey | None, refusal: Refused | None = None) -> None:
        happening = Happening(
            event=event,
            endpoint="sign-in",
            key=key.name if key else refusal.who if refusal else None,
            team=key.settings.team if key else None,
            address=self.address,
            request_id=self.id,
            refusal=refusal,
        )
        self.desk.recorder.note(happening, self.config)
