"""Hides a secret that a server may have quoted."""

from typing import AnyStr, Final

STARS: Final = "********"
_SHORTEST_SECRET: Final = 8
"""A shorter one is a placeholder, and would match ordinary text."""


def masked(text: AnyStr, secret: AnyStr) -> AnyStr:
    stars = STARS if isinstance(text, str) else STARS.encode()
    return text.replace(secret, stars) if len(secret) >= _SHORTEST_SECRET else text
