"""Token estimates. The API's tokeniser is not public, so nothing here is exact."""

from typing import Final

BYTES_PER_TOKEN: Final = 4


def estimate_tokens(size_bytes: int) -> int:
    """A middling guess for English text. Code, JSON and most other scripts cost more."""
    return -(-size_bytes // BYTES_PER_TOKEN)
