"""Who holds a token, be it an issuer's or our own, and what they may do. Each is verified once."""

import time
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from typing import Final, NamedTuple

import msgspec

from thinwire.gateway.config.callers import Issuer
from thinwire.gateway.config.schema import Config
from thinwire.gateway.config.watcher import ConfigWatcher
from thinwire.gateway.identity.grants import (
    Granted,
    Subject,
    granted,
    next_expiry_s,
    subject_of,
    token_has_expired,
)
from thinwire.gateway.identity.holders import note_on
from thinwire.gateway.identity.own_tokens import find_access, is_own_token
from thinwire.gateway.identity.providers import Providers
from thinwire.gateway.identity.revocations import Revocations
from thinwire.gateway.server.refusal import Refused
from thinwire.ledger import Ledger, LedgerUnavailable
from thinwire.protocol.api import JSONObject

_MOST_REMEMBERED: Final = 20_000


class _Verified(NamedTuple):
    """It holds for as long as that config, its grants and those signing keys do."""

    subject: Subject
    holder: Granted
    settings: Config
    key_changes: int
    grants_last_s: float


class Tokens:
    def __init__(self, watcher: ConfigWatcher, ledger: Ledger, is_down: Callable[[], bool]) -> None:
        self._watcher, self._ledger, self._is_down = watcher, ledger, is_down
        self.providers, self.revocations = Providers(watcher.path.parent), Revocations(ledger)
        self._verified: OrderedDict[tuple[bytes, str], _Verified] = OrderedDict()
        """By the token's hash, and the team that was chosen."""

    def remembered(self, digest: bytes, team: str) -> Granted | None:
        """Raises `Refused` if it has expired or been revoked since."""
        if not (known := self._verified.get((digest, team))):
            return None
        settings, key_changes = self._watcher.current.settings, self.providers.key_changes
        if known.settings is not settings or known.key_changes != key_changes:
            return None
        if known.grants_last_s <= (now_s := time.time()):
            return None
        if known.subject.expires_s <= now_s:
            raise token_has_expired(known.holder.key.name)
        self.revocations.check(known.holder.key.name, known.subject)
        self._verified.move_to_end((digest, team))
        return known.holder

    async def find(self, token: str, digest: bytes, team: str) -> Granted:
        """Raises `Refused` or `LedgerUnavailable`."""
        settings, key_changes = self._watcher.current.settings, self.providers.key_changes
        if is_own_token(token):
            kept = subject = await self._subject_of_session(
                token, self._verified.get((digest, team))
            )
        else:
            subject = await self.subject_of(token)
            kept = msgspec.structs.replace(subject, claims={})  # the token brings them again
        last_s = next_expiry_s(settings)
        holder = await self.holder_of(subject, team)
        self._verified[digest, team] = _Verified(kept, holder, settings, key_changes, last_s)
        if len(self._verified) > _MOST_REMEMBERED:
            self._verified.popitem(last=False)
        return holder

    async def subject_of(self, token: str) -> Subject:
        """For an issuer's token. Raises `Refused`."""
        return subject_of(*await self.signed_claims(token, self._watcher.current.settings.issuers))

    async def signed_claims(
        self, token: str, issuers: tuple[Issuer, ...], audience: str | None = None
    ) -> tuple[Issuer, JSONObject]:
        from thinwire.gateway.identity.signed_tokens import verify_token

        return await verify_token(token, issuers, self.providers, audience)

    async def holder_of(self, subject: Subject, team: str = "") -> Granted:
        """Raises `Refused`, or `LedgerUnavailable` if we have never heard what is revoked."""
        if not self.revocations.is_loaded:
            self._require_ledger()
            await self.revocations.refresh()
        holder = granted(subject, self._watcher.current.settings, team)
        self.revocations.check(holder.key.name, subject)
        with suppress(LedgerUnavailable):
            self._require_ledger()
            await self._ledger.remember([note_on(holder)])
        return holder

    async def _subject_of_session(self, token: str, known: _Verified | None) -> Subject:
        """One that we know needs no ledger, so a new config during an outage locks nobody out."""
        if known is None:
            self._require_ledger()
        subject = known.subject if known else await find_access(self._ledger, token)
        if subject is None or subject.expires_s <= time.time():
            message = "This session has expired. Sign in again, or exchange a new token."
            raise Refused(401, "expired", message, cause="no current session has this token")
        return subject

    def _require_ledger(self) -> None:
        if self._is_down():
            raise LedgerUnavailable
