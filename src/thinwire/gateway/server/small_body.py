"""The body of a request that is not relayed: a form, or a little JSON."""

from starlette.requests import ClientDisconnect, Request

from thinwire.gateway.server.arrival import Arrival
from thinwire.gateway.server.refusal import Refused


async def read_small_body(arrival: Arrival, request: Request, most_bytes: int) -> bytes:
    """Raises `Refused` as soon as it is known to be too large."""
    body = bytearray()
    too_large = Refused(413, "size", f"The request is over the limit of {most_bytes:,} bytes.")
    if arrival.declared_bytes > most_bytes:
        raise too_large
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > most_bytes:
                raise too_large
    except ClientDisconnect:
        raise Refused(400, "request", "The request's body ended early.") from None
    return bytes(body)
