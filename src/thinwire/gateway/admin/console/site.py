"""Which page a path is, and what is shown when one can't be."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Final

from starlette.responses import HTMLResponse, Response

from thinwire.gateway.admin.access import Viewer
from thinwire.gateway.admin.console.health import Health
from thinwire.gateway.admin.console.look import Filling, Look
from thinwire.gateway.admin.console.pages import callers, counts, now, own, requests, spend
from thinwire.gateway.admin.console.rendering import content_policy, filled
from thinwire.gateway.admin.console.sources import Reports
from thinwire.gateway.billing.bookkeeper import Bookkeeper
from thinwire.gateway.config.watcher import ConfigWatcher
from thinwire.gateway.identity.keyring import Keyring
from thinwire.gateway.observe.pulse import Pulses
from thinwire.gateway.server.refusal import Refused
from thinwire.ledger import LedgerUnavailable
from thinwire.ledger.records import LedgerNote

HOME: Final = "overview"
PAGES: Final[Mapping[str, Callable[[Look], Awaitable[Filling | Response]]]] = {
    HOME: now.overview,
    "upstreams": now.upstreams,
    "spend": spend.spend,
    "spend.csv": spend.download,
    "keys": callers.keys,
    "key": callers.key,
    "teams": callers.teams,
    "team": callers.team,
    "requests": requests.requests,
    "request": requests.request,
    "refusals": counts.refusals,
    "findings": counts.findings,
    "misses": counts.misses,
    "savings": counts.savings,
    "rehearsal": counts.rehearsal,
}
_UPKEEP: Final = LedgerNote("the console's reports are being kept up", "", 60)
_UPKEEP_GAP_S: Final = 20


class Site:
    def __init__(
        self, watcher: ConfigWatcher, keyring: Keyring, bookkeeper: Bookkeeper, pulses: Pulses
    ) -> None:
        self._watcher, self._keyring, self._bookkeeper = watcher, keyring, bookkeeper
        self._sources, self._health = Reports(bookkeeper.ledger, keyring), Health(pulses)
        self._upkeep_due_s = time.monotonic() + 1

    async def answer(
        self, page: str, base: str, query: Mapping[str, str], viewer: Viewer
    ) -> Response:
        """Someone who is no administrator has only their own page."""
        await self._watcher.refresh()
        look = Look(
            page=page,
            base=base,
            query={name: value for name, value in query.items() if value},
            config=self._watcher.current,
            keyring=self._keyring,
            bookkeeper=self._bookkeeper,
            reports=self._sources,
            health=self._health,
        )
        show = (
            partial(own.own, key=viewer.key) if viewer.key and not viewer.is_admin else PAGES[page]
        )
        try:
            await look.maybe(look.choose_decimals())
            shown = await look.maybe(show(look)) or Filling(
                "problem.html", "Unknown", {"problem": ""}, 503
            )
        except Refused as error:
            title = "Not found" if error.status == 404 else "That view can't be shown"
            shown = Filling("problem.html", title, {"problem": str(error)}, error.status)
        if isinstance(shown, Response):
            return shown
        settings, is_person = look.config.settings, viewer.key and viewer.key.origin == "sign-in"
        frame = {
            "look": look,
            "title": shown.title,
            "usd": look.usd,
            "is_admin": viewer.is_admin,
            "viewer": viewer.key and viewer.name,
            "sign_out": is_person and settings.public("/console/sign-out"),
        }
        text = await asyncio.to_thread(filled, shown.template, {**shown.values, **frame})
        headers = {"content-security-policy": content_policy(settings.public())}
        return HTMLResponse(text.encode(errors="replace"), shown.status, headers)

    async def keep_up(self) -> None:
        """A chore. In each minute one worker of the deployment does it."""
        if self._bookkeeper.is_down or time.monotonic() < self._upkeep_due_s:
            return
        self._upkeep_due_s = time.monotonic() + _UPKEEP_GAP_S
        with suppress(LedgerUnavailable):
            if await self._bookkeeper.ledger.remember_first(_UPKEEP):
                for report in await self._sources.all():
                    await self._sources.snapshots.keep_up(report)

    async def close(self) -> None:
        self._health.close()
        await self._sources.snapshots.close()
