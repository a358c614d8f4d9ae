"""A config made ready for serving, and kept in step with its file."""

import asyncio
import fnmatch
import logging
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from thinwire.contract import Policy
from thinwire.gateway.config.file import ConfigError, load_config
from thinwire.gateway.config.schema import Config, Key, Network, Upstream, networks
from thinwire.ledger.base import caps_of
from thinwire.ledger.records import TOTAL, Cap
from thinwire.models.catalogue import catalogue
from thinwire.models.prices import PriceList

log: Final = logging.getLogger("thinwire.gateway")

_NEED_RESTART: Final = ("listen", "admin_listen", "admin_token_env", "ledger", "audit_log", "otel")


@dataclass(frozen=True, slots=True)
class ServiceKey:
    name: str
    config: Key
    caps: tuple[Cap, ...]
    """Its own limits and the total's."""
    networks: tuple[Network, ...]
    policy: Policy
    scope: re.Pattern[str] | None

    def may_use(self, model: str) -> bool:
        return self.scope is None or self.scope.match(model) is not None


def model_scope(key: Key) -> re.Pattern[str] | None:
    if key.models is None or "*" in key.models:
        return None
    return re.compile("|".join(map(fnmatch.translate, key.models)) or "(?!)")


def secret_from(variable: str, setting: str) -> str:
    secret = os.environ.get(variable, "").strip()
    if not (secret and secret.isascii() and secret.isprintable()):
        raise ConfigError(f"Set {variable} to one line of text: `{setting}` names that variable.")
    return secret


class Settings:
    """A call keeps the settings that it began with."""

    def __init__(self, config: Config, simulator_url: str | None) -> None:
        self.config = config
        total = caps_of(TOTAL, config.total)
        self.keys_by_hash = {
            bytes.fromhex(key.sha256): ServiceKey(
                name,
                key,
                caps_of(name, key) + total,
                networks("allow_ips", key.allow_ips or ()),
                key.policy(),
                model_scope(key),
            )
            for name, key in config.keys.items()
        }
        self.proxies = networks("trusted_proxies", config.trusted_proxies)
        self.prices = PriceList(config.prices, config.fallback_price)
        named = (model for key in config.keys.values() for model in key.models or ())
        self.known_models = {*catalogue(), *config.prices, *(m for m in named if "*" not in m)}
        """The only names that become labels, so that a caller can't mint any."""
        self.upstreams: dict[Upstream, str]
        """Each with its API key."""
        if simulator_url:
            self.upstreams = {Upstream(name="simulator", base_url=simulator_url): "simulated"}
        else:
            self.upstreams = {
                each: "" if each.auth == "caller" else secret_from(each.api_key_env, "api_key_env")
                for each in config.upstreams
            }


class SettingsFile:
    def __init__(self, path: Path, simulator_url: str | None) -> None:
        self.path, self._simulator_url = path, simulator_url
        self._stamp = self._read_stamp()
        self._reloading = asyncio.Lock()
        self.current = self._load()
        self.error: str | None = None
        """Why the file is not in force, if it isn't."""

    def _load(self) -> Settings:
        return Settings(load_config(self.path), self._simulator_url)

    def _read_stamp(self) -> tuple[int, ...]:
        try:
            status = self.path.stat()
        except OSError:
            return ()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    async def refresh(self) -> None:
        """Take up any change. A broken file is reported, and the last good one stays."""
        async with self._reloading:
            if (stamp := self._read_stamp()) == self._stamp:
                return
            try:
                new = await asyncio.to_thread(self._load)
            except ConfigError as error:
                self._stamp, self.error = stamp, str(error)
                log.error("Keeping the last good config. %s", error)
                return
            old, self.current, self._stamp, self.error = self.current, new, stamp, None
            log.info("Reloaded %s.", self.path)
            for name in _NEED_RESTART:
                if getattr(old.config, name) != getattr(new.config, name):
                    log.warning("`%s` has changed, which takes a restart.", name)
