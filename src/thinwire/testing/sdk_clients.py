"""Turns the official SDK's clients to the stand-in, and with them the libraries that use it.

Its cloud clients sign, address and decode in ways of their own, so those are stopped instead.
"""

import re
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from typing import Any, Final

from thinwire.simulator.verdict import FaultsFound
from thinwire.testing import switchboard, waits
from thinwire.testing.diversion import Diversion
from thinwire.testing.patching import wrap, wrap_httpx_routing
from thinwire.testing.stand_in import Onward

_CLOUD_CLIENT: Final = re.compile(r"(Async)?Anthropic(Bedrock|AWS|Vertex|Google|Foundry)")


def divert(diversion: Diversion, stack: ExitStack) -> None:
    try:  # now, since the test may be the first to import it
        sdk, base = import_module("anthropic"), import_module("anthropic._base_client").BaseClient
    except ImportError:
        return
    wrap(stack, base, "_build_request", partial(_build_request, diversion))
    wrap_httpx_routing(stack, partial(_past_any_proxy, diversion))
    if not diversion.stand_in.is_live:
        wrap(stack, base, "_calculate_retry_timeout", partial(_retry_wait_s, diversion))
        for kind in (sdk.Anthropic, sdk.AsyncAnthropic):
            wrap(stack, kind, "_validate_headers", partial(_require_credential, diversion))


def _is_diverted(diversion: Diversion, client: Any) -> bool:
    base_url = str(client.base_url).rstrip("/")
    return diversion.takes(base_url) and base_url != diversion.url


def _require_credential(
    diversion: Diversion, require: Callable[..., None], client: Any, *headers: Any
) -> None:
    __tracebackhide__ = True
    if not _is_diverted(diversion, client):
        require(client, *headers)


def _build_request(
    diversion: Diversion, build: Callable[..., Any], client: Any, *args: Any, **kwargs: Any
) -> Any:
    __tracebackhide__ = True
    if not _is_diverted(diversion, client):
        return build(client, *args, **kwargs)
    for name in (kind.__name__ for kind in type(client).__mro__):
        if _CLOUD_CLIENT.match(name):
            raise FaultsFound(
                diversion.stand_in.complain(
                    f"anthropic.{name} was stopped on its way to {client.base_url.host}: the "
                    f"official SDK's cloud clients can't be diverted. Use thinwire.{name}, or give "
                    "it the url of a Simulator(platform=...)."
                )
            )
    request, base_url = build(client, *args, **kwargs), str(client.base_url)
    origin, target = f"http://{request.url.netloc.decode()}", request.url.raw_path
    if origin not in switchboard.urls():
        target = target.removeprefix(client.base_url.raw_path.rstrip(b"/"))
    elif origin != diversion.url:  # not a batch's `results_url`, so an outer block's doing
        base_url = origin
    request.url = type(request.url)(diversion.url + target.decode())
    headers = diversion.stand_in.headers_for(dict(request.headers), Onward.to(base_url))
    request.headers = type(request.headers)(headers | {"host": request.url.netloc.decode()})
    return request


def _past_any_proxy(diversion: Diversion, route: Callable[..., Any], http: Any, url: Any) -> Any:
    is_ours = str(url).startswith(f"{diversion.url}/")
    return http._transport if is_ours else route(http, url)  # noqa: SLF001


def _retry_wait_s(
    diversion: Diversion, calculate: Callable[..., float], client: Any, *args: Any
) -> float:
    wait_s = calculate(client, *args)
    if diversion.stand_in.real_waits or not diversion.takes(str(client.base_url)):
        return wait_s
    waits.pass_over(diversion.stand_in, wait_s)
    return 0
