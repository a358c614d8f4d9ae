"""Which key a secret stands for: one in the file or in the ledger, or a token's holder."""

import hashlib
import time
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from typing import Final

import msgspec

from thinwire.gateway.config.callers import SECRET_PREFIX, Issuer
from thinwire.gateway.config.schema import Config
from thinwire.gateway.config.service_key import ServiceKey, service_key
from thinwire.gateway.config.watcher import ConfigWatcher
from thinwire.gateway.identity.grants import Subject, granted, subject_of, token_has_expired
from thinwire.gateway.identity.holders import note_on
from thinwire.gateway.identity.own_tokens import find_access, is_own_token
from thinwire.gateway.identity.providers import Providers
from thinwire.gateway.identity.revocations import Revocations
from thinwire.gateway.identity.stored_keys import (
    conflict_of,
    key_shelf,
    names_in_metrics,
    with_stored,
)
from thinwire.gateway.log import log
from thinwire.gateway.server.refusal import Refused, ledger_is_down
from thinwire.ledger import Ledger, LedgerUnavailable
from thinwire.protocol.api import JSONObject

_POLL_S: Final = 0.5
_MOST_REMEMBERED: Final = 20_000
_WHO: Final = "whose key or token this is"


class Credentials(msgspec.Struct, frozen=True):
    """What a secret has been found to stand for."""

    key: ServiceKey
    subject: Subject | None = None
    """Set for a token. Its claims are left out, since they can be large."""
    is_admin: bool = False


