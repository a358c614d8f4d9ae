"""Rate limits: a token bucket each for requests, input and output, for each model."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Final

from thinwire.simulator.endpoints import Rejection, timestamp

_UNLIMITED: Final = 1_000_000_000
"""What the headers report for a limit that is not set."""


@dataclass(slots=True)
class _Bucket:
    per_minute: int | None
    owed: float = 0
    updated_s: float = 0

    @property
    def limit(self) -> int:
        return self.per_minute or _UNLIMITED

    def refill(self, now_s: float) -> None:
        self.owed = max(self.owed - max(now_s - self.updated_s, 0) * self.limit / 60, 0)
        self.updated_s = now_s

    def wait_s(self, amount: int) -> float:
        """How long until there is room for `amount`."""
        return (self.owed + amount - self.limit) * 60 / self.limit if self.per_minute else 0


class RateLimiter:
    """The limits of one model. The keys of `per_minute` are as the headers spell them."""

    def __init__(self, model: str, per_minute: Mapping[str, int | None]) -> None:
        self._model = model
        self._buckets = {name: _Bucket(limit) for name, limit in per_minute.items()}

    def require_room(self, input_tokens: int, now_s: float) -> None:
        # Output is not known in advance: any room admits a request, which may then overdraw.
        needed = {"requests": 1, "input-tokens": input_tokens, "output-tokens": 1}
        for bucket in self._buckets.values():
            bucket.refill(now_s)
        wait_s, name = max((b.wait_s(needed[name]), name) for name, b in self._buckets.items())
        if wait_s > 0:
            limit = f"{self._buckets[name].limit:,} {name.replace('-', ' ')} per minute"
            raise Rejection(
                429,
                f"This request would exceed your organization's rate limit of {limit} "
                f"(org: simulated, model: {self._model}).",
                {"retry-after": str(math.ceil(wait_s)), **self._headers(now_s)},
            )

    def charge(self, input_tokens: int, output_tokens: int, now_s: float) -> dict[str, str]:
        """Gives the reply's headers."""
        used = {"requests": 1, "input-tokens": input_tokens, "output-tokens": output_tokens}
        for name, amount in used.items():
            self._buckets[name].refill(now_s)
            if self._buckets[name].per_minute:
                self._buckets[name].owed += amount
        return self._headers(now_s)

    def _headers(self, now_s: float) -> dict[str, str]:
        states = {
            name: (bucket.limit, max(bucket.limit - bucket.owed, 0), bucket.wait_s(bucket.limit))
            for name, bucket in self._buckets.items()
        }
        states["tokens"] = min(states["input-tokens"], states["output-tokens"], key=lambda s: s[1])
        headers = {}
        for name, (limit, left, full_in_s) in states.items():
            remaining = int(left) if name == "requests" else min(int(round(left, -3)), limit)
            headers[f"anthropic-ratelimit-{name}-limit"] = str(limit)
            headers[f"anthropic-ratelimit-{name}-remaining"] = str(remaining)
            headers[f"anthropic-ratelimit-{name}-reset"] = timestamp(math.ceil(now_s + full_in_s))
        return headers
