"""The points in a call at which `Anthropic` differs from `Client`. These are the latter's."""

from typing import Any

from thinwire.http.deadlines import Timeout, as_timeout
from thinwire.protocol.errors import APIStatusError, status_error
from thinwire.protocol.headers import ResponseInfo
from thinwire.protocol.modelling import Dialect


class Manner:
    dialect: Dialect | None = None
    default_timeout = Timeout()

    def timeout(self, given: Any) -> Timeout:
        return as_timeout(given)

    def status_error(self, content: bytes, response: ResponseInfo) -> APIStatusError:
        return status_error(content, response)
