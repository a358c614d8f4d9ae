"""Stops a request to the API that no client of ours or of the SDK's made, and fails the block.

Most libraries look the host up first. One that has a proxy or an open connection does not, so
the usual ones are watched higher up as well. Hosts that are not the API's are left alone.
"""

import http.client
import socket
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from thinwire.testing.diversion import Diversion, address_of
from thinwire.testing.patching import wrap, wrap_httpx_routing


def stand_guard(diversion: Diversion, stack: ExitStack) -> None:
    wrap(stack, socket, "getaddrinfo", partial(_look_up, diversion))
    wrap(stack, socket.socket, "connect", partial(_connect, diversion))
    wrap(stack, http.client.HTTPConnection, "putrequest", partial(_begin_request, diversion))
    wrap(stack, http.client.HTTPConnection, "set_tunnel", partial(_set_tunnel, diversion))
    wrap_httpx_routing(stack, partial(_route, diversion))


def _stop_if_api(diversion: Diversion, host: bytes | str | None, port: Any) -> None:
    name = host.decode() if isinstance(host, bytes) else host or ""
    if diversion.is_api((name.lower().rstrip("."), port)):
        raise PermissionError(
            diversion.stand_in.complain(
                f"A request was stopped on its way to the API at {name}:{port}. Only thinwire's "
                "clients and the official SDK's can be diverted. Make any other during the test, "
                "with the address in ANTHROPIC_BASE_URL."
            )
        )


def _look_up(
    diversion: Diversion,
    look_up: Callable[..., Any],
    host: Any,
    port: Any,
    *more: Any,
    **named: Any,
) -> Any:
    _stop_if_api(diversion, host, port)
    return look_up(host, port, *more, **named)


def _connect(diversion: Diversion, connect: Callable[..., None], end: Any, address: Any) -> None:
    if isinstance(address, tuple):  # an IP address is not looked up
        _stop_if_api(diversion, *address[:2])
    connect(end, address)


def _begin_request(
    diversion: Diversion, begin: Callable[..., None], connection: Any, *more: Any, **named: Any
) -> None:
    _stop_if_api(diversion, connection.host, connection.port)
    begin(connection, *more, **named)


def _set_tunnel(
    diversion: Diversion,
    set_tunnel: Callable[..., None],
    connection: Any,
    host: str,
    port: int | None = None,
    *more: Any,
    **named: Any,
) -> None:
    name, _, given = host.partition(":")
    _stop_if_api(diversion, name, port or (int(given) if given.isdecimal() else 443))
    set_tunnel(connection, host, port, *more, **named)


def _route(diversion: Diversion, route: Callable[..., Any], client: Any, url: Any) -> Any:
    _stop_if_api(diversion, *address_of(str(url)))
    return route(client, url)
