"""One small request to a whole URL, such as a webhook's or an identity provider's."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Final
from urllib.parse import quote, urlsplit

from thinwire.http.deadlines import Deadlines, Timeout
from thinwire.http.destination import Destination
from thinwire.http.failures import TransportError
from thinwire.http.transport import Request, Transport, read_all
from thinwire.protocol.errors import APIConnectionError, APIResponseValidationError

FETCH_TIMEOUT_S: Final = 10
FORM: Final = {"content-type": "application/x-www-form-urlencoded"}


async def fetch(
    new_transport: Callable[[Destination], Transport],
    method: str,
    url: str,
    headers: Mapping[str, str],
    body: bytes | None = None,
    most_bytes: int = 1024 * 1024,
) -> tuple[int, bytes]:
    """Gives the status and the body, which is not read if `most_bytes` is zero.

    It follows no redirect, and the usual proxy variables apply. Raises `TransportError` or, for
    what is no URL, `ValueError` or `AnthropicError`.
    """
    parts = urlsplit(url.strip())
    transport = new_transport(_destination(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"))
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    request = Request(method, quote(target, safe="/?%:@!$&'()*+,;="), headers.items(), body)
    try:
        response = await transport.send(request, Deadlines(Timeout(total_s=FETCH_TIMEOUT_S)))
        try:
            content = await read_all(response, most_bytes) if most_bytes else b""
        finally:
            response.close()
        return response.info.status_code, content
    except APIResponseValidationError as error:
        raise TransportError(APIConnectionError(str(error)), str(error)) from None
    finally:
        await transport.close()


@lru_cache(maxsize=16)
def _destination(origin: str) -> Destination:
    """It is kept because loading the trusted certificates is slow."""
    return Destination(origin, None, None)
