"""Which requests are for the stand-in, and the variables that lead new clients to it."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Final
from urllib.parse import urlsplit

from thinwire.common.addresses import environment_urls
from thinwire.http.destination import is_loopback
from thinwire.testing import switchboard
from thinwire.testing.stand_in import KEY, StandIn

VARIABLES: Final = (
    *("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "NO_PROXY", "no_proxy"),
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
)
"""Those that a block changes."""
_API_HOST: Final = re.compile(
    r"""(?x) api\.anthropic\.com | claude\.googleapis\.com
    | (bedrock-runtime|bedrock-mantle|aws-external-anthropic)[.-].*(amazonaws\.com|api\.aws)
    | (.*-)?aiplatform\..*googleapis\.com | .*\.services\.ai\.azure\.com"""
)

Address = tuple[str, int]


def address_of(url: str) -> Address:
    parts = urlsplit(url.strip())
    return parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)


class Diversion:
    def __init__(self, stand_in: StandIn, url: str, real_urls: Iterable[str]) -> None:
        self.stand_in, self.url, self.address = stand_in, url, address_of(url)
        self._named: set[Address] = set()
        for each in (*real_urls, *environment_urls()):
            with suppress(ValueError):  # no client can have been made with it
                self._named.add(address_of(each))
        self._named -= set(map(address_of, switchboard.urls()))

    def is_api(self, address: Address) -> bool:
        """Whether it is known to be the API's, whoever calls it."""
        return address in self._named or bool(_API_HOST.fullmatch(address[0]))

    def takes(self, base_url: str) -> bool:
        """Whether a client of the API that has this URL is the stand-in's, and not a test's own."""
        if (url := base_url.rstrip("/")) in switchboard.urls():
            return url not in switchboard.urls_within(self.url)
        address = address_of(url)
        is_local = is_loopback(address[0]) or address[0] in ("0.0.0.0", "::")
        return not is_local or address in self._named

    @contextmanager
    def environment(self) -> Iterator[None]:
        before = {name: os.environ.get(name) for name in VARIABLES}
        changes: dict[str, str | None] = {"ANTHROPIC_BASE_URL": self.url}
        if not self.stand_in.is_live:
            changes |= {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_AUTH_TOKEN": None}
            changes["ANTHROPIC_API_URL"] = None  # LangChain would read it first
        exempt = before["no_proxy"] or before["NO_PROXY"] or ""
        if exempt != "*" and any(name.lower().endswith("_proxy") for name in os.environ):
            hosts = f"{exempt},{self.address[0]}".lstrip(",")
            changes |= {"NO_PROXY": hosts, "no_proxy": hosts}
        _set(changes)
        try:
            yield
        finally:
            _set(before)


def _set(variables: dict[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
