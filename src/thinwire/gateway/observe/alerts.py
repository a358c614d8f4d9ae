"""Posts to a webhook when a budget passes a threshold. No request waits for any of it.

What is due follows from the ledger's balances, so nothing is lost if a worker dies. A note in the
ledger says who is sending an alert, and then that it has been sent, so only one of them sends it.
"""

import time
from collections.abc import Iterator
from typing import Final, NamedTuple

from thinwire.gateway.billing.bookkeeper import Bookkeeper
from thinwire.gateway.billing.own_limits import described
from thinwire.gateway.billing.wording import timestamp
from thinwire.gateway.config.active import ActiveConfig
from thinwire.gateway.identity.holders import caps_of_holders
from thinwire.gateway.identity.keyring import Keyring
from thinwire.gateway.log import log
from thinwire.http.aiohttp_transport import AiohttpTransport
from thinwire.http.fetch import FETCH_TIMEOUT_S
from thinwire.http.webhook import post_to_webhook
from thinwire.ledger import LedgerUnavailable
from thinwire.ledger.records import TOTAL, LedgerNote, kind_of, name_of, shown_scope
from thinwire.ledger.standing import Budget, read_standing
from thinwire.protocol.api import JSONObject
from thinwire.telemetry.gateway_metrics import GatewayMetrics

_SWEEP_S: Final = 30
"""How often all budgets are looked at, for spend that no living worker booked."""
_FIRST_PAUSE_S: Final = 0.5
_LONGEST_PAUSE_S: Final = 60
_GRACE_S: Final = 86_400
"""An alert is tried for this long after its period has ended."""
_SENT: Final = "sent"


class Alert(NamedTuple):
    budget: Budget
    percent: float

    @property
    def id(self) -> str:
        budget = self.budget
        return f"{budget.period} {budget.name} {self.percent:g} {shown_scope(budget.key)}"

    @property
    def left_s(self) -> float:
        return self.budget.resets_s + _GRACE_S - time.time()


class Alerter:
    def __init__(self, bookkeeper: Bookkeeper, keyring: Keyring, metrics: GatewayMetrics) -> None:
        self._bookkeeper, self._keyring, self._metrics = bookkeeper, keyring, metrics
        self._due: dict[str, Alert] = {}
        self._sent: dict[str, Alert] = {}
        """By anyone. One that is also still due has been posted, but not noted in the ledger."""
        self._sweep_at_s = self._retry_at_s = 0.0
        self._pause_s = _FIRST_PAUSE_S

    async def tick(self, config: ActiveConfig) -> None:
        scopes, self._bookkeeper.charged_scopes = self._bookkeeper.charged_scopes, set()
        if config.webhook is None:
            return
        try:
            await self._look(config, scopes)
            for alert in list(self._due.values()):
                if time.monotonic() >= self._retry_at_s:
                    await self._send(alert, config.webhook)
        except LedgerUnavailable:
            self._sweep_at_s = 0  # to find what was booked late
            self._bookkeeper.charged_scopes |= scopes  # a sweep does not look at people

    async def _look(self, config: ActiveConfig, scopes: set[str]) -> None:
        settings, ledger = self._keyring.stored.in_config(), self._bookkeeper.ledger
        is_sweep = time.monotonic() >= self._sweep_at_s
        if not (scopes or is_sweep):
            return
        caps = settings.caps(None if is_sweep else scopes)
        caps += await self._bookkeeper.ask(caps_of_holders, ledger, settings, scopes)
        for budget in await self._bookkeeper.ask(read_standing, ledger, caps, time.time()):
            for alert in _passed(budget, config.alert_percents):
                if alert.id not in self._sent:
                    self._due.setdefault(alert.id, alert)
        if is_sweep:
            self._sweep_at_s = time.monotonic() + _SWEEP_S
            self._due = {id: alert for id, alert in self._due.items() if alert.left_s > 0}
            self._sent = {id: alert for id, alert in self._sent.items() if alert.left_s > 0}

    async def _send(self, alert: Alert, webhook: str) -> None:
        ask, ledger, name = self._bookkeeper.ask, self._bookkeeper.ledger, f"alert {alert.id}"
        if alert.id not in self._sent:
            if not await ask(
                ledger.remember_first, LedgerNote(name, "sending", 3 * FETCH_TIMEOUT_S)
            ):
                if (await ask(ledger.recall, [name])).get(name) == _SENT:
                    self._sent[alert.id] = self._due.pop(alert.id)
                return
            if failure := await post_to_webhook(
                webhook, _text(alert), _fields(alert), AiohttpTransport
            ):
                self._failed(failure)
                await ask(ledger.remember, [LedgerNote(name, "failed", 0)])
                return
            self._sent[alert.id], self._pause_s = alert, _FIRST_PAUSE_S
        await ask(ledger.remember, [LedgerNote(name, _SENT, alert.left_s)])
        del self._due[alert.id]

    def _failed(self, failure: str) -> None:
        self._metrics.alert_failures.inc()
        log.warning(
            "The alerts' webhook failed (%s). Trying again in %g s.", failure, self._pause_s
        )
        self._retry_at_s = time.monotonic() + self._pause_s
        self._pause_s = min(2 * self._pause_s, _LONGEST_PAUSE_S)


def _passed(budget: Budget, percents: tuple[float, ...]) -> Iterator[Alert]:
    share = round(100 * budget.share, 9) if budget.used else 0
    return (Alert(budget, percent) for percent in percents if share >= percent)


def _text(alert: Alert) -> str:
    budget = alert.budget
    who = f"The {kind_of(budget.key)} {name_of(budget.key)}"
    who = "The gateway's total" if budget.key == TOTAL else who
    spent = f"{budget.amount(budget.used)} of {budget.amount(budget.limit)}"
    reset = f"It resets at {timestamp(budget.resets_s)}."
    return f"{who} has reached {alert.percent:g}% of its {budget.name}: {spent}. {reset}"


def _fields(alert: Alert) -> JSONObject:
    scope = alert.budget.key
    whose = {kind: name_of(scope) if kind == kind_of(scope) else None for kind in ("key", "team")}
    return {"id": alert.id, **whose, "percent": alert.percent, **described(alert.budget)}
