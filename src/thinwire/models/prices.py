"""What a request costs, from the usage that the API reports.

People write prices in dollars per million tokens. They are compiled to integers, and a cost is a
whole number of nanodollars, rounded up. A model with no price is never free: it pays a fallback,
and its cost is marked as an estimate.
"""

import tomllib
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Final, NamedTuple

import msgspec

from thinwire.models.catalogue import find_model

NANOUSD: Final = 10**9
"""Nanodollars in a dollar."""
TOKEN_COUNTS: Final = (
    "input_tokens",
    "output_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
)
_MAX_COUNT: Final = 10**10
_US_MULTIPLE: Final = 1.1
_BATCH_MULTIPLE: Final = 0.5
_USUAL_FAST_MULTIPLE: Final = 2

Dollars = Annotated[float, msgspec.Meta(ge=0, le=100_000)]


class Rates(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Dollars per million tokens. The cache rates default to 1.25, 2 and 0.1 times `input`."""

    input: Dollars
    output: Dollars
    cache_write_5m: Dollars | None = None
    cache_write_1h: Dollars | None = None
    cache_read: Dollars | None = None


class LongContext(Rates, frozen=True, kw_only=True):
    """The rates of a whole request whose prompt is over `above_tokens`."""

    above_tokens: Annotated[int, msgspec.Meta(ge=0)]


class Price(Rates, frozen=True, kw_only=True):
    web_search: Dollars = 10
    """Per thousand searches."""
    fast_multiple: Annotated[float, msgspec.Meta(ge=1, le=100)] | None = None
    long_context: LongContext | None = None


class Cost(msgspec.Struct, frozen=True):
    """The tokens that were billed, those of compaction and advisors included, and their price."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_creation_input_tokens: int = 0
    cache_read_input_tokens: int = 0
    nanousd: int = 0
    estimated: bool = False

    @property
    def usd(self) -> float:
        return self.nanousd / NANOUSD

    @property
    def tokens(self) -> int:
        cached = self.cache_creation_input_tokens + self.cache_read_input_tokens
        return self.input_tokens + self.output_tokens + cached

    def __add__(self, other: "Cost") -> "Cost":
        sums = map(int.__add__, msgspec.structs.astuple(self), msgspec.structs.astuple(other))
        inputs, outputs, writes, reads, nanousd, estimates = sums
        return Cost(inputs, outputs, writes, reads, nanousd, bool(estimates))

    def __str__(self) -> str:
        return f"${self.usd:.6f}" + (" (estimated)" if self.estimated else "")


class _PicoRates(NamedTuple):
    """Picodollars per token."""

    input: int
    output: int
    write_5m: int
    write_1h: int
    read: int


@cache
def _compiled(rates: Rates) -> _PicoRates:
    cached = ((rates.cache_write_5m, 1.25), (rates.cache_write_1h, 2), (rates.cache_read, 0.1))
    filled = (rates.input * usual if given is None else given for given, usual in cached)
    return _PicoRates(*(round(rate * 10**6) for rate in (rates.input, rates.output, *filled)))


def _rates(price: Price, prompt_tokens: int) -> _PicoRates:
    long = price.long_context
    return _compiled(long if long and prompt_tokens > long.above_tokens else price)


def _count(holder: Any, name: str) -> int:
    """Whatever an upstream sends, a count is a whole number that a ledger can hold."""
    value = holder.get(name) if isinstance(holder, dict) else None
    return min(value, _MAX_COUNT) if type(value) is int and value > 0 else 0


def _multiple(price: Price, speed: object, geography: object) -> float:
    fast = (price.fast_multiple or _USUAL_FAST_MULTIPLE) if speed == "fast" else 1
    return fast * (_US_MULTIPLE if geography == "us" else 1)


def _nanousd(picousd: int, multiple: float) -> int:
    return -(-picousd * round(multiple * 10_000) // 10_000_000)


def _billed_parts(usage: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """The totals leave out compaction and advisors, and only `iterations` say which model ran."""
    listed = usage.get("iterations")
    parts = [part for part in listed if isinstance(part, dict)] if isinstance(listed, list) else []
    if not any(part.get("type") in ("message", "fallback_message") for part in parts):
        yield usage
    yield from parts


@cache
def published_prices() -> Mapping[str, Price]:
    text = Path(__file__).with_name("prices.toml").read_text("utf-8")
    return msgspec.convert(tomllib.loads(text)["prices"], dict[str, Price])


def _pinned(model: str) -> str:
    return known.id if (known := find_model(model)) else model


class PriceList:
    """The published prices, with `overrides` laid over them. `fallback` defaults to the dearest."""

    def __init__(
        self, overrides: Mapping[str, Price] | None = None, fallback: Price | None = None
    ) -> None:
        ours = {_pinned(model): price for model, price in (overrides or {}).items()}
        self._prices = {**published_prices(), **ours}
        self._fallback = fallback or max(self._prices.values(), key=lambda price: price.output)

    def find(self, model: str) -> Price | None:
        return self._prices.get(model) or self._prices.get(_pinned(model))

    def cost(self, model: str, usage: Mapping[str, Any], *, estimated: bool = False) -> Cost:
        speed, geography = usage.get("speed"), usage.get("inference_geo")
        discount = _BATCH_MULTIPLE if usage.get("service_tier") == "batch" else 1
        inputs = outputs = writes = reads = nanousd = 0
        for part in _billed_parts(usage):
            known = self.find(str(part.get("model") or model))
            price = known or self._fallback
            estimated |= known is None or (speed == "fast" and price.fast_multiple is None)

            fresh, output = _count(part, "input_tokens"), _count(part, "output_tokens")
            written = _count(part, "cache_creation_input_tokens")
            read = _count(part, "cache_read_input_tokens")
            long = min(_count(part.get("cache_creation"), "ephemeral_1h_input_tokens"), written)
            rates = _rates(price, fresh + written + read)
            picousd = fresh * rates.input + output * rates.output + read * rates.read
            picousd += (written - long) * rates.write_5m + long * rates.write_1h
            nanousd += _nanousd(picousd, _multiple(price, speed, geography) * discount)
            inputs, outputs = inputs + fresh, outputs + output
            writes, reads = writes + written, reads + read
        if searches := _count(usage.get("server_tool_use"), "web_search_requests"):
            nanousd += self.searches_nanousd(model, searches)
        return Cost(inputs, outputs, writes, reads, nanousd, estimated)

    def searches_nanousd(self, model: str, searches: int) -> int:
        return searches * round((self.find(model) or self._fallback).web_search * 10**6)

    def worst_nanousd(
        self,
        model: str,
        input_tokens: int,
        output_tokens: int,
        request: Mapping[str, Any],
        caches: bool,
    ) -> int:
        """The most that these tokens can cost. If `caches`, all input may be a one-hour write."""
        price = self.find(model) or self._fallback
        rates = _rates(price, input_tokens)
        per_input = max(rates.input, rates.write_5m, rates.write_1h) if caches else rates.input
        multiple = _multiple(price, request.get("speed"), request.get("inference_geo"))
        return _nanousd(input_tokens * per_input + output_tokens * rates.output, multiple)


@cache
def default_prices() -> PriceList:
    return PriceList()