class Keyring:
    def __init__(self, watcher: ConfigWatcher, ledger: Ledger, is_down: Callable[[], bool]) -> None:
        self._watcher, self._ledger, self._is_down = watcher, ledger, is_down
        self.stored, self.revocations = key_shelf(ledger), Revocations(ledger)
        self.providers = Providers(watcher.path.parent)
        self._names_by_hash: dict[bytes, tuple[str, float]] = {}
        """For each secret of a stored key: the key's name, and when that secret stops working."""
        self._named_in_metrics: frozenset[str] = frozenset()
        self._keys: dict[str, ServiceKey] = {}
        self._whole: Config | None = None
        self._tokens: OrderedDict[tuple[bytes, str], Credentials] = OrderedDict()
        """By their hash and the team that was chosen, so that each is verified only once."""
        self._config, self._signing_keys = watcher.current, list[list[JSONObject]]()
        """What `_keys`, `_whole` and `_tokens` were worked out from."""

    async def find(self, secret: bytes, team: str = "") -> Credentials | None:
        """It may reload the config. Raises `Refused` if it can say more than `None` does."""
        digest = hashlib.sha256(secret).digest()
        if found := self._at_hand(digest, team):
            return found
        await self._watcher.refresh()  # the key may have been added a moment ago
        text = secret.decode(errors="replace")
        if found := self._at_hand(digest, team):
            return found
        try:
            if is_own_token(text):
                return await self._remember(digest, team, await self._subject_of_session(text))
            if text.count(".") == 2 and self._watcher.current.settings.issuers:
                return await self._remember(digest, team, await self.subject_of_token(text))
        except LedgerUnavailable:
            raise ledger_is_down(_WHO) from None
        if text.startswith(SECRET_PREFIX):
            with suppress(LedgerUnavailable):
                if not self._is_down():
                    await self.refresh_stored()
            if not self.stored.is_loaded:
                raise ledger_is_down(_WHO)
        return self._at_hand(digest, team)

    async def subject_of_token(self, token: str) -> Subject:
        """For an issuer's token. Raises `Refused`."""
        return subject_of(*await self.verify(token, self._watcher.current.settings.issuers))

    async def verify(
        self, token: str, issuers: tuple[Issuer, ...], audience: str | None = None
    ) -> tuple[Issuer, JSONObject]:
        from thinwire.gateway.identity.signed_tokens import verify_token

        return await verify_token(token, issuers, self.providers, audience)

    async def credentials_of(self, subject: Subject, team: str = "") -> Credentials:
        """Raises `Refused`, or `LedgerUnavailable` if we have never heard what is revoked."""
        if not self.revocations.is_loaded:
            self._require_ledger()
            await self.revocations.refresh()
        key, is_admin = granted(subject, self._watcher.current.settings, team)
        self.revocations.check(key.name, subject)
        return Credentials(key, msgspec.structs.replace(subject, claims={}), is_admin)

    async def keep_fresh(self) -> None:
        """The ledger is tried even while it is down, since it may only be refusing writes."""
        settings = self._watcher.current.settings
        self.providers.keep_fresh(settings)
        self._forget_if_outdated([self.providers.of(each).keys for each in settings.issuers])
        with suppress(LedgerUnavailable):
            await self.refresh_stored(_POLL_S)
            await self.revocations.refresh(_POLL_S)

    async def refresh_stored(self, max_age_s: float = 0) -> None:
        if not await self.stored.refresh(max_age_s):
            return
        self._keys, self._whole = {}, None
        self._named_in_metrics = names_in_metrics(self.stored.copy)
        self._names_by_hash = {
            bytes.fromhex(digest): (name, until_s)
            for name, stored in self.stored.copy.items()
            for digest, until_s in (*stored.retired.items(), (stored.key.sha256, float("inf")))
        }
        for name in self.stored.unreadable:
            log.error("The stored key %s can't be read, so it is refused. Upgrade thinwire.", name)

    def with_stored_keys(self) -> Config:
        """The config in force, as if its file had the ledger's keys too."""
        self._forget_if_outdated(self._signing_keys)
        self._whole = self._whole or with_stored(self._config.settings, self.stored.copy)
        return self._whole

    def metric_label(self, name: str) -> str:
        """However many people and workloads there are, metrics have a bounded set of `key`s."""
        settings = self._watcher.current.settings
        if not name or name in settings.keys or name in self._named_in_metrics:
            return name
        issuer = settings.issuer_of(name)
        return f"{issuer.name}:*" if issuer else "(other keys)"

    def _at_hand(self, digest: bytes, team: str) -> Credentials | None:
        if key := self._watcher.current.keys_by_hash.get(digest):
            return Credentials(key)
        self._forget_if_outdated(self._signing_keys)
        if (found := self._tokens.get((digest, team))) and found.subject:
            if found.subject.expires_s <= time.time():
                raise token_has_expired()
            self.revocations.check(found.key.name, found.subject)
            self._tokens.move_to_end((digest, team))
            return found
        if digest not in self._names_by_hash:
            return None
        name, until_s = self._names_by_hash[digest]
        if until_s <= time.time():
            message = "invalid x-api-key: this secret has been replaced by a new one"
            raise Refused(401, "expired", message, who=name)
        return Credentials(self._keys.get(name) or self._stored_key(name))

    def _stored_key(self, name: str) -> ServiceKey:
        key, settings = self.stored.copy[name].key, self._config.settings
        if conflict := conflict_of(name, key, settings):
            message = "This key no longer fits the gateway's config. Ask its administrator."
            raise Refused(403, "key", message, cause=conflict, who=name)
        return self._keys.setdefault(name, service_key(name, key, settings, "ledger"))

    def _forget_if_outdated(self, signing_keys: list[list[JSONObject]]) -> None:
        if self._config is not self._watcher.current or signing_keys != self._signing_keys:
            self._config, self._signing_keys = self._watcher.current, signing_keys
            self._keys, self._whole, self._tokens = {}, None, OrderedDict()

    def _require_ledger(self) -> None:
        if self._is_down():
            raise LedgerUnavailable

    async def _subject_of_session(self, token: str) -> Subject:
        self._require_ledger()
        subject = await find_access(self._ledger, token)
        if subject is None or subject.expires_s <= time.time():
            message = "This session has expired. Sign in again, or exchange a new token."
            raise Refused(401, "expired", message, cause="no current session has this token")
        return subject

    async def _remember(self, digest: bytes, team: str, subject: Subject) -> Credentials:
        found = await self.credentials_of(subject, team)
        self._forget_if_outdated(self._signing_keys)
        self._tokens[digest, team] = found
        if len(self._tokens) > _MOST_REMEMBERED:
            self._tokens.popitem(last=False)
        with suppress(LedgerUnavailable):
            self._require_ledger()
            await self._ledger.remember([note_on(found.key)])
        return found
