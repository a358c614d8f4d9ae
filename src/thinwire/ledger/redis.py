"""The ledger in Redis or Valkey, which replicas can share. Each step is one Lua script."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Sequence
from pathlib import Path
from typing import Any, Final

import msgspec
import redis.asyncio as redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import ConnectionError as RedisConnectionError
from redis.exceptions import RedisClusterException, RedisError

from thinwire.ledger.base import LAPSE_BATCH, Clock, Ledger, Readings
from thinwire.ledger.records import (
    FORMAT_VERSION,
    REMEMBER_S,
    Claim,
    Hold,
    LedgerError,
    LedgerUnavailable,
    Meter,
    Row,
    Settlement,
    Spend,
    lapse_of,
    periods_of,
)

PREFIX: Final = f"{{thinwire}}:v{FORMAT_VERSION}:"
_KEYS: Final = [PREFIX + n for n in ("meters", "buckets", "holds", "leases", "lapsed", "settled")]
_TIMEOUT_S: Final = 2.0
_CONNECTIONS: Final = 16
_encode: Final = msgspec.json.Encoder().encode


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


class RedisLedger(Ledger):
    def __init__(self, url: str, lease_s: float, clock: Clock | None) -> None:
        self._redis = _client(url)
        self._lease_s, self._clock = lease_s, clock
        self._turns = asyncio.Semaphore(_CONNECTIONS)
        common, *scripts = (
            (Path(__file__).with_name("lua") / f"{name}.lua").read_text("utf-8")
            for name in ("common", "reserve", "settle", "maintain")
        )
        # redis-py loads a script again whenever a restarted server has forgotten it.
        self._reserve_script, self._settle_script, self._maintain_script = (
            self._redis.register_script(common + script) for script in scripts
        )

    async def _ask(self, command: Any, *arguments: Any) -> Any:
        try:
            async with asyncio.timeout(_TIMEOUT_S), self._turns:
                return await command(*arguments)
        except (RedisError, RedisClusterException, OSError) as error:
            raise LedgerUnavailable(f"Redis failed: {str(error) or 'no answer'}") from None

    def _run(self, script: Any, keys: list[str], *more: bytes, **args: Any) -> Awaitable[Any]:
        if self._clock:
            args["now_s"] = self._clock()
        return self._ask(script, keys, [_encode(args), *more])

    async def _reserve(self, hold: Hold, claims: list[Claim]) -> tuple[float, Readings | None]:
        arguments: dict[str, Any] = {"hold": hold, "claims": claims, "lease_s": self._lease_s}
        now_s, *readings = await self._run(self._reserve_script, _KEYS, _encode(hold), **arguments)
        return float(now_s), readings[0] if readings else None

    async def settle(self, settlement: Settlement) -> None:
        hour, day, _ = periods_of(settlement.hold.started_s)
        await self._run(
            self._settle_script,
            [*_KEYS, f"{PREFIX}usage:{day}", f"{PREFIX}usage:{hour}"],
            **msgspec.structs.asdict(settlement),
            lapse=lapse_of(settlement.hold),
            remember_s=REMEMBER_S,
        )

    async def _maintain(self, open_ids: Sequence[str], confirmed: Sequence[str]) -> list[Hold]:
        dead = await self._run(
            self._maintain_script,
            _KEYS,
            open_ids=open_ids,
            confirmed=confirmed,
            lease_s=self._lease_s,
            limit=LAPSE_BATCH,
        )
        return [
            msgspec.structs.replace(msgspec.json.decode(hold, type=Hold), started_s=float(time))
            for time, hold in (stored.split(b" ", 1) for stored in dead)
        ]

    async def rows(self, periods: Sequence[str]) -> list[Row]:
        rows = []
        for period in periods:
            spends: defaultdict[tuple[str, str], list[int]] = defaultdict(lambda: list(Spend()))
            stored = await self._ask(self._redis.hgetall, f"{PREFIX}usage:{period}")
            for field, amount in stored.items():
                column, key, model = field.decode().split("\t", 2)
                spends[key, model][int(column) - 1] = int(amount)
            rows += [Row(period, *names, Spend(*spends[names])) for names in sorted(spends)]
        return rows

    async def meters(self, scopes: Sequence[str], period: str) -> dict[str, Meter]:
        fields = [f"{period} {scope}" for scope in scopes]
        stored = await self._ask(self._redis.hmget, _KEYS[0], fields) if fields else []
        return {
            scope: Meter(*msgspec.json.decode(meter or b"[]"))
            for scope, meter in zip(scopes, stored, strict=True)
        }

    async def close(self) -> None:
        await self._redis.aclose()
