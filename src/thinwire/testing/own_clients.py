"""Turns thinwire's clients to the stand-in.

They are caught at `Platform.send`. There a cloud's request is still in first-party form, and no
credential has been looked for, so one stand-in serves them all.
"""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from functools import cache, partial
from typing import Any

from msgspec.structs import replace

from thinwire.http.deadlines import Deadlines
from thinwire.http.destination import Destination
from thinwire.http.transport import Request, Response, Transport
from thinwire.platforms.anthropic import FirstParty
from thinwire.platforms.base import Platform, merged
from thinwire.platforms.cloud import COUNTING, MESSAGES, Cloud
from thinwire.protocol.envelope import Envelope
from thinwire.testing import waits
from thinwire.testing.diversion import Diversion
from thinwire.testing.patching import wrap
from thinwire.testing.stand_in import Onward, Simulation


def divert(diversion: Diversion, stack: ExitStack) -> None:
    wrap(stack, FirstParty, "require_credential", partial(_require_credential, diversion))
    for kind in (FirstParty, Cloud):
        wrap(stack, kind, "send", partial(_send, diversion))


def _is_diverted(diversion: Diversion, platform: Platform) -> bool:
    """Not if it reaches the stand-in by itself, or is aimed at a server of the test's own."""
    is_taken = diversion.takes(platform.base_url)
    waits.are_real.set(not is_taken)
    return is_taken and (platform.base_url != diversion.url or bool(platform.destination.proxy))


def _require_credential(
    diversion: Diversion,
    require: Callable[..., None],
    platform: Platform,
    headers: Mapping[str, str],
) -> None:
    if not _is_diverted(diversion, platform) or diversion.stand_in.is_live:
        require(platform, headers)


async def _send(
    diversion: Diversion,
    send: Callable[..., Any],
    platform: Platform,
    transport: Transport,
    request: Request,
    deadlines: Deadlines,
) -> Response:
    stand_in = diversion.stand_in
    onward = Onward(lambda: platform.destination, partial(send, platform))
    path, _, query = request.target.partition("?")
    if isinstance(stand_in, Simulation) and diversion.takes(platform.base_url):
        request = replace(request, headers=[*request.headers, stand_in.stamp()])
        if isinstance(platform, Cloud) and path in (MESSAGES, COUNTING):
            request = _with_first_party_model(request, platform)
    if not _is_diverted(diversion, platform):
        return await onward.send(transport, request, deadlines)
    if isinstance(platform, Cloud) and (answer := platform.own_answer(path, query)):
        return answer
    if platform.base_url != diversion.url:
        request = replace(
            request, headers=stand_in.headers_for(merged(request.headers), onward).items()
        )
    return await _transport(type(transport), diversion.url).send(request, deadlines)


def _with_first_party_model(request: Request, platform: Platform) -> Request:
    with suppress(ValueError, RecursionError):  # the simulator will say what is wrong
        envelope = Envelope(request.body or b"")
        if (model := platform.model_of(given := str(envelope.get("model")))) != given:
            return replace(request, body=envelope.changed({"model": model}))
    return request


@cache
def _transport(kind: Any, url: str) -> Transport:
    """Sync or async, as the client's own is."""
    transport: Transport = kind(Destination(url, "", None))
    return transport
