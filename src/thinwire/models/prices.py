"""What a request costs, from the usage that the API reports.

People write prices in dollars per million tokens. They are compiled to integers, and a cost is a
whole number of nanodollars, rounded up. A model with no price is never free: it pays that of a
stand-in, and its cost is marked as an estimate.
"""

import copy
import tomllib
from collections.abc import Collection, Iterator, Mapping
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any, Final, NamedTuple

import msgspec

from thinwire.models.catalogue import catalogue, pinned
from thinwire.models.ids import family_and_version
from thinwire.models.rates import Price, Rates

NANOUSD: Final = 10**9
"""Nanodollars in a dollar."""
TOKEN_COUNTS: Final = (
    "input_tokens",
    "output_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
)
_FREE: Final = Price(input=0, output=0)
_MAX_COUNT: Final = 10**10
_REGIONAL_MULTIPLE: Final = 1.1
"""For a route or an `inference_geo` that keeps a request in one part of the world."""
_BATCH_MULTIPLE: Final = 0.5
_USUAL_FAST_MULTIPLE: Final = 2
_BARE_REFUSAL_TOKENS: Final = 20
"""A refusal before any output may still report a few output tokens."""
_ATTEMPTS: Final = ("message", "fallback_message")
"""The `iterations` in which a model answers the request itself."""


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


class Tariff(NamedTuple):
    """Nanodollars per token, rounded up, for holds and estimates."""

    input: int
    output: int
    write_5m: int
    write_1h: int
    read: int

    def unread(self, cache_s: int) -> int:
        """The most that input costs in a request whose longest cache lifetime is this, or zero."""
        if not cache_s:
            return self.input
        return max(self.input, self.write_5m, self.write_1h if cache_s > 300 else 0)


class Markup(NamedTuple):
    """What the route that a request takes does to its price."""

    is_regional: bool = False
    multiple: float = 1
    """A negotiated rate."""


LIST_PRICE: Final = Markup()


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


def token_count(holder: Any, name: str) -> int:
    """Whatever an upstream sends, a count is a whole number that a ledger can hold."""
    value = holder.get(name) if isinstance(holder, dict) else None
    return min(value, _MAX_COUNT) if type(value) is int and value > 0 else 0


