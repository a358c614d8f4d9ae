"""A whole request, as a batch holds it."""

from thinwire.protocol.params.requests import (
    MessageCreateParams,
    MessageCreateParamsBase,
    MessageCreateParamsNonStreaming,
    MessageCreateParamsStreaming,
)

__all__ = [
    "MessageCreateParams", "MessageCreateParamsBase", "MessageCreateParamsNonStreaming",
    "MessageCreateParamsStreaming",
]  # fmt: skip
