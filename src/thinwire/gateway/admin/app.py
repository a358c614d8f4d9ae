"""The admin port: `/metrics`, the status page and reports as JSON. All of them only read."""

import asyncio
import base64
import hmac
import time
from contextlib import suppress
from typing import Final

from prometheus_client import Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.types import Receive, Send
from starlette.types import Scope as ASGIScope

from thinwire.gateway.admin import status_page
from thinwire.gateway.admin.rehearsal_report import DAYS_WANTED, window_of
from thinwire.gateway.admin.reports import read_budgets
from thinwire.gateway.billing.bookkeeper import Bookkeeper
from thinwire.gateway.config.upstreams import secret_from
from thinwire.gateway.config.watcher import ConfigWatcher
from thinwire.gateway.rehearsal.scores import read_scores
from thinwire.http.destination import is_loopback
from thinwire.ledger import LedgerUnavailable
from thinwire.ledger.standing import Budget
from thinwire.protocol.encoding import to_json
from thinwire.protocol.errors import error_body
from thinwire.telemetry.gateway_metrics import GatewayMetrics

_PAGE_HEADERS: Final = {
    "content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    "cache-control": "no-store",
    "x-frame-options": "DENY",
}


class _Collected(Collector):
    def __init__(self, families: list[Metric]) -> None:
        self._families = families

    def collect(self) -> list[Metric]:
        return self._families


class Admin:
    def __init__(
        self, watcher: ConfigWatcher, bookkeeper: Bookkeeper, metrics: GatewayMetrics
    ) -> None:
        self._watcher, self._bookkeeper, self._metrics = watcher, bookkeeper, metrics
        variable = watcher.current.settings.admin_token_env
        self._token = secret_from(variable, "admin_token_env").encode() if variable else None

    async def __call__(self, asgi: ASGIScope, receive: Receive, send: Send) -> None:
        response = await self._respond(Request(asgi))
        await response(asgi, receive, send)

    async def _respond(self, request: Request) -> Response:
        if self._token is not None:
            if not hmac.compare_digest(_token_of(request), self._token):
                message = "Send the admin token as a Bearer token, or as the password."
                return PlainTextResponse(message, 401, {"www-authenticate": 'Basic realm="admin"'})
        elif not _names_loopback(request.headers.get("host", "")):
            # Or any web page could read this one, by pointing its own name at 127.0.0.1.
            return PlainTextResponse("To use another host name, set `admin_token_env`.", 403)
        if request.method not in ("GET", "HEAD"):
            return PlainTextResponse("This port only reads.", 405, {"allow": "GET, HEAD"})
        if request.scope["path"] == "/metrics":
            return await self._scrape()
        if request.scope["path"] in ("/", "/status"):
            page = await status_page.render(self._watcher, self._bookkeeper, self._metrics)
            return HTMLResponse(page, headers=_PAGE_HEADERS)
        if request.scope["path"] == "/admin/v1/rehearsal":
            return await self._rehearsal(request.query_params.get("days"))
        return PlainTextResponse("This port has /, /metrics and /admin/v1/rehearsal.", 404)

    async def _rehearsal(self, days: str | None) -> Response:
        if (window := window_of(days)) is None:
            return _json(error_body(400, f"`days` takes {DAYS_WANTED}."), 400)
        try:
            return _json(await read_scores(self._bookkeeper.ledger, window))
        except LedgerUnavailable as error:
            return _json(error_body(503, f"The ledger is down. {error}"), 503)

    async def _scrape(self) -> Response:
        bookkeeper, settings, budgets = self._bookkeeper, self._watcher.current.settings, []
        try:
            budgets = await read_budgets(bookkeeper.ledger, settings, time.time())
        except LedgerUnavailable as error:
            bookkeeper.lost(error)
        self._metrics.ledger_up.set(not bookkeeper.is_down)
        self._metrics.config_broken.set(bool(self._watcher.problems))
        text = await asyncio.to_thread(
            lambda: generate_latest(_Collected(self._metrics.collect() + _ledger_metrics(budgets)))
        )
        return Response(text, media_type="text/plain; version=0.0.4")


def _json(value: object, status: int = 200) -> Response:
    return Response(to_json(value), status, {"cache-control": "no-store"}, "application/json")


def _ledger_metrics(budgets: list[Budget]) -> list[Metric]:
    """Read at each scrape, so that every worker and replica reports the same."""
    families: list[Metric] = []
    for part in ("limit", "used", "held"):
        help = f"A budget's {part} amount, in dollars or tokens."
        family = GaugeMetricFamily(f"thinwire_budget_{part}", help, labels=("key", "budget"))
        for budget in budgets:
            family.add_metric((budget.key, budget.name), getattr(budget, part))
        families.append(family)
    return families


def _token_of(request: Request) -> bytes:
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return value.strip().encode() if scheme.lower() == "bearer" else b""


def _names_loopback(host: str) -> bool:
    return is_loopback(host[1:].partition("]")[0] if host[:1] == "[" else host.partition(":")[0])
