"""What a response's headers say."""

import math
import time
from collections.abc import Mapping
from datetime import datetime

import msgspec


class RateLimit(msgspec.Struct, frozen=True):
    """One of the API's token buckets."""

    limit: int
    remaining: int
    reset: datetime | None
    """When the bucket will be full again."""


class RateLimits(msgspec.Struct, frozen=True):
    """The `anthropic-ratelimit-*` headers. A bucket that was not reported is `None`."""

    requests: RateLimit | None
    tokens: RateLimit | None
    input_tokens: RateLimit | None
    output_tokens: RateLimit | None


class ResponseInfo(msgspec.Struct, frozen=True):
    """A response without its body. Look headers up by their lower-case names."""

    status_code: int
    headers: Mapping[str, str]

    @property
    def request_id(self) -> str | None:
        return self.headers.get("request-id")

    @property
    def rate_limits(self) -> RateLimits:
        names = ("requests", "tokens", "input-tokens", "output-tokens")
        return RateLimits(*(_rate_limit(self.headers, name) for name in names))

    @property
    def retry_after_s(self) -> float | None:
        """How long the server asked us to wait, if it did."""
        if (milliseconds := _number(self.headers.get("retry-after-ms"))) is not None:
            return milliseconds / 1000
        value = self.headers.get("retry-after")
        if value is None:
            return None
        if (seconds := _number(value)) is not None:
            return seconds
        from email.utils import mktime_tz, parsedate_tz

        date = parsedate_tz(value)
        return max(mktime_tz(date) - time.time(), 0) if date else None


def _number(text: str | None) -> float | None:
    try:
        number = float(text or "")
    except ValueError:
        return None
    return number if 0 <= number < math.inf else None


def _rate_limit(headers: Mapping[str, str], name: str) -> RateLimit | None:
    prefix = f"anthropic-ratelimit-{name}-"
    limit = _number(headers.get(prefix + "limit"))
    remaining = _number(headers.get(prefix + "remaining"))
    if limit is None or remaining is None:
        return None
    try:
        reset = datetime.fromisoformat(headers.get(prefix + "reset", ""))
    except ValueError:
        reset = None
    return RateLimit(int(limit), int(remaining), reset)
