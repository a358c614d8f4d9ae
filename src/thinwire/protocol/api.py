"""Constants of the API itself."""

import re
from typing import Any, Final

JSONObject = dict[str, Any]

LATEST_VERSION: Final = "2026-10-21"
OLDEST_VERSION: Final = "2023-06-01"
VERSIONS: Final = (OLDEST_VERSION, LATEST_VERSION)

MAX_MESSAGES_BODY_BYTES: Final = 128 * 1024 * 1024
MAX_BATCH_BODY_BYTES: Final = 256 * 1024 * 1024
MAX_FILE_BODY_BYTES: Final = 500 * 1024 * 1024

CUSTOM_ID: Final = re.compile(r"[a-zA-Z0-9_-]{1,64}")
"""What may name a request in a batch."""


def split_betas(header: str) -> tuple[str, ...]:
    """The names in an `anthropic-beta` header."""
    return tuple(name for part in header.split(",") if (name := part.strip()))


def objects_of(array: Any) -> list[JSONObject]:
    """The objects in an array that has not been checked, and may not be one."""
    return [each for each in array if isinstance(each, dict)] if isinstance(array, list) else []
