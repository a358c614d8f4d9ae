"""What a batch cost, added up from its results as they are downloaded."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Final

import msgspec

from thinwire.contract.wording import shown
from thinwire.gateway.billing.meter import Meter
from thinwire.gateway.billing.settle import cost_of_reply, spend_of
from thinwire.gateway.config.active import ActiveConfig
from thinwire.gateway.config.upstreams import ActiveUpstream
from thinwire.ledger.records import Spend
from thinwire.protocol.errors import APIResponseValidationError


class _Result(msgspec.Struct):
    type: str
    message: msgspec.Raw = msgspec.Raw()


class _Line(msgspec.Struct):
    result: _Result


_decode: Final = msgspec.json.Decoder(_Line).decode


class Results:
    succeeded = 0
    """Only these are billed."""

    def __init__(
        self, upstream: ActiveUpstream, models: Sequence[str], config: ActiveConfig
    ) -> None:
        """`models` are those that were asked for."""
        self._upstream, self._prices, self._pending = upstream, config.prices, bytearray()
        self._line_bytes = config.settings.capacity.event_bytes
        self._dearest = max(models, key=lambda name: self._prices.paid_by(name).output, default="")
        self.by_model: dict[str, Spend] = {}
        self.stored_ids: list[str] = []
        """The containers and files that its tools made."""

    def feed(self, chunk: bytes) -> None:
        """An empty chunk is the end. Raises `APIResponseValidationError`."""
        whole, end_of_line, rest = (chunk or b"\n").rpartition(b"\n")
        if end_of_line:
            for line in (self._pending + whole).split(b"\n"):
                with suppress(ValueError, RecursionError):  # which leaves `succeeded` short
                    self._take(_decode(line).result)
            self._pending.clear()
        self._pending += rest
        if len(self._pending) > self._line_bytes:
            raise APIResponseValidationError(f"a result is over {self._line_bytes:,} bytes")

    def _take(self, result: _Result) -> None:
        if result.type != "succeeded":
            return
        meter = Meter()
        meter.read_reply(bytes(result.message))
        platform = self._upstream.platform
        # As for a message, a name that has no price pays that of what was asked for.
        answered = platform.model_of(meter.model) or self._dearest
        model = answered if self._prices.find(answered) else self._dearest
        usage = (meter.usage or {}) | {"service_tier": "batch"}
        _, cost, _ = cost_of_reply(
            model, meter, usage, self._prices.marked_up(platform.markup(model))
        )
        spend = spend_of(cost)._replace(estimated_requests=int(cost.estimated or not meter.usage))
        self.by_model[shown(answered)] = self.by_model.get(shown(answered), Spend()).plus(spend)
        self.stored_ids += meter.stored_ids
        self.succeeded += 1
