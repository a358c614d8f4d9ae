"""Signs in at a gateway by the device flow, and keeps the session in a file for that gateway.

A refresh token stays the same for its whole session, so commands that run at once need no lock.
"""

import hashlib
import time
from collections.abc import Callable
from pathlib import Path
from typing import Final, Literal, TypeVar
from urllib.parse import urlencode, urlsplit

import msgspec

from thinwire.common.errors import AnthropicError
from thinwire.common.files import write_atomically
from thinwire.http.destination import is_loopback
from thinwire.http.fetch import FORM
from thinwire.platforms import environment
from thinwire.protocol.errors import APIError
from thinwire.protocol.oauth import DEVICE_GRANT
from thinwire.remote.calls import base_of, call, unexpected

T = TypeVar("T")

_RENEW_WITHIN_S: Final = 600
"""Claude Code keeps what its helper printed for five minutes."""


class Session(msgspec.Struct, frozen=True):
    url: str
    access_token: str
    refresh_token: str
    renew_s: float
    expires_s: float
    version: Literal[1] = 1

    def __repr__(self) -> str:
        return f"Session({self.url})"


class DeviceCodes(msgspec.Struct):
    device_code: str
    user_code: str
    verification_uri_complete: str
    expires_in: float
    interval: float = 5


class _Tokens(msgspec.Struct):
    access_token: str
    expires_in: float
    refresh_token: str = ""


class _Declined(APIError):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def gateway_url(folder: Path, given: str | None) -> str:
    """The one that is given, or in the environment, or else the only one with a session."""
    if not (url := given or environment.base_url()):
        if len(files := list(folder.glob("session-*.json"))) != 1:
            raise AnthropicError("Name the gateway: pass --base-url, or set ANTHROPIC_BASE_URL.")
        return _read(files[0]).url
    return base_of(url, "--base-url (or ANTHROPIC_BASE_URL)")


def has_session(folder: Path, url: str) -> bool:
    return _file(folder, url).exists()


def log_in(folder: Path, url: str, show: Callable[[DeviceCodes], None]) -> None:
    """`show` tells the person where to go. It returns once they have signed in there."""
    if not (url.lower().startswith("https:") or is_loopback(urlsplit(url).hostname or "")):
        raise AnthropicError(
            "Signing in needs an https URL, unless the gateway is on this machine."
        )
    show(codes := _post(url, "device_authorization", DeviceCodes))
    give_up_s, pause_s = time.monotonic() + codes.expires_in, max(codes.interval, 1)
    while time.monotonic() < give_up_s:
        time.sleep(pause_s)
        try:
            tokens = _post(
                url, "token", _Tokens, grant_type=DEVICE_GRANT, device_code=codes.device_code
            )
        except _Declined as error:
            if error.code not in ("authorization_pending", "slow_down", "temporarily_unavailable"):
                raise
            pause_s += 5 * (error.code == "slow_down")
        else:
            _save(folder, url, tokens)
            return
    raise APIError("The code has expired. Run `thinwire login` again.")


def access_token(folder: Path, url: str) -> str:
    """Renewed if it is near its end. While that fails for a passing cause, the old one serves."""
    again = f"Run `thinwire login --base-url {url}`."
    if not has_session(folder, url):
        raise APIError(f"You are not signed in at {url}. {again}")
    session = _read(_file(folder, url))
    try:
        if session.refresh_token and time.time() >= session.renew_s:
            form = {"grant_type": "refresh_token", "refresh_token": session.refresh_token}
            return _save(folder, url, _post(url, "token", _Tokens, **form)).access_token
    except APIError as error:
        if isinstance(error, _Declined) and error.code == "invalid_grant":
            raise APIError(f"{error} {again}") from None
        if time.time() >= session.expires_s:
            raise
    if time.time() >= session.expires_s:
        raise APIError(f"Your session has expired. {again}")
    return session.access_token


def log_out(folder: Path, url: str) -> bool:
    """False if there was no session. The file stays unless the gateway has ended it."""
    if was_signed_in := has_session(folder, url):
        session = _read(file := _file(folder, url))
        _post(url, "revoke", dict, token=session.refresh_token or session.access_token)
        file.unlink(missing_ok=True)
    return was_signed_in


def _post(url: str, endpoint: str, kind: type[T], **form: str) -> T:
    status, answer = call("POST", f"{url}/oauth/{endpoint}", FORM, urlencode(form).encode())
    match answer:
        case {"error": str(code), "error_description": str(message)}:
            raise _Declined(code, message)
    try:
        return msgspec.convert(answer if status == 200 else None, kind)
    except msgspec.ValidationError:
        raise unexpected(url, status, "a gateway at which people can sign in") from None


def _file(folder: Path, url: str) -> Path:
    digest = hashlib.sha256(url.lower().encode(errors="replace")).hexdigest()
    return folder / f"session-{digest[:16]}.json"


def _read(file: Path) -> Session:
    try:
        return msgspec.json.decode(file.read_bytes(), type=Session)
    except (OSError, ValueError, RecursionError):
        remedy = "Delete it, and run `thinwire login`."
        raise AnthropicError(f"{file} can't be read as a session. {remedy}") from None


def _save(folder: Path, url: str, tokens: _Tokens) -> Session:
    expires_s = time.time() + tokens.expires_in
    renew_s = expires_s - min(_RENEW_WITHIN_S, tokens.expires_in * 0.9)
    session = Session(url, tokens.access_token, tokens.refresh_token, renew_s, expires_s)
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        write_atomically(_file(folder, url), msgspec.json.encode(session), new_mode=0o600)
    except OSError as error:
        raise AnthropicError(f"Can't keep the session in {folder}: {error.strerror}.") from None
    return session
