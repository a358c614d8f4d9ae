"""Our two cookies. No script can read them, and no other site's post carries them."""

from typing import Final

from starlette.requests import Request
from starlette.responses import Response

BROWSER: Final = "thinwire-browser"
CONSOLE: Final = "thinwire-console"
"""An access token. Only the console's pages take it from here."""


def cookie_of(request: Request, name: str, public_url: str) -> str:
    return request.cookies.get(_full(name, public_url), "")


def set_cookie(response: Response, name: str, public_url: str, value: str, life_s: int) -> None:
    is_secure = public_url.startswith("https:")
    response.set_cookie(_full(name, public_url), value, life_s, secure=is_secure, httponly=True)


def _full(name: str, public_url: str) -> str:
    """With that prefix, a browser lets no neighbouring host set it."""
    return "__Host-" * public_url.startswith("https:") + name
