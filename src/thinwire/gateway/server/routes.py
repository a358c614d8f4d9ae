"""The only paths that are served. All but `/thinwire/me` and telemetry are forwarded.

They are matched as they were sent, with nothing decoded, so the upstream sees the very path that
was judged here: no `%2F` or `..` can make one route pass for another.
"""

import re
from functools import lru_cache
from typing import Final, Literal, NamedTuple

from thinwire.contract.findings import Endpoint
from thinwire.contract.wording import shown
from thinwire.protocol.api import MAX_BATCH_BODY_BYTES, MAX_FILE_BODY_BYTES


class Route(NamedTuple):
    name: Literal[
        "messages",
        "count_tokens",
        "chat_completions",
        "models",
        "model",
        "batches",
        "files",
        "me",
        "telemetry",
    ]
    endpoint: Endpoint | None = None
    """Set if the body is a request that the checker knows."""
    body_bytes: int | None = 0
    """The largest body that it takes. `None` for the configured limit."""
    is_metered: bool = False
    """Whether its reply has the usage that it is charged for."""
    is_download: bool = False
    """Whether its reply is relayed as it comes, however large."""
    makes: bool = False
    """Whether it makes a file or a batch."""

    @property
    def is_stored(self) -> bool:
        """Whether it is about things that an upstream account stores."""
        return self.name in ("batches", "files")

    @property
    def is_chat(self) -> bool:
        return self.name == "chat_completions"

    @property
    def is_opt_in(self) -> bool:
        """Whether a key needs the setting that has the route's name."""
        return self.is_stored or self.is_chat


_ID: Final = rb"\w[\w.:@-]{0,255}"
_TABLE: Final = [
    (re.compile(pattern), route)
    for pattern, route in (
        (rb"POST /v1/messages", Route("messages", "messages", None, is_metered=True)),
        (rb"POST /v1/messages/count_tokens", Route("count_tokens", "count_tokens", None)),
        (rb"POST /v1/chat/completions", Route("chat_completions", None, None, is_metered=True)),
        (rb"GET /v1/models", Route("models")),
        (rb"GET /v1/models/%b" % _ID, Route("model")),
        (
            rb"POST /v1/messages/batches",
            Route("batches", "batch", MAX_BATCH_BODY_BYTES, makes=True),
        ),
        (rb"GET /v1/messages/batches(/%b)?" % _ID, Route("batches")),
        (rb"GET /v1/messages/batches/%b/results" % _ID, Route("batches", is_download=True)),
        (rb"POST /v1/messages/batches/%b/cancel" % _ID, Route("batches", None, 1024)),
        (rb"DELETE /v1/messages/batches/%b" % _ID, Route("batches", None, 1024)),
        (rb"POST /v1/files", Route("files", None, MAX_FILE_BODY_BYTES, makes=True)),
        (rb"GET /v1/files(/%b)?" % _ID, Route("files")),
        (rb"GET /v1/files/%b/content" % _ID, Route("files", is_download=True)),
        (rb"DELETE /v1/files/%b" % _ID, Route("files", None, 1024)),
        (rb"GET /thinwire/me", Route("me")),
        # After `/login`, Claude Code sends its telemetry here, and complains unless it is taken.
        (rb"POST /v1/(metrics|logs|traces)", Route("telemetry", None, 8 * 1024 * 1024)),
    )
]


@lru_cache(maxsize=32)
def find_route(method: str, raw_path: bytes) -> Route | None:
    line = b"%b %b" % (method.encode(), raw_path)
    for pattern, route in _TABLE:
        if pattern.fullmatch(line):
            return route
    return None


def why_not_found(method: str, raw_path: bytes) -> str:
    """Names the path, and the likely fix. It is nearly always the caller's base URL."""
    steps = [step for step in raw_path[:512].split(b"/") if step]
    tails = [b"/".join(steps[start:]) for start in range(len(steps))]
    meant = (path for tail in tails for path in (b"/" + tail, b"/v1/" + tail))
    if path := next((path for path in meant if find_route(method, path)), None):
        fix = f"Did you mean {shown(path.decode())}? "
        if b"v1" in steps or steps[0] == b"thinwire":
            fix += "An SDK's base URL is the gateway's address alone, with no /v1 or other path."
        else:
            fix += "If your client does not add /v1 itself, end its base URL in /v1."
    elif other := next((m for m in ("GET", "POST", "DELETE") if find_route(m, raw_path)), None):
        fix = f"That path takes {other}."
    else:
        fix = "This gateway forwards messages, count_tokens, models, batches and files, under /v1."
    return f"Not found: {method} {shown(raw_path.decode('latin-1'))}. {fix}"
