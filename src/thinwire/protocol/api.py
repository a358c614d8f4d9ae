"""Constants of the API itself."""

from typing import Any, Final

JSONObject = dict[str, Any]

LATEST_VERSION: Final = "2026-10-21"
OLDEST_VERSION: Final = "2023-06-01"
VERSIONS: Final = (OLDEST_VERSION, LATEST_VERSION)

MAX_MESSAGES_BODY_BYTES: Final = 128 * 1024 * 1024
MAX_BATCH_BODY_BYTES: Final = 256 * 1024 * 1024
MAX_FILE_BODY_BYTES: Final = 500 * 1024 * 1024


def split_betas(header: str) -> tuple[str, ...]:
    """The names in an `anthropic-beta` header."""
    return tuple(name for part in header.split(",") if (name := part.strip()))
