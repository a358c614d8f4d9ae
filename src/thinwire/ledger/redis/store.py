"""The `Ledger` on Redis."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Awaitable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Final

import msgspec
import redis.asyncio as redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import ConnectionError as RedisConnectionError
from redis.exceptions import RedisClusterException, RedisError

from thinwire.ledger import format_1
from thinwire.ledger.base import LAPSE_BATCH, Ledger, Now, Readings
from thinwire.ledger.errors import LedgerError, LedgerUnavailable
from thinwire.ledger.limits import Claim
from thinwire.ledger.periods import periods_of
from thinwire.ledger.records import (
    FORMAT_VERSION,
    REMEMBER_S,
    Balance,
    Hold,
    Row,
    Settlement,
    Spend,
    lapse_of,
)

PREFIX: Final = f"{{thinwire}}:v{FORMAT_VERSION}:"
_TIMEOUT_S: Final = 2.0
_CONNECTIONS: Final = 16
_encode: Final = msgspec.json.Encoder().encode


def _keys(holds_prefix: str) -> list[bytes]:
    """The KEYS of common.lua."""
    holds = [holds_prefix + name for name in ("holds", "leases", "lapsed", "settled")]
    books = [PREFIX + "balances", PREFIX + "buckets"]
    old_books = [format_1.REDIS_PREFIX + "meters", format_1.REDIS_PREFIX + "buckets"]
    return [key.encode() for key in (*holds, *books, *old_books)]


_KEYS: Final = _keys(PREFIX)
_KEYS_OF_OLD_HOLDS: Final = _keys(format_1.REDIS_PREFIX)


def _client(url: str) -> Any:
    scheme, _, rest = url.partition("://")
    plain = scheme.replace("valkey", "redis").removesuffix("+cluster") + "://" + rest
    # One quick retry replaces a connection that a restart left stale. Every script is idempotent.
    retry = Retry(NoBackoff(), 1, (RedisConnectionError,))
    kind: Any = redis.RedisCluster if scheme.endswith("+cluster") else redis.Redis
    try:
        return kind.from_url(plain, retry=retry, socket_timeout=None)
    except (ValueError, RedisClusterException):
        raise LedgerError("`ledger` must be a URL such as redis://host:6379/0.") from None


def _lua(name: str) -> str:
    return Path(__file__).with_name(f"{name}.lua").read_text("utf-8")


class RedisLedger(Ledger):
    def __init__(self, url: str, lease_s: float, clock: Now | None) -> None:
        self._redis = _client(url)
        self._lease_s, self._clock = lease_s, clock
        self._turns = asyncio.Semaphore(_CONNECTIONS)
        prelude = _lua("common") + _lua("format_1") + _lua("books")
        # redis-py loads a script again whenever a restarted server has forgotten it.
        self._scripts = {
            name: self._redis.register_script(prelude + _lua(name))
            for name in ("reserve", "settle", "maintain", "balances")
        }

    async def settle(self, settlement: Settlement) -> None:
        await self._settle(settlement, _KEYS)

    async def maintain(self, open_ids: Sequence[str] = (), confirmed: Sequence[str] = ()) -> int:
        """Holds in format 1 stay where their replica can settle them. If it dies, we lapse them."""
        lapsed = await super().maintain(open_ids, confirmed)
        dead = await self._dead_holds(_KEYS_OF_OLD_HOLDS, (), ())
        for stored in dead:
            await self._settle(
                Settlement.lapse(format_1.decode_redis_hold(stored)), _KEYS_OF_OLD_HOLDS
            )
        return lapsed + len(dead)

    async def rows(self, periods: Sequence[str]) -> list[Row]:
        """History in format 1 is read where it lies, and added to ours."""
        rows = []
        for period in periods:
            ours = await self._ask(self._redis.hgetall, f"{PREFIX}usage:{period}")
            old = await self._ask(self._redis.hgetall, f"{format_1.REDIS_PREFIX}usage:{period}")
            spends: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
            for key, model, name, amount in (
                *_decode_usage(ours),
                *format_1.decode_redis_usage(old),
            ):
                spends[key, model][name] += amount
            rows += [Row(period, *names, Spend(**spends[names])) for names in sorted(spends)]
        return rows

    async def balances(self, scopes: Sequence[str], period: str) -> dict[str, Balance]:
        stored = await self._run("balances", _KEYS, scopes=scopes, period=period) if scopes else []
        return {
            scope: Balance(**msgspec.json.decode(balance))
            for scope, balance in zip(scopes, stored, strict=True)
        }

    async def close(self) -> None:
        await self._redis.aclose()

    async def _reserve(self, hold: Hold, claims: list[Claim]) -> tuple[float, Readings | None]:
        untimed = _encode(msgspec.structs.replace(hold, started_s=0))  # a default is left out
        now_s, *readings = await self._run(
            "reserve", _KEYS, untimed, claims=claims, lease_s=self._lease_s
        )
        return float(now_s), readings[0] if readings else None

    async def _maintain(self, open_ids: Sequence[str], confirmed: Sequence[str]) -> list[Hold]:
        dead = await self._dead_holds(_KEYS, open_ids, confirmed)
        return [msgspec.json.decode(stored, type=Hold) for stored in dead]

    def _settle(self, settlement: Settlement, keys: list[bytes]) -> Awaitable[None]:
        periods = periods_of(settlement.hold.started_s)
        return self._run(
            "settle",
            [*keys, f"{PREFIX}usage:{periods.day}", f"{PREFIX}usage:{periods.hour}"],
            hold=msgspec.structs.asdict(settlement.hold),
            model=settlement.model,
            spend=settlement.spend._asdict(),
            rates=settlement.rates,
            is_lapse=settlement.is_lapse,
            lapse=lapse_of(settlement.hold)._asdict(),
            remember_s=REMEMBER_S,
        )

    def _dead_holds(
        self, keys: list[bytes], open_ids: Sequence[str], confirmed: Sequence[str]
    ) -> Awaitable[list[bytes]]:
        return self._run(
            "maintain",
            keys,
            open_ids=open_ids,
            confirmed=confirmed,
            lease_s=self._lease_s,
            limit=LAPSE_BATCH,
        )

    def _run(
        self, script: str, keys: Sequence[bytes | str], *more: bytes, **args: Any
    ) -> Awaitable[Any]:
        """The keyword arguments are the script's `args`, and `more` follow them in its ARGV."""
        if self._clock:
            args["now_s"] = self._clock()
        return self._ask(self._scripts[script], keys, [_encode(args), *more])

    async def _ask(self, command: Any, *arguments: Any) -> Any:
        try:
            async with asyncio.timeout(_TIMEOUT_S), self._turns:
                return await command(*arguments)
        except (RedisError, RedisClusterException, OSError) as error:
            raise LedgerUnavailable(f"Redis failed: {str(error) or 'no answer'}") from None


def _decode_usage(stored: Mapping[bytes, bytes]) -> Iterator[tuple[str, str, str, int]]:
    """The key, the model, the field of `Spend` and the amount, for each entry of a usage hash."""
    for field, amount in stored.items():
        name, row = field.split(b" ", 1)
        names = msgspec.json.decode(row)
        yield names["key"], names["model"], name.decode(), int(amount)
