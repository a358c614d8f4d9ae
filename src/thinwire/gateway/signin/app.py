"""Finds a sign-in route, limits its size and its rate, and audits what is refused."""

from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Final
from urllib.parse import parse_qsl

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from thinwire.gateway.config.active import ActiveConfig
from thinwire.gateway.identity.addresses import caller_address
from thinwire.gateway.identity.providers import ProviderFault
from thinwire.gateway.log import log
from thinwire.gateway.server.arrival import Arrival
from thinwire.gateway.server.pages import PAGE_HEADERS
from thinwire.gateway.server.refusal import Refused, ledger_is_down
from thinwire.gateway.server.small_body import read_small_body
from thinwire.gateway.signin import browser, endpoints
from thinwire.gateway.signin.visit import Desk, SignInVisit
from thinwire.ledger import LedgerUnavailable
from thinwire.protocol.oauth import DEVICE_GRANT

_Handler = Callable[[SignInVisit], Awaitable[Response]]

_MOST_BYTES: Final = 40 * 1024
_FOR_PROGRAMS: Final[dict[tuple[str, bytes], _Handler]] = {
    ("GET", b"/.well-known/oauth-authorization-server"): endpoints.describe,
    ("POST", b"/oauth/device_authorization"): endpoints.authorize_device,
    ("POST", b"/oauth/token"): endpoints.give_token,
    ("POST", b"/v1/oauth/token"): endpoints.give_token,
    ("POST", b"/oauth/revoke"): endpoints.revoke,
}
_ROUTES: Final[dict[tuple[str, bytes], _Handler]] = _FOR_PROGRAMS | {
    ("GET", b"/device"): browser.show_code,
    ("POST", b"/device"): browser.confirm_code,
    ("GET", b"/oauth/callback"): browser.come_back,
    ("GET", b"/console/sign-in"): browser.sign_in_to_console,
    ("POST", b"/console/sign-out"): browser.sign_out_of_console,
}
_OAUTH_ERRORS: Final = {
    401: "invalid_grant",
    403: "access_denied",
    429: "slow_down",
    503: "temporarily_unavailable",
}


async def answer(
    arrival: Arrival, request: Request, desk: Desk, config: ActiveConfig
) -> Response | None:
    """`None` if the path is not one of these."""
    if not (handler := _ROUTES.get(route := (arrival.method, arrival.path))):
        return None
    address, fields = caller_address(arrival, config.trusted_proxies), defaultdict[str, str](str)
    visit = SignInVisit(desk, request, arrival.id, address, fields, config)
    try:
        fields.update(await _fields_of(arrival, request))
        desk.requests.take(address)
        response = await handler(visit)
    except (Refused, ProviderFault, LedgerUnavailable) as error:
        refusal = _audited(_as_refusal(error, desk), visit)
        response = _oauth_error(refusal, visit) if route in _FOR_PROGRAMS else _page(refusal, visit)
        response.headers.update(refusal.headers)
    response.headers.update({**PAGE_HEADERS, "request-id": arrival.id})
    return response


async def _fields_of(arrival: Arrival, request: Request) -> dict[str, str]:
    if len(arrival.query) > _MOST_BYTES:
        raise Refused(414, "size", f"The query is over the limit of {_MOST_BYTES:,} bytes.")
    if request.method == "GET":
        return dict(request.query_params)
    body = await read_small_body(arrival, request, _MOST_BYTES)
    try:
        if "json" not in request.headers.get("content-type", ""):
            return dict(parse_qsl(body.decode()))
        given = msgspec.json.decode(body or b"{}", type=dict)
    except (ValueError, RecursionError):
        raise Refused(400, "request", "The body must be a form, or a JSON object.") from None
    return {name: value for name, value in given.items() if isinstance(value, str)}


def _as_refusal(error: Refused | ProviderFault | LedgerUnavailable, desk: Desk) -> Refused:
    if isinstance(error, LedgerUnavailable):
        return ledger_is_down("who is signed in")
    if isinstance(error, Refused):
        return error
    with suppress(Refused):
        desk.complaints.take(str(error))
        log.error("Signing in fails at the identity provider: %s.", error)
    return error.refusal()


def _audited(refusal: Refused, visit: SignInVisit) -> Refused:
    """An address that keeps failing is told to wait, and can't fill the audit log."""
    if refusal.status != 429:
        try:
            visit.desk.attempts.take(visit.address)
        except Refused as too_many:
            return too_many if refusal.status < 500 else refusal
        visit.audit("sign-in-refused", None, refusal)
    return refusal


def _oauth_error(refusal: Refused, visit: SignInVisit) -> Response:
    is_eager_poll = refusal.status == 429 and visit.fields["grant_type"] == DEVICE_GRANT
    error = _OAUTH_ERRORS.get(refusal.status, "invalid_request")
    return endpoints.oauth_error(400 if is_eager_poll else refusal.status, error, str(refusal))


def _page(refusal: Refused, visit: SignInVisit) -> Response:
    return browser.page("Not signed in", refusal.status, problem=str(refusal), request_id=visit.id)
