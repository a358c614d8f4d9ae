"""Telling the API's media types apart by a file's first bytes."""

import re
from typing import Final

_SIGNATURES: Final = {
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8[79]a"),
    "image/webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
    "application/pdf": re.compile(rb"%PDF-"),
}


def media_type_of(head: bytes) -> str | None:
    return next((name for name, start in _SIGNATURES.items() if start.match(head)), None)
