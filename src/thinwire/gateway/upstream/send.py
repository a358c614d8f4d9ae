"""Try the upstreams in turn, until one gives an answer that the caller should have."""

import time
from collections import defaultdict
from collections.abc import Mapping

from thinwire.gateway.admit.permissions import Admitted
from thinwire.gateway.billing.meter import Meter
from thinwire.gateway.config.active import ActiveConfig, ActiveUpstream
from thinwire.gateway.upstream.attempt import Answer, Unreachable, attempt
from thinwire.gateway.upstream.breaker import Breaker
from thinwire.gateway.upstream.homes import Homes
from thinwire.gateway.upstream.outgoing import request_for
from thinwire.gateway.upstream.retry_budget import RetryBudget
from thinwire.http.aiohttp_transport import AiohttpTransport
from thinwire.http.transport import Transport
from thinwire.telemetry.gateway_metrics import GatewayMetrics


class Attempts:
    """How far the sending of one request has got.

    `send` fills this in as it goes, and does not return it, because a request is billed and
    audited even if it is cancelled halfway.
    """

    count = 0
    upstream: str | None = None
    """The one being tried or, once there is an answer, the one that gave it."""

    def __init__(self) -> None:
        self.meter = Meter()
        """What that upstream's reply has used. It is the very meter that its `Answer` has.

        Only this one is charged. An earlier attempt that failed over is not, even if it was late.
        """


class Sender:
    """It keeps what this worker has learnt about the upstreams, and its connections to them."""

    def __init__(self, metrics: GatewayMetrics) -> None:
        self._metrics = metrics
        self._breakers: defaultdict[str, Breaker] = defaultdict(Breaker)
        self._retries, self._homes = RetryBudget(), Homes()
        self._transports: dict[tuple[str, str | None], Transport] = {}

    async def send(
        self,
        admitted: Admitted,
        body: bytes,
        trace_headers: Mapping[str, str],
        config: ActiveConfig,
        attempts: Attempts,
    ) -> Answer:
        """Raises `Unreachable` only if no upstream answered, not even with an error."""
        failover, waiting = config.settings.failover, self._candidates(admitted, config)
        upstream = (self._available(waiting) or [self._due_soonest(waiting)])[0]
        real_error: Answer | None = None
        while True:
            waiting.remove(upstream)
            breaker, began_s = self._breakers[upstream.name], time.monotonic()
            breaker.take(failover)
            attempts.count += 1
            attempts.upstream, attempts.meter = upstream.name, Meter()
            try:
                answer = await attempt(
                    upstream,
                    self._transport_to(upstream),
                    request_for(upstream, admitted, body, trace_headers),
                    config,
                    attempts.meter,
                    may_download=admitted.route.is_stored,
                    may_fail_over=lambda: bool(self._available(waiting)),
                )
            except Unreachable as error:
                failure, wait_s, added_load = error, None, error.was_sent
            else:
                if not answer.is_upstream_fault:
                    breaker.succeeded(began_s)
                    self._succeeded(admitted, upstream, config)
                    return answer
                real_error, wait_s, added_load = answer, answer.response.info.retry_after_s, True
            breaker.failed(failover, wait_s)
            self._metrics.upstream_failed(upstream.name)
            if attempts.count > 1 and added_load:
                self._retries.retry_failed(failover.retry_budget)
            others = self._available(waiting)
            if not (others and self._retries.has_room(failover.retry_budget)):
                break
            upstream = others[0]
        if real_error is None:
            raise failure
        attempts.upstream, attempts.meter = real_error.upstream, real_error.meter
        return real_error

    def open_breakers(self, config: ActiveConfig) -> dict[str, bool]:
        return {each.name: self._breakers[each.name].is_open for each in config.upstreams}

    async def close(self) -> None:
        for transport in self._transports.values():
            await transport.close()

    def _candidates(self, admitted: Admitted, config: ActiveConfig) -> list[ActiveUpstream]:
        """As configured, but with the one that has this conversation's cache first."""
        upstreams, inspection = config.upstreams, admitted.inspection
        if len(upstreams) == 1 or admitted.route.is_stored or inspection.affinity.uses_files:
            return upstreams[:1]  # batches and files exist in one account only
        may_be_cached = inspection.affinity.follows_a_turn or inspection.demand.caches
        home = self._homes.find(_conversation(admitted)) if may_be_cached else None
        return sorted(upstreams, key=lambda upstream: upstream.name != home)

    def _available(self, upstreams: list[ActiveUpstream]) -> list[ActiveUpstream]:
        return [upstream for upstream in upstreams if self._breakers[upstream.name].admits()]

    def _due_soonest(self, upstreams: list[ActiveUpstream]) -> ActiveUpstream:
        """With every breaker open, one real attempt is better than an error that we made up."""
        return min(upstreams, key=lambda upstream: self._breakers[upstream.name].probe_at_s)

    def _succeeded(
        self, admitted: Admitted, upstream: ActiveUpstream, config: ActiveConfig
    ) -> None:
        if len(config.upstreams) > 1:
            self._retries.request_succeeded()
            if admitted.route.is_metered and admitted.inspection.affinity.conversation:
                is_first = upstream is config.upstreams[0]
                self._homes.answered(_conversation(admitted), upstream.name, is_first=is_first)

    def _transport_to(self, upstream: ActiveUpstream) -> Transport:
        """They are kept by address, so that a reload of the config keeps its connections."""
        address = upstream.platform.base_url, upstream.settings.proxy
        if address not in self._transports:
            self._transports[address] = AiohttpTransport(upstream.destination)
        return self._transports[address]


def _conversation(admitted: Admitted) -> bytes:
    return admitted.inspection.affinity.conversation + admitted.key.name.encode()
