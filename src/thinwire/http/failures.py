"""The one error that a transport raises, whichever library is behind it."""

from thinwire.protocol.errors import APIConnectionError, APITimeoutError


class TransportError(Exception):
    """No whole response came: the connection failed or broke, or a deadline passed.

    A client raises `error` to its user. The gateway words its own answer from the other facts,
    since `error` names the upstream's address, which is not for the gateway's callers to see.
    """

    def __init__(self, error: APIConnectionError, kind: str, *, was_sent: bool = True) -> None:
        super().__init__(kind)
        self.error = error
        self.kind = kind
        """The name of the library's exception. Unlike its text, it can't quote a key."""
        self.was_sent = was_sent
        """False only if it is certain that the server never saw the request."""

    @property
    def is_timeout(self) -> bool:
        return isinstance(self.error, APITimeoutError)
