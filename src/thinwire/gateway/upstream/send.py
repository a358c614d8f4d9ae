"""Try each way in turn, until one gives an answer that the caller should have."""

import time
from collections.abc import Awaitable, Mapping
from typing import Final

from thinwire.contract.wording import shown
from thinwire.gateway.admit.permissions import Admitted
from thinwire.gateway.billing.chat_meter import ChatMeter
from thinwire.gateway.billing.meter import Meter
from thinwire.gateway.config.active import ActiveConfig
from thinwire.gateway.config.upstreams import ActiveUpstream
from thinwire.gateway.log import log
from thinwire.gateway.upstream.attempt import Answer, Unreachable, attempt
from thinwire.gateway.upstream.attempts import Attempts, Mishap
from thinwire.gateway.upstream.breaker import Breakers
from thinwire.gateway.upstream.bridge import Lessons, bridge, lesson_from
from thinwire.gateway.upstream.errand import Errand, Itinerary, lane_of
from thinwire.gateway.upstream.outgoing import request_for, without_oauth
from thinwire.gateway.upstream.retry_budget import RetryBudget
from thinwire.gateway.upstream.routing import Way
from thinwire.http.aiohttp_transport import AiohttpTransport
from thinwire.http.transport import Request, Transport
from thinwire.models.hosting import FIRST_PARTY
from thinwire.platforms.credentials.federation import BETA as OAUTH_BETA
from thinwire.telemetry.gateway_metrics import GatewayMetrics

_MOST_LESSONS: Final = 3
"""How often one request is sent again to one upstream, with less in it."""


