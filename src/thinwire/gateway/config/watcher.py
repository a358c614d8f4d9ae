"""Keeps the config that is in force in step with its file."""

import asyncio
from pathlib import Path
from typing import Final

from thinwire.gateway.config.active import ActiveConfig
from thinwire.gateway.config.errors import ConfigError
from thinwire.gateway.config.file import load_config
from thinwire.gateway.log import log

_NEED_RESTART: Final = ("listen", "admin_listen", "admin_token_env", "ledger", "audit_log", "otel")


class ConfigWatcher:
    def __init__(self, path: Path, simulator_url: str | None = None) -> None:
        self.path, self._simulator_url = path, simulator_url
        self._stamp = self._read_stamp()
        self._reloading = asyncio.Lock()
        self.current = self._load()
        self.error: str | None = None
        """Why the file is not in force, if it isn't."""

    def _load(self) -> ActiveConfig:
        return ActiveConfig(load_config(self.path), self._simulator_url)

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
                if getattr(old.settings, name) != getattr(new.settings, name):
                    log.warning("`%s` has changed, which takes a restart.", name)
