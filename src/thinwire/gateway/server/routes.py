"""The only paths that are forwarded.

They are matched as they were sent, with nothing decoded, so the upstream sees the very path that
was judged here: no `%2F` or `..` can make one route pass for another.
"""

import re
from functools import lru_cache
from typing import Final, Literal, NamedTuple

from thinwire.contract.findings import Endpoint
from thinwire.protocol.api import MAX_BATCH_BODY_BYTES, MAX_FILE_BODY_BYTES


class Route(NamedTuple):
    name: Literal["messages", "count_tokens", "models", "model", "batches", "files"]
    endpoint: Endpoint | None = None
    """Set if the body is a request to inspect."""
    body_bytes: int | None = 0
    """The largest body that it takes. `None` for the configured limit."""
    is_metered: bool = False
    """Whether it is held for and charged."""

    @property
    def is_stored(self) -> bool:
        """Whether it is about things that an upstream account stores. A key must opt in."""
        return self.name in ("batches", "files")


_ID: Final = rb"\w[\w.:@-]{0,255}"
_TABLE: Final = [
    (re.compile(pattern), route)
    for pattern, route in (
        (rb"POST /v1/messages", Route("messages", "messages", None, is_metered=True)),
        (rb"POST /v1/messages/count_tokens", Route("count_tokens", "count_tokens", None)),
        (rb"GET /v1/models", Route("models")),
        (rb"GET /v1/models/%b" % _ID, Route("model")),
        (rb"POST /v1/messages/batches", Route("batches", "batch", MAX_BATCH_BODY_BYTES)),
        (rb"GET /v1/messages/batches(/%b(/results)?)?" % _ID, Route("batches")),
        (rb"POST /v1/messages/batches/%b/cancel" % _ID, Route("batches", None, 1024)),
        (rb"DELETE /v1/messages/batches/%b" % _ID, Route("batches", None, 1024)),
        (rb"POST /v1/files", Route("files", None, MAX_FILE_BODY_BYTES)),
        (rb"GET /v1/files(/%b(/content)?)?" % _ID, Route("files")),
        (rb"DELETE /v1/files/%b" % _ID, Route("files", None, 1024)),
    )
]


@lru_cache(maxsize=32)
def find_route(method: str, raw_path: bytes) -> Route | None:
    line = b"%b %b" % (method.encode(), raw_path)
    for pattern, route in _TABLE:
        if pattern.fullmatch(line):
            return route
    return None
