"""What a ledger raises."""

from thinwire.common.errors import AnthropicError


class LedgerError(AnthropicError):
    """The ledger can't be used as it is configured."""


class LedgerUnavailable(LedgerError):
    """The ledger did not answer. What was asked of it may or may not have been done."""
