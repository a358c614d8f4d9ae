"""A client's options, and the environment variables that stand behind them."""

import os
import re
from collections.abc import Mapping
from typing import Final, TypedDict

from thinwire.client.call.body import CheckMode, Vetting
from thinwire.client.call.observer import StartObserver
from thinwire.common.errors import AnthropicError
from thinwire.common.version import __version__
from thinwire.contract import Policy
from thinwire.http.deadlines import Timeout, as_timeout
from thinwire.protocol.api import BASE_URL, LATEST_VERSION

HeaderChanges = Mapping[str, str | None]
"""Headers to set. `None` removes one."""

_HEADER_NAME: Final = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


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
        self.base_url = options.get("base_url") or os.environ.get("ANTHROPIC_BASE_URL") or BASE_URL
        # A copy keeps this address and this key, whatever the environment says by then.
        self._options = options | {"base_url": self.base_url, "api_key": credential(options)}
        self.timeout = as_timeout(options.get("timeout", Timeout()))
        self.max_retries = options.get("max_retries", 2)
        self.query = dict(options.get("default_query") or {})
        self.vetting = Vetting(
            options.get("check", "reject"),
            options.get("policy"),
            options.get("unsafe_repairs", False),
        )
        self.observer = options.get("observer")
        self.headers = _default_headers(options)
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


def _default_headers(options: ClientOptions) -> dict[str, str]:
    key = credential(options).strip()
    ours = {
        "user-agent": f"thinwire/{__version__}",
        "accept": "application/json",
        # A proxy that compresses a stream usually buffers it too.
        "accept-encoding": "identity",
        "anthropic-version": options.get("version", LATEST_VERSION),
        "authorization": f"Bearer {key}" if key else None,
    }
    lines = os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines()
    pairs = (line.split(":", 1) for line in lines if ":" in line)
    custom = {name.strip(): value.strip() for name, value in pairs}
    return with_headers({}, {**ours, **custom, **(options.get("default_headers") or {})})


def credential(options: ClientOptions) -> str:
    key, token = options.get("api_key"), options.get("auth_token")
    if key is None and token is None:
        key, token = os.environ.get("ANTHROPIC_API_KEY"), os.environ.get("ANTHROPIC_AUTH_TOKEN")
    return key or token or ""


def with_headers(headers: dict[str, str], changes: HeaderChanges) -> dict[str, str]:
    """A changed copy. Values are vetted here, since the HTTP libraries' errors would quote them."""
    headers = dict(headers)
    for name, value in changes.items():
        if not _HEADER_NAME.fullmatch(name):
            raise AnthropicError("A header's name is empty, or has a space or an odd character.")
        if value is None:
            headers.pop(name.lower(), None)
        elif isinstance(value, str) and value.isascii() and value.isprintable():
            headers[name.lower()] = value.strip()
        else:
            what = "The API key" if name == "authorization" else f"The header {name}"
            raise AnthropicError(f"{what} must be one line of ASCII text.")
    return headers
