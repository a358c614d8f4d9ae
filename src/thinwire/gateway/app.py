"""The ASGI app that each worker runs. It wires the parts together, and keeps them running."""

import asyncio
import multiprocessing
import signal
from pathlib import Path
from typing import Final

from starlette.types import Receive, Send
from starlette.types import Scope as ASGIScope

from thinwire.gateway.admin.app import Admin
from thinwire.gateway.admit.inspector import Inspector
from thinwire.gateway.admit.intake import Load
from thinwire.gateway.billing.bookkeeper import Bookkeeper
from thinwire.gateway.config.watcher import ConfigWatcher
from thinwire.gateway.failures import RETRY
from thinwire.gateway.log import log
from thinwire.gateway.observe.audit import AuditLog
from thinwire.gateway.observe.recorder import Recorder
from thinwire.gateway.pipeline import Worker, handle
from thinwire.gateway.server.arrival import arrival_of
from thinwire.gateway.server.connection import CONNECTION
from thinwire.gateway.server.receiver import Receiver
from thinwire.gateway.server.responder import Responder
from thinwire.gateway.upstream.send import Sender
from thinwire.ledger import open_ledger
from thinwire.telemetry.gateway_metrics import GatewayMetrics

_TICK_S: Final = 0.2
_PROBES: Final = (b"/healthz", b"/readyz")


class Gateway:
    def __init__(self, path: Path, simulator_url: str | None, admin_port: int | None) -> None:
        watcher, metrics = ConfigWatcher(path, simulator_url), GatewayMetrics()
        settings, audit = watcher.current.settings, None
        ledger = open_ledger(settings.ledger, folder=path.parent, lease_s=settings.budgets.lease_s)
        if settings.audit_log:
            audit = AuditLog(path.parent / settings.audit_log, metrics.audit_dropped.inc)
        self._admin, self._admin_port = Admin(watcher, ledger, metrics), admin_port
        self._worker = Worker(
            watcher,
            Load(),
            Inspector(),
            Bookkeeper(ledger, settings.budgets.lease_s),
            Sender(metrics),
            metrics,
            Recorder(metrics, audit, traces=settings.otel),
        )

    async def __call__(self, asgi: ASGIScope, receive: Receive, send: Send) -> None:
        if asgi["type"] == "lifespan":
            await self._live(receive, send)
        elif asgi["raw_path"] in _PROBES:
            await self._answer_probe(asgi["raw_path"], Responder(send, arrival_of(asgi).id))
        elif asgi["server"][1] == self._admin_port:
            await self._admin(asgi, receive, send)
        else:
            arrival, receiver = arrival_of(asgi), Receiver(receive, asgi["state"][CONNECTION])
            await handle(arrival, receiver, Responder(send, arrival.id), self._worker)

    async def _answer_probe(self, path: bytes, responder: Responder) -> None:
        budgets = self._worker.watcher.current.settings.budgets
        if path == b"/readyz" and self._worker.bookkeeper.is_down and not budgets.fail_open:
            await responder.fail(503, "The gateway can't reach its ledger.", RETRY)
        else:
            headers = [(b"content-type", b"application/json")]
            await responder.answer(200, headers, b'{"status":"ok"}')

    async def _live(self, receive: Receive, send: Send) -> None:
        """From the worker's start to its end: do the upkeep, and then close everything."""
        worker = self._worker
        await receive()
        await self._tick()
        await send({"type": "lifespan.startup.complete"})
        stopping = asyncio.ensure_future(receive())
        while not (await asyncio.wait([stopping], timeout=_TICK_S))[0]:
            await self._tick()
        for _ in range(100):  # requests that the end of the drain cancelled are still settling
            if worker.load.open_requests:
                await asyncio.sleep(0.05)
        await worker.bookkeeper.close()
        await worker.sender.close()
        worker.inspector.close()
        worker.recorder.close()
        await send({"type": "lifespan.shutdown.complete"})

    async def _tick(self) -> None:
        worker = self._worker
        try:
            await worker.watcher.refresh()
            await worker.bookkeeper.upkeep()
        except Exception:
            log.exception("Upkeep failed, and will be tried again.")
        worker.metrics.report_health(
            worker.sender.open_breakers(worker.watcher.current),
            config_ok=worker.watcher.error is None,
            unsettled=len(worker.bookkeeper.unsettled),
        )
        if (supervisor := multiprocessing.parent_process()) and not supervisor.is_alive():
            signal.raise_signal(signal.SIGTERM)  # a worker must not outlive its supervisor
