"""The ASGI app: it takes each call through the phases, and owns what the calls share."""

import asyncio
import multiprocessing
import signal
from pathlib import Path
from typing import Final

from starlette.types import Receive, Scope, Send

from thinwire.gateway.admin.app import Admin
from thinwire.gateway.admit.intake import CallerLeft, Intake, busy
from thinwire.gateway.billing.bookkeeper import Bookkeeper
from thinwire.gateway.billing.hold import reserve
from thinwire.gateway.billing.settle import settle
from thinwire.gateway.config.active import SettingsFile, log
from thinwire.gateway.identity.identify import authenticate
from thinwire.gateway.observe.audit import AuditLog
from thinwire.gateway.server.responder import Call, Refused
from thinwire.gateway.server.routes import MESSAGES
from thinwire.gateway.upstream.relay import relay
from thinwire.gateway.upstream.send import Forwarder, Unreachable
from thinwire.ledger import open_ledger
from thinwire.telemetry.gateway_metrics import GatewayMetrics
from thinwire.telemetry.tracing import Span

_TICK_S: Final = 0.2
_PROBES: Final = (b"/healthz", b"/readyz")
_RETRY: Final = {"x-should-retry": "true"}


class Gateway:
    def __init__(self, path: Path, simulator_url: str | None, admin_port: int | None) -> None:
        self._file = SettingsFile(path, simulator_url)
        config, self._admin_port = self._file.current.config, admin_port
        lease_s = config.budgets.lease_s
        ledger = open_ledger(config.ledger, folder=path.parent, lease_s=lease_s)
        self._bookkeeper = Bookkeeper(ledger, lease_s)
        self._metrics = GatewayMetrics()
        self._admin = Admin(self._file, ledger, self._metrics)
        self._intake = Intake()
        self._traces = config.otel
        self._audit = None
        if config.audit_log:
            self._audit = AuditLog(path.parent / config.audit_log, self._metrics.audit_dropped.inc)
        self._open_calls = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._live(receive, send)
            return
        call = Call(scope, receive, send, self._file.current)
        if scope["raw_path"] in _PROBES:
            await self._answer_probe(call)
        elif scope["server"][1] == self._admin_port:
            await self._admin(scope, receive, send)
        else:
            await self._serve(call)

    async def _serve(self, call: Call) -> None:
        self._open_calls += 1
        try:
            try:
                await self._phases(call)
            finally:
                call.stop_watching()
                await self._settle(call)
        except Refused as refusal:
            call.ending, call.refusal = "refused", refusal.reason
            await call.fail(refusal.status, str(refusal), refusal.headers)
        except Unreachable as error:
            call.ending = "unreachable"
            await call.fail(error.status, str(error), _RETRY)
        except (CallerLeft, asyncio.CancelledError) as error:
            # Only two things cancel a call: its caller's leaving, and the end of a drain.
            has_left = call.is_abandoned or isinstance(error, CallerLeft)
            call.ending = call.ending or ("abandoned" if has_left else "cut")
            if not has_left and (call.ending == "cut" or call.status is None):
                await call.fail(503, "The gateway shut down before this reply was whole.", _RETRY)
        except Exception as error:
            # Not its message, which could quote a header or a body.
            frames = error.__traceback__
            log.error("Internal error.", exc_info=(type(error), Exception(type(error)), frames))
            call.ending = call.ending or "cut"
            await call.fail(500, "The gateway failed. Its log has the cause.", _RETRY)
        finally:
            self._open_calls -= 1
            self._record(call)
            self._intake.release(call)

    async def _phases(self, call: Call) -> None:
        key, route = await authenticate(call, self._file)
        if self._open_calls > (limit := call.settings.config.limits.open_requests):
            raise busy(f"{limit:,} open requests")
        await self._intake.read_body(call, route)
        call.watch_caller()
        await self._intake.check(call, key, route)
        if route is MESSAGES:
            await reserve(call, key, self._bookkeeper)
            if self._traces:
                carried = {name: call.header(name.encode()) for name in Span.HEADERS}
                call.span = Span(call.model_label, call.inspection.max_tokens, carried)
        answer = await self._forwarder.forward(call, route)
        if not key.config.capture:
            self._intake.release(call)
        await relay(call, answer, self._metrics, self._settle)

    async def _settle(self, call: Call) -> None:
        await settle(call, self._bookkeeper)

    def _record(self, call: Call) -> None:
        key, request, meter = call.key.name if call.key else "", call.inspection, call.meter
        ending = call.ending or "cut"
        self._metrics.finished(key, call.model_label, ending, call.cost)
        if request.findings:
            self._metrics.found(key, request.findings)
        if call.refusal:
            self._metrics.refused(key, call.refusal)
        is_comparable = request.model in call.settings.known_models and not request.other_models
        if meter.model and call.upstream and is_comparable:
            moved = self._forwarder.upstreams.model_changed(
                call.upstream, request.model, meter.model
            )
            self._metrics.answered(request.model, moved=moved)
        if call.span:
            call.span.end(ending, call.cost, meter.model, meter.message_id, meter.stop_reason)
        if self._audit:
            self._audit.add(call, call.body)

    async def _answer_probe(self, call: Call) -> None:
        is_stuck = self._bookkeeper.is_down and not call.settings.config.budgets.fail_open
        if call.scope["raw_path"] == b"/readyz" and is_stuck:
            await call.fail(503, "The gateway can't reach its ledger.", _RETRY)
        else:
            await call.answer(200, [(b"content-type", b"application/json")], b'{"status":"ok"}')

    async def _live(self, receive: Receive, send: Send) -> None:
        await receive()
        self._forwarder = Forwarder(self._metrics)
        await self._tick()
        await send({"type": "lifespan.startup.complete"})
        stopping = asyncio.ensure_future(receive())
        while not (await asyncio.wait([stopping], timeout=_TICK_S))[0]:
            await self._tick()
        for _ in range(100):  # calls that the end of the drain cancelled are still settling
            if self._open_calls:
                await asyncio.sleep(0.05)
        await self._bookkeeper.close()
        await self._forwarder.close()
        self._intake.close()
        if self._audit:
            self._audit.close()
        await send({"type": "lifespan.shutdown.complete"})

    async def _tick(self) -> None:
        try:
            await self._file.refresh()
            await self._bookkeeper.upkeep()
        except Exception:
            log.exception("Upkeep failed, and will be tried again.")
        breakers = self._forwarder.upstreams.breakers
        self._metrics.report_health(
            {each.name: breakers[each.name].is_open for each in self._file.current.upstreams},
            config_ok=self._file.error is None,
            unsettled=len(self._bookkeeper.unsettled),
        )
        if (supervisor := multiprocessing.parent_process()) and not supervisor.is_alive():
            signal.raise_signal(signal.SIGTERM)  # a worker must not outlive its supervisor
