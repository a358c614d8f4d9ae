"""A client's options, and the environment variables that stand behind them."""

import os
from collections.abc import Mapping
from typing import TypedDict

from thinwire.client.call.observer import StartObserver
from thinwire.contract import Policy
from thinwire.contract.vetting import CheckMode, Vetting
from thinwire.http.deadlines import Timeout, as_timeout
from thinwire.http.headers import HeaderChanges
from thinwire.platforms import environment, open_platform
from thinwire.platforms.base import Account
from thinwire.protocol.api import LATEST_VERSION


class ClientOptions(TypedDict, total=False):
    api_key: str | None
    auth_token: str | None
    base_url: str | None
    version: str
    timeout: Timeout | float | None
    max_retries: int
    default_headers: HeaderChanges | None
    default_query: Mapping[str, object] | None
    proxy: str | None
    ca_file: str | os.PathLike[str] | None
    check: CheckMode
    policy: Policy | None
    unsafe_repairs: bool
    observer: StartObserver | None


class Settings:
    """Options with their defaults filled in."""

    def __init__(self, options: ClientOptions) -> None:
        if unknown := options.keys() - ClientOptions.__optional_keys__:
            known = ", ".join(ClientOptions.__annotations__)
            raise TypeError(f"The client has no option {min(unknown)!r}. It has: {known}.")
        account = Account(base_url=options.get("base_url") or environment.base_url())
        api_key = _api_key(options)
        self.platform = open_platform(account, api_key.strip())
        self.base_url = self.platform.base_url
        # A copy keeps this address and this key, whatever the environment says by then.
        self._options = options | {"base_url": self.base_url, "api_key": api_key}
        self.timeout = as_timeout(options.get("timeout", Timeout()))
        self.max_retries = options.get("max_retries", 2)
        self.query = dict(options.get("default_query") or {})
        self.vetting = Vetting(
            options.get("check", "reject"),
            options.get("policy"),
            options.get("unsafe_repairs", False),
        )
        self.observer = options.get("observer")
        self.headers = environment.default_headers(
            self.platform, options.get("version", LATEST_VERSION), options.get("default_headers")
        )
        if not isinstance(self.max_retries, int) or self.max_retries < 0:
            raise ValueError(f"max_retries is a whole number from 0, not {self.max_retries!r}.")

    def changed(self, changes: ClientOptions) -> ClientOptions:
        """The options of a copy. Default headers and queries add up, as in the official SDK."""
        ours = self._options
        options = ours | changes
        if changes.get("api_key") is None:
            options["api_key"] = changes.get("auth_token") or ours["api_key"]
        options["default_query"] = {**self.query, **(changes.get("default_query") or {})}
        options["default_headers"] = {
            **(ours.get("default_headers") or {}),
            **(changes.get("default_headers") or {}),
        }
        return options


def _api_key(options: ClientOptions) -> str:
    """The environment's counts only if neither option was given."""
    key, token = options.get("api_key"), options.get("auth_token")
    return environment.api_key() if key is None and token is None else key or token or ""
