"""The whole path of a request: identify, admit, route, hold, send, relay, settle.

Each phase takes the records of those before it, and returns its own or raises. Only this function
sees them all.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Final

from thinwire.gateway.admit.inquiry import Inquiry
from thinwire.gateway.admit.inspector import Inspector
from thinwire.gateway.admit.intake import Intake, Load
from thinwire.gateway.admit.permissions import admit, known_route, permitted_route
from thinwire.gateway.billing.bookkeeper import Bookkeeper
from thinwire.gateway.billing.hold import HeldBatch, take_hold
from thinwire.gateway.billing.memory import Memory
from thinwire.gateway.billing.notices import tell_of_budgets
from thinwire.gateway.billing.own_limits import own_limits
from thinwire.gateway.billing.settle import NO_CHARGE, charge_for, settle
from thinwire.gateway.config.watcher import ConfigWatcher
from thinwire.gateway.custody.collector import Collector
from thinwire.gateway.custody.custodian import Custodian
from thinwire.gateway.failures import failure_of
from thinwire.gateway.identity.identify import identify, verify
from thinwire.gateway.identity.keyring import Keyring
from thinwire.gateway.observe.outcome import Outcome
from thinwire.gateway.observe.recorder import Recorder
from thinwire.gateway.rehearsal.rehearser import Rehearser
from thinwire.gateway.server.arrival import Arrival
from thinwire.gateway.server.receiver import Receiver
from thinwire.gateway.server.responder import Responder
from thinwire.gateway.upstream.attempts import Attempts
from thinwire.gateway.upstream.errand import Errand
from thinwire.gateway.upstream.relay import finish, relay
from thinwire.gateway.upstream.routing import ways_for
from thinwire.gateway.upstream.send import Sender
from thinwire.protocol.encoding import to_json
from thinwire.telemetry.gateway_metrics import GatewayMetrics
from thinwire.telemetry.metrics import Ending

_OWN_ANSWER: Final = [(b"content-type", b"application/json"), (b"cache-control", b"no-store")]


@dataclass(frozen=True, slots=True)
class Worker:
    """What the requests of one process share."""

    watcher: ConfigWatcher
    keyring: Keyring
    load: Load
    inspector: Inspector
    bookkeeper: Bookkeeper
    memory: Memory
    sender: Sender
    custodian: Custodian
    collector: Collector
    metrics: GatewayMetrics
    recorder: Recorder
    rehearser: Rehearser


async def handle(
    arrival: Arrival, receiver: Receiver, responder: Responder, worker: Worker
) -> None:
    config, intake, attempts = worker.watcher.current, Intake(worker.load), Attempts()
    caller = span = answer = refusal = None
    ending: Ending | None = None
    inquiry, charge = Inquiry(), NO_CHARGE
    try:
        # Identify.
        caller = await identify(arrival, worker.watcher, worker.keyring)
        known_route(arrival)
        config, key = worker.watcher.current, verify(caller)
        # Admit.
        route = permitted_route(arrival, key)
        await intake.read(arrival, receiver, route, config.settings.capacity)
        if not route.makes:  # what is being made must get its owner, and its bill, regardless
            receiver.on_disconnect(responder.abandon)  # which cancels this task
        if route.name in ("me", "telemetry"):
            told = await own_limits(key, worker.bookkeeper) if route.name == "me" else {}
            await responder.answer(200, _OWN_ANSWER, to_json(told))
            ending = "complete"
            return
        intake.body = inquiry.take(
            await worker.inspector.begin(arrival, intake.body, key, config.naming)
        )
        admitted = admit(arrival, caller, key, route, inquiry.found)
        await worker.custodian.check(admitted)
        # Route.
        known = await worker.memory.recall(admitted, config)
        ways = ways_for(admitted, known, len(intake.body), config)
        # Hold.
        held = await take_hold(admitted, config, worker.bookkeeper, known, [w.leg for w in ways])
        try:
            if held and key.origin == "sign-in":
                await tell_of_budgets(key, worker.bookkeeper, responder)
            # Send.
            span = worker.recorder.start_span(admitted, config)
            is_valid = partial(worker.inspector.is_valid, arrival, key)
            traced = span.headers if span else {}
            inquiry.go_on()  # in `observe`, the rules run while the upstream works
            answer = await worker.sender.send(
                ways,
                Errand(admitted, intake.body, traced, config, is_valid, inquiry.is_running),
                attempts,
            )
            responder.extra_headers += attempts.headers()
            if answer.body is None:  # a whole reply is settled first, lest its caller leave
                responder.verdict_headers = await inquiry.headers()
            answer = await worker.custodian.follow(answer, admitted, config)
            if route.makes:
                receiver.on_disconnect(responder.abandon)
            worker.rehearser.offer(admitted, intake.body, config)  # it is checked later
            if not key.settings.capture:
                intake.drop_body()
            # Relay all but the last bytes. The usage that passes is noted in `attempts.meter`.
            tail = await relay(answer, admitted, responder, config, worker.metrics)
            ending = tail.ending
        except BaseException:
            receiver.close()  # so that a caller who leaves now can't hide what went wrong
            raise
        finally:
            # Settle: exactly once, whatever happened, and before the caller has the whole reply.
            if isinstance(held, HeldBatch):  # which is settled when the batch has ended
                charge = await worker.collector.take_over(held, attempts.meter, answer)
            elif held:
                charge = charge_for(held, attempts.meter, attempts.late, config.prices)
                await settle(held, charge, attempts.meter, worker.bookkeeper, worker.memory)
        responder.verdict_headers = await inquiry.headers()
        await finish(answer, tail, responder)
    except (Exception, asyncio.CancelledError) as error:
        failure = failure_of(error, ending, responder)
        ending, refusal = failure.ending, failure.refusal
        receiver.close()
        if answer:
            answer.response.close()
        if responder.is_abandoned or isinstance(error, Exception):  # and not the end of a drain
            with suppress(asyncio.CancelledError):  # which may still come
                responder.verdict_headers = await inquiry.headers()
        if failure.error:
            await responder.fail(*failure.error, refusal.error_type if refusal else None)
    finally:
        receiver.close()
        responder.close()
        intake.close()
        if answer:
            answer.response.close()
        # Observe.
        sent, said = responder.sent, answer.refusal if answer else None
        outcome = Outcome(
            arrival, caller, inquiry.found, attempts, charge, sent, ending or "cut", refusal, said
        )
        worker.recorder.record(outcome, span, intake.body, config)
        if answer:
            worker.rehearser.price(outcome, config)
