"""A client's options."""

import os
from collections.abc import Mapping
from typing import Any, Final, TypedDict

from thinwire.client.call.manner import Manner
from thinwire.client.call.observer import StartObserver
from thinwire.client.call.options import GivenHeaders, header_changes
from thinwire.contract import Policy
from thinwire.contract.vetting import CheckMode, Vetting
from thinwire.http.deadlines import AnyTimeout
from thinwire.models.hosting import FIRST_PARTY
from thinwire.platforms import environment
from thinwire.platforms.base import Platform
from thinwire.protocol.api import LATEST_VERSION
from thinwire.protocol.sentinels import Omit


class CommonOptions(TypedDict, total=False):
    """What the client of every platform takes."""

    base_url: str | None
    version: str
    timeout: AnyTimeout | Omit
    max_retries: int
    default_headers: GivenHeaders | None
    default_query: Mapping[str, object] | None
    proxy: str | None
    ca_file: str | os.PathLike[str] | None
    check: CheckMode
    policy: Policy | None
    unsafe_repairs: bool
    observer: StartObserver | None


DEFAULT_MAX_RETRIES: Final = 2
CALL_SETTINGS: Final = CommonOptions.__optional_keys__ - {"base_url", "proxy", "ca_file"}
"""The options that have no part in reaching a platform."""


class Settings:
    """Options with their defaults filled in."""

    def __init__(self, options: Mapping[str, Any], platform: Platform, manner: Manner) -> None:
        self.options, self.platform, self.manner = options, platform, manner
        self.timeout = manner.timeout(options.get("timeout", manner.default_timeout))
        self.max_retries: int = options.get("max_retries", DEFAULT_MAX_RETRIES)
        self.query = dict(options.get("default_query") or {})
        self.vetting = Vetting(
            options.get("check", "reject"),
            options.get("policy"),
            options.get("unsafe_repairs", False),
        )
        self.observer: StartObserver | None = options.get("observer")
        headers = header_changes(options.get("default_headers"))
        version = options.get("version", LATEST_VERSION)
        self.headers = environment.default_headers(platform, version, headers)
        if not isinstance(self.max_retries, int) or self.max_retries < 0:
            raise ValueError(f"max_retries is a whole number from 0, not {self.max_retries!r}.")

    def changed(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """The options of a copy. Default headers and queries add up, as in the official SDK."""
        ours = self.options
        options = {**ours, **changes}
        if self.platform.account.platform != FIRST_PARTY and changes.get("base_url") is None:
            options["base_url"] = ours["base_url"]
        if "api_key" in ours and changes.get("api_key") is None:
            options["api_key"] = changes.get("auth_token") or ours["api_key"]
        for name in ("default_query", "default_headers"):
            options[name] = {**(ours.get(name) or {}), **(changes.get(name) or {})}
        return options
