"""The admin port, and the console that people who sign in have on the public one."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Final, TypeVar
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response

from thinwire.gateway.admin.access import Gatekeeper, Viewer
from thinwire.gateway.admin.api import find_operation, json_body, query_of
from thinwire.gateway.admin.call import AdminCall
from thinwire.gateway.admin.console.site import HOME, PAGES, Site
from thinwire.gateway.admin.openapi import PREFIX
from thinwire.gateway.admin.scrape import scrape
from thinwire.gateway.billing.bookkeeper import Bookkeeper
from thinwire.gateway.config.errors import ConfigError
from thinwire.gateway.config.watcher import ConfigWatcher
from thinwire.gateway.identity.addresses import caller_address
from thinwire.gateway.identity.keyring import Keyring
from thinwire.gateway.observe.outcome import Happening
from thinwire.gateway.observe.recorder import Recorder
from thinwire.gateway.server.arrival import Arrival
from thinwire.gateway.server.pages import PAGE_HEADERS
from thinwire.gateway.server.refusal import Refused
from thinwire.gateway.server.throttle import Throttle
from thinwire.ledger import LedgerError, LedgerUnavailable
from thinwire.protocol.encoding import to_json
from thinwire.protocol.errors import error_body
from thinwire.telemetry.gateway_metrics import GatewayMetrics

T = TypeVar("T")

_CONSOLE: Final = b"/console"


class Admin:
    def __init__(
        self,
        watcher: ConfigWatcher,
        keyring: Keyring,
        bookkeeper: Bookkeeper,
        recorder: Recorder,
        metrics: GatewayMetrics,
        site: Site,
    ) -> None:
        self._watcher, self._keyring, self._bookkeeper = watcher, keyring, bookkeeper
        self._recorder, self._metrics, self._site = recorder, metrics, site
        self._gatekeeper = Gatekeeper(watcher, keyring)
        # They are apart, so that strangers at the console can't shut the admin port.
        self._port_tries, self._console_tries = Throttle(60, per_s=1), Throttle(60, per_s=1)

    async def at_port(self, arrival: Arrival, request: Request) -> Response:
        is_api = arrival.path.startswith(f"{PREFIX}/".encode())
        try:
            viewer = await self._tried(
                self._gatekeeper.at_admin_port, self._port_tries, arrival, request
            )
            _require_rights(viewer, page := _page_at(arrival.path))
            if is_api:
                response = await self._call(arrival, request, viewer)
            else:
                response = await self._read(arrival, request, viewer, page)
        except Refused as error:
            response = self._refuse(error, arrival, as_json=is_api)
        return _with_headers(response, arrival)

    async def console(self, arrival: Arrival, request: Request) -> Response:
        """For a path for which `is_of_the_console` is true."""
        page = _page_at(arrival.path.removeprefix(_CONSOLE) or b"/") or HOME
        try:
            door = self._gatekeeper.at_console
            if viewer := await self._tried(door, self._console_tries, arrival, request):
                _require_rights(viewer, page)
                base = "console/" * (arrival.path == _CONSOLE)
                response = await self._site.answer(page, base, request.query_params, viewer)
            else:
                view = urlencode({"view": f"{page}?{request.query_params}".removesuffix("?")})
                path = "/console/sign-in" + ("" if arrival.path == _CONSOLE else f"?{view}")
                response = RedirectResponse(self._watcher.current.settings.public(path), 303)
        except Refused as error:
            response = self._refuse(error, arrival, as_json=False)
        return _with_headers(response, arrival)

    async def _tried(
        self,
        door: Callable[[Arrival, Request], Awaitable[T]],
        tries: Throttle,
        arrival: Arrival,
        request: Request,
    ) -> T:
        """An address that keeps failing waits, even if its next guess would be right."""
        if not _is_a_try(arrival):
            return await door(arrival, request)
        tries.take(address := self._address(arrival))
        viewer = await door(arrival, request)
        tries.give_back(address)
        return viewer

    async def _read(
        self, arrival: Arrival, request: Request, viewer: Viewer, page: str | None
    ) -> Response:
        if arrival.method not in ("GET", "HEAD"):
            raise Refused(405, "route", "This page only reads.", headers={"allow": "GET, HEAD"})
        if page:
            return await self._site.answer(page, "", request.query_params, viewer)
        if arrival.path != b"/metrics":
            raise Refused(404, "route", f"This port has /, /metrics and {PREFIX}/openapi.json.")
        self._metrics.config_broken.set(bool(self._watcher.problems))
        text = await scrape(self._keyring, self._bookkeeper, self._metrics)
        return Response(text, media_type="text/plain; version=0.0.4")

    async def _call(self, arrival: Arrival, request: Request, viewer: Viewer) -> Response:
        operation, name = find_operation(arrival)
        await self._watcher.refresh()  # a team may have been added a moment ago
        call = AdminCall(
            *(self._watcher, self._keyring, self._bookkeeper.ledger, self._recorder),
            id=arrival.id,
            by=viewer.name,
            address=self._address(arrival),
            name=name,
            query=query_of(request, operation),
            body=await json_body(arrival, request) if operation.takes else {},
        )
        try:
            result = await operation.handler(call)
        except ConfigError as error:
            raise Refused(400, "request", str(error)) from None
        except LedgerUnavailable as error:
            doubt = " The change may not have been made: look, or repeat it." * (
                operation.method != "GET"
            )
            raise Refused(
                503, "ledger", f"The ledger is down. {error}{doubt}", retry=True
            ) from None
        except LedgerError as error:
            raise Refused(409, "ledger", str(error)) from None
        if operation.method != "GET":
            with suppress(LedgerUnavailable):  # so that this worker follows at once
                await self._keyring.stored.refresh()
        if isinstance(result, Response):
            return result
        return Response(to_json(result), operation.status, media_type="application/json")

    def _refuse(self, refusal: Refused, arrival: Arrival, *, as_json: bool) -> Response:
        if _is_a_try(arrival) and refusal.status in (401, 403, 503):
            happening = Happening(
                event="admin-refused",
                endpoint="admin",
                by=refusal.who,
                address=self._address(arrival),
                request_id=arrival.id,
                refusal=refusal,
            )
            self._recorder.note(happening, self._watcher.current)
        if not as_json:
            return PlainTextResponse(str(refusal), refusal.status, refusal.headers)
        body = to_json(error_body(refusal.status, str(refusal)))
        return Response(body, refusal.status, refusal.headers, "application/json")

    def _address(self, arrival: Arrival) -> str:
        return caller_address(arrival, self._watcher.current.trusted_proxies)


def is_of_the_console(path: bytes) -> bool:
    """On the public port."""
    return path == _CONSOLE or bool(
        path.startswith(_CONSOLE) and _page_at(path.removeprefix(_CONSOLE))
    )


def _page_at(path: bytes) -> str | None:
    if path in (b"/", b"/status"):
        return HOME
    name = path.decode("latin-1").removeprefix("/")
    return name if path.startswith(b"/") and name in PAGES else None


def _require_rights(viewer: Viewer, page: str | None) -> None:
    if page != HOME and not viewer.is_admin:
        message = f"{viewer.name} is not among the issuer's `admins`."
        raise Refused(403, "grant", message, who=viewer.name)


def _with_headers(response: Response, arrival: Arrival) -> Response:
    for name, value in {**PAGE_HEADERS, "request-id": arrival.id}.items():
        response.headers.setdefault(name, value)
    return response


def _is_a_try(arrival: Arrival) -> bool:
    """A browser's first visit, with no password yet, is not."""
    return arrival.method not in ("GET", "HEAD") or b"authorization" in arrival.headers