class Sender:
    """It keeps what this worker has learnt about the upstreams, and its connections to them."""

    def __init__(self, metrics: GatewayMetrics) -> None:
        self._metrics, self._breakers = metrics, Breakers()
        self._retries, self._lessons = RetryBudget(), Lessons()
        self._transports: dict[tuple[str, str | None], Transport] = {}
        self._credential_faults: dict[str, str | None] = {}

    async def send(self, ways: list[Way], errand: Errand, attempts: Attempts) -> Answer:
        """If all fail, the caller gets what is most worth trying again after.

        That is the last 429 or 5xx, or else `Unreachable`, or else the first refusal.
        """
        admitted, failover = errand.admitted, errand.config.settings.failover
        itinerary = Itinerary(ways, errand, self._breakers)
        failure: Answer | Unreachable | None = None
        while taken := await itinerary.take():
            way, body = taken
            name, lane, began_s = way.upstream.name, lane_of(way, admitted), time.monotonic()
            is_retry = failure is not None
            self._breakers.take(name, lane, failover)
            try:
                answer = await self._try(way, body, errand, itinerary, attempts)
            except Unreachable as error:
                status, wait_s, added_load = error.status, None, error.was_sent
                attempts.mishaps.append(Mishap(name, status, True, str(error)))
                if error.is_late:
                    attempts.gave_up()
                if not (isinstance(failure, Answer) and failure.is_upstream_fault):
                    failure, blamed = error, (attempts.meter, attempts.changes)
            else:
                status, wait_s, added_load = answer.status, answer.response.info.retry_after_s, True
                if failure is None or answer.is_upstream_fault:
                    failure, blamed = answer, (attempts.meter, attempts.changes)
                is_locked_out = way.upstream.platform.refuses_credential(answer.response.info)
                if status >= 400:
                    is_fault, said = is_locked_out or answer.is_upstream_fault, answer.meter.error
                    attempts.mishaps.append(
                        Mishap(name, status, is_fault, said or answer.body or b"")
                    )
                if is_locked_out:
                    log.warning(
                        "Upstream %s refused its credential. %s", name, _remedy(way.upstream)
                    )
                elif not answer.is_upstream_fault:
                    self._breakers.succeeded(name, lane, began_s)
                    if _may_do_better(answer, way, admitted):
                        continue
                    if errand.config.has_choices:
                        self._retries.request_succeeded()
                    return answer
            self._breakers.failed(name, lane, failover, began_s, status, wait_s)
            self._metrics.upstream_failed(name)
            if is_retry and added_load:
                self._retries.retry_failed(failover.retry_budget)
            if not self._retries.has_room(failover.retry_budget):
                break
        assert failure is not None
        attempts.meter, attempts.changes = blamed
        if isinstance(failure, Unreachable):
            raise failure
        return failure

    async def fetch(
        self,
        upstream: ActiveUpstream,
        headers: Mapping[str, str],
        config: ActiveConfig,
        target: str,
        *,
        may_download: bool = False,
    ) -> Answer:
        """A GET of the gateway's own, which no breaker hears of. Raises `Unreachable`."""
        sent = {"accept-encoding": "identity", **headers, **upstream.platform.headers}
        return await attempt(
            upstream,
            self._transport_to(upstream),
            Request("GET", target, sent.items(), None),
            config,
            Meter(),
            may_download=may_download,
            holds_back=lambda: False,
        )

    def open_breakers(self, config: ActiveConfig) -> dict[str, bool]:
        return {each.name: self._breakers.is_open(each.name) for each in config.upstreams}

    def keep_credentials_fresh(self, config: ActiveConfig) -> None:
        for upstream in config.upstreams:
            if credential := upstream.platform.credential:
                credential.keep_fresh()
                fault = credential.fault
                if fault and fault != self._credential_faults.get(upstream.name):
                    log.error("Upstream %s: %s", upstream.name, fault)
                self._credential_faults[upstream.name] = fault

    async def close(self) -> None:
        for transport in self._transports.values():
            await transport.close()

    async def _try(
        self, way: Way, body: bytes, errand: Errand, itinerary: Itinerary, attempts: Attempts
    ) -> Answer:
        """One way. A cloud that refuses a beta is asked again without it."""
        admitted, upstream, changes = errand.admitted, way.upstream, _changes(way, errand)

        def send(content: bytes, betas: list[str] | None = None) -> Awaitable[Answer]:
            return attempt(
                upstream,
                self._transport_to(upstream),
                request_for(way, admitted, content, errand.trace_headers, errand.config, betas),
                errand.config,
                attempts.meter,
                may_download=admitted.route.is_download,
                holds_back=lambda: itinerary.peek() is not None or errand.is_being_checked(),
            )

        new_meter = ChatMeter if admitted.route.is_chat else Meter
        if upstream.settings.platform == FIRST_PARTY:
            is_ours = admitted.key.has_token and not admitted.caller.login
            dropped = is_ours and OAUTH_BETA in admitted.arrival.betas
            attempts.begin(new_meter(way.leg), changes + [f"beta-removed:{OAUTH_BETA}"] * dropped)
            return await send(body, without_oauth(admitted.arrival.betas) if dropped else None)
        hosting, route = upstream.platform.hosting, admitted.route.name
        betas = admitted.arrival.betas
        case = upstream.name, way.leg.model, route, admitted.key.name, hash(betas)
        lesson = recalled = self._lessons.recall(case)
        for _ in range(_MOST_LESSONS + 1):
            bridged = bridge(betas, body, hosting, lesson, is_count=route == "count_tokens")
            attempts.begin(new_meter(way.leg), [*changes, *bridged.changes])
            answer = await send(bridged.body, list(bridged.betas))
            earlier = lesson
            if answer.response.info.status_code == 400:
                lesson = lesson_from(answer.body or b"", bridged.betas, hosting, earlier)
            if lesson is earlier:
                break
        if lesson is not recalled and answer.status == 200:
            self._lessons.keep(case, lesson)
        return answer

    def _transport_to(self, upstream: ActiveUpstream) -> Transport:
        """They are kept by address, so that a reload of the config keeps its connections."""
        address = upstream.platform.base_url, upstream.settings.proxy
        if address not in self._transports:
            self._transports[address] = AiohttpTransport(upstream.platform.destination)
        return self._transports[address]


def _may_do_better(answer: Answer, way: Way, admitted: Admitted) -> bool:
    """Whether an error may be about this account or this model, and not about the request."""
    if (status := answer.status) < 400 or way.upstream.settings.auth == "caller":
        return False
    is_unsure = way.is_doubtful or way.leg.model != admitted.inspection.model
    return (status == 400 and is_unsure) or way.upstream.platform.refuses_model(
        status, answer.body or b""
    )


def _changes(way: Way, errand: Errand) -> list[str]:
    changes = ["field-added:stream_options.include_usage"] * errand.admitted.inspection.adds_usage
    if errand.config.naming is None:
        return changes
    asked, platform = errand.admitted.inspection.choice.asked, way.upstream.platform
    changes += [f"model:{shown(asked)}>{shown(way.name)}"] * (asked not in ("", way.name))
    if errand.admitted.route.endpoint and asked:
        changes += [f"envelope:{platform.account.platform}"] * platform.rewrites(way.name)
    return changes


def _remedy(upstream: ActiveUpstream) -> str:
    if variable := upstream.settings.api_key_env:
        return f"Set {variable} to a current key, and restart."
    return upstream.platform.remedy
