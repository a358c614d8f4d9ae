"""The pages of a sign-in: confirm the code, go to the provider, and come back.

A random cookie ties the three together. Our form carries a value that is made from it, so no other
site can post a code of its own, and only the browser that began a sign-in can end it.
"""

import hmac
import secrets
from functools import cache
from pathlib import Path
from typing import Any, Final

import msgspec
from jinja2 import Environment, Template
from starlette.responses import HTMLResponse, RedirectResponse, Response

from thinwire.contract.wording import shown
from thinwire.gateway.config.hashing import hash_of
from thinwire.gateway.identity.own_tokens import issue_access
from thinwire.gateway.server.refusal import Refused
from thinwire.gateway.signin import oidc
from thinwire.gateway.signin.cookies import BROWSER, CONSOLE, cookie_of, set_cookie
from thinwire.gateway.signin.devices import DEVICE_S, Device, device_by_user_code
from thinwire.gateway.signin.sealing import derived, seal
from thinwire.gateway.signin.sessions import end_session
from thinwire.gateway.signin.visit import SignInVisit
from thinwire.ledger.records import LedgerNote

_FOR_THE_CONSOLE: Final = "console"
"""Such a sign-in's purpose is the path to come back to, which begins with this."""
_LONGEST_VIEW: Final = 2000
_AGAIN: Final = "Start again, from the program or the page that sent you here."


def page(title: str, status: int = 200, **parts: Any) -> Response:
    return HTMLResponse(_template().render(title=title, **parts), status)


async def show_code(visit: SignInVisit) -> Response:
    """Following a link is never enough: it takes a click here."""
    typed, issuer = visit.fields["user_code"], visit.issuer
    if not typed:
        return page("Sign in", asks_for_code=True)
    if not (device := await _pending(visit, typed)):
        problem = "That code is wrong, used or expired. Check it, or start again."
        return page("Sign in", 400, asks_for_code=True, problem=problem)
    browser = _browser(visit)
    response = page("Sign in", device=device, issuer=issuer.name, proof=derived(browser, "form"))
    return _with_cookie(response, visit, browser)


async def confirm_code(visit: SignInVisit) -> Response:
    browser, proof = _browser(visit), visit.fields["proof"].encode(errors="replace")
    if not hmac.compare_digest(proof, derived(browser, "form").encode()):
        message = f"This did not come from the gateway's own page, or cookies are off. {_AGAIN}"
        raise Refused(403, "token", message)
    if not (device := await _pending(visit, visit.fields["user_code"])):
        raise Refused(400, "expired", f"That code has been used, or has expired. {_AGAIN}")
    if visit.fields["deny"]:
        await _deny(visit, device)
        return page("Sign-in cancelled", text="The program that asked gets nothing.")
    return await _to_provider(visit, device.user_code)


async def sign_in_to_console(visit: SignInVisit) -> Response:
    visit.desk.attempts.take(visit.address)
    view = visit.fields["view"][:_LONGEST_VIEW]
    return await _to_provider(visit, _FOR_THE_CONSOLE + (f"/{view}" if view else ""))


async def sign_out_of_console(visit: SignInVisit) -> Response:
    await end_session(visit, cookie_of(visit.request, CONSOLE, visit.public_url))
    response = page("Signed out", link=(f"{visit.public_url}/console", "Sign in again"))
    set_cookie(response, CONSOLE, visit.public_url, "", 0)
    return response


async def come_back(visit: SignInVisit) -> Response:
    """From the provider."""
    ledger, secret = visit.desk.ledger, derived(_browser(visit), f"state {visit.fields['state']}")
    purpose = (await ledger.recall([_name(secret)])).get(_name(secret), "")
    is_for_the_console = purpose.startswith(_FOR_THE_CONSOLE)
    device = None if is_for_the_console else await device_by_user_code(ledger, purpose)
    if not (is_for_the_console or (device and device.state == "pending")):
        message = f"This sign-in has expired, or was begun in another browser. {_AGAIN}"
        raise Refused(400, "expired", message)
    await ledger.remember([LedgerNote(_name(secret), "", 0)])
    try:
        if error := visit.fields["error"] or not visit.fields["code"]:
            message = f"The provider did not sign you in ({shown(error)}). {_AGAIN}"
            raise Refused(403, "token", message)
        subject, provider_token = await oidc.redeem(visit, visit.fields["code"], secret)
        key = await visit.key_of(subject)
    except Refused:
        if device:
            await _deny(visit, device)
        raise
    visit.audit("signed-in", key)
    if device is None:
        life_s = visit.issuer.session_s
        response = RedirectResponse(f"{visit.public_url}/{purpose}", 303)
        token = await issue_access(ledger, subject, life_s)
        set_cookie(response, CONSOLE, visit.public_url, token, life_s)
        return response
    sealed = seal(provider_token, visit.config.client_secret)
    approved = msgspec.structs.replace(device, state="approved", subject=subject, sealed=sealed)
    await ledger.remember([approved.note])
    team = f", in the team {key.settings.team}" if key.settings.team else ""
    text = f"You are {key.name}{team}. Go back to your terminal: you can close this page."
    return page("Signed in", text=text, link=(f"{visit.public_url}/console", "See your spend"))


async def _pending(visit: SignInVisit, typed: str) -> Device | None:
    visit.desk.guesses.take(visit.address)
    if device := await device_by_user_code(visit.desk.ledger, typed):
        visit.desk.guesses.give_back(visit.address)
    return device if device and device.state == "pending" else None


async def _deny(visit: SignInVisit, device: Device) -> None:
    await visit.desk.ledger.remember([msgspec.structs.replace(device, state="denied").note])


async def _to_provider(visit: SignInVisit, purpose: str) -> Response:
    browser, state = _browser(visit), secrets.token_urlsafe(16)
    url = await oidc.authorization_url(visit, state, secret := derived(browser, f"state {state}"))
    await visit.desk.ledger.remember([LedgerNote(_name(secret), purpose, DEVICE_S)])
    return _with_cookie(RedirectResponse(url, 303), visit, browser)


def _name(secret: str) -> str:
    return f"signing in {hash_of(secret)}"


def _browser(visit: SignInVisit) -> str:
    """With no cookie it is a new one, from which nothing was made."""
    return cookie_of(visit.request, BROWSER, visit.public_url) or secrets.token_urlsafe(32)


def _with_cookie(response: Response, visit: SignInVisit, browser: str) -> Response:
    set_cookie(response, BROWSER, visit.public_url, browser, DEVICE_S)
    return response


@cache
def _template() -> Template:
    text = Path(__file__).with_name("page.html").read_text("utf-8")
    return Environment(autoescape=True, trim_blocks=True).from_string(text)
