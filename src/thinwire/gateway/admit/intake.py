"""Reads requests' bodies, and keeps one worker within its `[limits]`."""

from thinwire.gateway.config.schema import Capacity
from thinwire.gateway.server.arrival import Arrival
from thinwire.gateway.server.receiver import Receiver
from thinwire.gateway.server.refusal import Refused, busy
from thinwire.gateway.server.routes import Route


class Load:
    """What all the requests of this worker are using."""

    open_requests = 0
    body_bytes = 0


class Intake:
    """One request's body, which counts toward the `Load` for as long as it is kept."""

    body = b""
    _counted_bytes = 0

    def __init__(self, load: Load) -> None:
        self._load = load
        load.open_requests += 1

    async def read(
        self, arrival: Arrival, receiver: Receiver, route: Route, capacity: Capacity
    ) -> None:
        """Raises `Refused` as soon as a limit is known to be passed, or `CallerLeft`."""
        load, room = self._load, capacity.bodies_in_flight_bytes
        if load.open_requests > capacity.open_requests:
            raise busy(f"{capacity.open_requests:,} open requests")
        if arrival.all_values(b"content-encoding").strip().lower() not in ("", "identity"):
            raise Refused(415, "request", "A compressed body can't be checked. Send it plain.")
        limit = min(capacity.body_bytes if route.body_bytes is None else route.body_bytes, room)
        # A chunked body declares no size, so its size is what has come so far.
        size = arrival.declared_bytes
        chunks, more = [], True
        while more and size <= limit:
            if load.body_bytes - self._counted_bytes + size > room:
                raise busy(f"{room:,} bytes of requests in flight")
            chunk, more = await receiver.read()
            chunks.append(chunk)
            self._counted_bytes += len(chunk)
            load.body_bytes += len(chunk)
            size = max(size, self._counted_bytes)
        if size > limit:
            raise Refused(413, "size", f"Request exceeds the maximum size of {limit:,} bytes.")
        self.body = b"".join(chunks)

    def drop_body(self) -> None:
        """A stream can last for minutes, and need not keep its request in memory."""
        self._load.body_bytes -= self._counted_bytes
        self._counted_bytes, self.body = 0, b""

    def close(self) -> None:
        """The request is over. What is left of `body` can still be read, for the audit log."""
        self._load.body_bytes -= self._counted_bytes
        self._load.open_requests -= 1
