"""Request headers that are safe to send, and response headers that are easy to read."""

import re
from collections.abc import Mapping
from typing import Any, Final

from thinwire.common.errors import AnthropicError
from thinwire.protocol.headers import ResponseInfo

HeaderChanges = Mapping[str, str | None]
"""Headers to set. `None` removes one."""
RawHeaders = list[tuple[bytes, bytes]]
"""Headers as they are on the wire: in order, and with any repeats."""

_HEADER_NAME: Final = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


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


class Headers(dict[str, str]):
    """Response headers, found by a name in any case."""

    __slots__ = ()

    def __missing__(self, name: str) -> str:
        if name == name.lower():
            raise KeyError(name)
        return self[name.lower()]

    def __contains__(self, name: object) -> bool:
        return super().__contains__(str(name).lower())

    def get(self, name: str, default: Any = None) -> Any:
        return super().get(name.lower(), default)


def with_plain_headers(info: ResponseInfo) -> ResponseInfo:
    """A copy that is fit to show a user: it has a dict, whichever library made the response."""
    lowered = {name.lower(): value for name, value in info.headers.items()}
    return ResponseInfo(info.status_code, Headers(lowered))
