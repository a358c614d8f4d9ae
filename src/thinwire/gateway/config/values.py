"""Kinds of value that several tables of `thinwire.toml` have."""

import ipaddress
from urllib.parse import urlsplit

import msgspec

from thinwire.http.destination import is_loopback

Network = ipaddress.IPv4Network | ipaddress.IPv6Network


class BadSetting(ValueError):
    """A value of the right type that still makes no sense."""

    def __init__(self, setting: str | tuple[str, ...], problem: str) -> None:
        """A tuple is the path to a setting that lies deeper."""
        super().__init__(problem)
        self.steps = (setting,) if isinstance(setting, str) else setting


def networks(setting: str, ranges: tuple[str, ...]) -> tuple[Network, ...]:
    try:
        return tuple(ipaddress.ip_network(text.strip(), strict=False) for text in ranges)
    except ValueError as error:
        raise BadSetting(setting, f"{error}; write a range such as 10.0.0.0/8") from None


def address(setting: str, text: str) -> tuple[str, int]:
    host, _, port = text.strip().rpartition(":")
    if not (host and port.isdecimal() and int(port) <= 65_535):
        raise BadSetting(setting, 'expected a host and a port, such as "127.0.0.1:8484"')
    return host.strip("[]"), int(port)


def is_glob(model: str) -> bool:
    return not set(model).isdisjoint("*?[")


class Table(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


def is_http_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        host = (url.hostname or "").encode("idna")  # which refuses an empty or overlong label
        return url.scheme in ("http", "https") and bool(host) and url.port != 0
    except ValueError:
        return False


def check_safe_url(setting: str, text: str) -> None:
    """For a place that tokens go to, or that keys come from."""
    if not is_http_url(text) or "@" in urlsplit(text).netloc or set(text) & set("?# "):
        raise BadSetting(setting, "expected a URL such as https://example.com, with no query")
    if not is_safe_url(text):
        raise BadSetting(setting, "it needs https; http is for loopback only")


def is_safe_url(text: str) -> bool:
    url = urlsplit(text) if is_http_url(text) else None
    return url is not None and (url.scheme == "https" or is_loopback(url.hostname or ""))


def check_variable(setting: str, name: str | None, secret: str) -> None:
    if name is not None and not name.isidentifier():
        raise BadSetting(setting, f"expected the name of a variable, not the {secret} itself")