def _nanousd(picousd: int, multiple: float) -> int:
    return -(-picousd * round(multiple * 10**8) // 10**11)


def _wrote_nothing(part: Mapping[str, Any]) -> bool:
    """A reply that is not streamed leaves out what a model wrote before it declined."""
    is_attempt = part.get("type", "message") in _ATTEMPTS
    return is_attempt and token_count(part, "output_tokens") <= _BARE_REFUSAL_TOKENS


def _billed_parts(usage: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """The totals leave out compaction and advisors, and only `iterations` say which model ran."""
    listed = usage.get("iterations")
    parts = [part for part in listed if isinstance(part, dict)] if isinstance(listed, list) else []
    if not any(part.get("type") in _ATTEMPTS for part in parts):
        yield usage
    yield from parts


@cache
def _compiled_prices() -> Mapping[str, Price]:
    text = Path(__file__).with_name("prices.toml").read_text("utf-8")
    return msgspec.convert(tomllib.loads(text)["prices"], dict[str, Price])


class PriceList:
    """The published prices, then the catalogue's own, and then `overrides`, each over the last."""

    _markup = LIST_PRICE

    def __init__(
        self, overrides: Mapping[str, Price] | None = None, fallback: Price | None = None
    ) -> None:
        carried = {model.id: model.price for model in catalogue().values() if model.price}
        ours = {pinned(model): price for model, price in (overrides or {}).items()}
        self._prices, self._fallback = {**_compiled_prices(), **carried, **ours}, fallback
        self._dearest = max(self._prices, key=lambda model: self._prices[model].output)
        current = {m.id for m in catalogue().values() if not m.is_retired(date.today())}
        self.dearest_current = max(sorted(current), key=lambda m: (self.find(m) or _FREE).output)
        self._families: dict[str, dict[tuple[int, ...], str]] = {}
        for model in self._prices:
            family, version = family_and_version(model)
            if version:
                self._families.setdefault(family, {})[version] = model

    def marked_up(self, markup: Markup) -> "PriceList":
        """The same list, for one route."""
        if markup == self._markup:
            return self
        other = copy.copy(self)
        other._markup = markup  # noqa: SLF001
        return other

    def find(self, model: str) -> Price | None:
        return self._prices.get(model) or self._prices.get(pinned(model))

    def stand_in(self, model: str) -> str | None:
        """Whose price a model that has none pays. `None` if a fallback price was given.

        It is the same version under another id, or else the newest of the family, or else the
        dearest of all.
        """
        if self._fallback:
            return None
        family, version = family_and_version(model)
        versions = self._families.get(family)
        return versions.get(version) or versions[max(versions)] if versions else self._dearest

    def paid_by(self, model: str) -> Price:
        return self.find(model) or self._fallback or self._prices[str(self.stand_in(model))]

    def cost(
        self,
        model: str,
        usage: Mapping[str, Any],
        *,
        estimated: bool = False,
        waived: Collection[str] = (),
    ) -> Cost:
        """`waived` is from `waivers.py`: the models whose attempts are free."""
        speed = usage.get("speed")
        inputs = outputs = writes = reads = nanousd = 0
        for part in _billed_parts(usage):
            name = str(part.get("model") or model)
            if waived and pinned(name) in waived and _wrote_nothing(part):
                continue
            known = self.find(name)
            price = known or self.paid_by(name)
            estimated |= known is None or (speed == "fast" and price.fast_multiple is None)

            fresh, output = token_count(part, "input_tokens"), token_count(part, "output_tokens")
            written = token_count(part, "cache_creation_input_tokens")
            read = token_count(part, "cache_read_input_tokens")
            long = min(
                token_count(part.get("cache_creation"), "ephemeral_1h_input_tokens"), written
            )
            rates = _rates(price, fresh + written + read)
            picousd = fresh * rates.input + output * rates.output + read * rates.read
            picousd += (written - long) * rates.write_5m + long * rates.write_1h
            nanousd += _nanousd(picousd, self._multiple(price, usage))
            inputs, outputs = inputs + fresh, outputs + output
            writes, reads = writes + written, reads + read
        if searches := token_count(usage.get("server_tool_use"), "web_search_requests"):
            nanousd += self.searches_nanousd(model, searches)
        return Cost(inputs, outputs, writes, reads, nanousd, estimated)

    def unpriced(self, model: str, usage: Mapping[str, Any]) -> tuple[str, ...]:
        """The models for which `cost` needs a stand-in."""
        names = {str(part.get("model") or model) for part in _billed_parts(usage)}
        return tuple(name for name in names if not self.find(name))

    def searches_nanousd(self, model: str, searches: int) -> int:
        return searches * round(self.paid_by(model).web_search * self._markup.multiple * 10**6)

    def tariff(self, model: str, prompt_tokens: int, settings: Mapping[str, Any]) -> Tariff:
        """For a request with a prompt of this size, and these settings, named as in a usage."""
        price = self.paid_by(model)
        return _tariff(_rates(price, prompt_tokens), self._multiple(price, settings))

    def _multiple(self, price: Price, settings: Mapping[str, Any]) -> float:
        is_fast = settings.get("speed") == "fast"
        fast = (price.fast_multiple or _USUAL_FAST_MULTIPLE) if is_fast else 1
        is_regional = self._markup.is_regional or settings.get("inference_geo") == "us"
        discount = _BATCH_MULTIPLE if settings.get("service_tier") == "batch" else 1
        return fast * (_REGIONAL_MULTIPLE if is_regional else 1) * self._markup.multiple * discount


@cache
def _tariff(rates: _PicoRates, multiple: float) -> Tariff:
    return Tariff(*(_nanousd(rate, multiple) for rate in rates))


@cache
def default_prices() -> PriceList:
    return PriceList()
