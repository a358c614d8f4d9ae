"""The request that goes upstream: the caller's own, with our credential in place of theirs."""

import re
from collections.abc import Mapping, Sequence
from typing import Final
from urllib.parse import quote

from thinwire.gateway.admit.permissions import Admitted
from thinwire.gateway.config.active import ActiveConfig
from thinwire.gateway.config.upstreams import ActiveUpstream
from thinwire.gateway.upstream import model_list
from thinwire.gateway.upstream.routing import Way
from thinwire.http.transport import Request
from thinwire.platforms.credentials.federation import BETA as OAUTH_BETA
from thinwire.protocol.api import OLDEST_VERSION

# Only these headers are sent, so that no credential or cookie of the caller's can go upstream by
# oversight.
_NAMES: Final = frozenset(
    b"accept content-type user-agent idempotency-key x-app traceparent tracestate".split()
)
_PREFIXES: Final = (b"anthropic-", b"x-stainless-", b"x-claude-code-")
OWN_CURSOR: Final = "page_thinwire_"
"""How the `next_page` of a list that we have filtered begins. It means nothing upstream."""
_OWN_PAGE: Final = re.compile(rf"(^|&)page={OWN_CURSOR}[^&]*")


def without_oauth(betas: Sequence[str]) -> list[str]:
    """The SDKs send that beta with a token. If that is for us, it would belie our key upstream."""
    return [beta for beta in betas if beta != OAUTH_BETA]


def lasting_headers(admitted: Admitted) -> dict[str, str]:
    """Those of the caller's that we need in order to ask more about the same things."""
    arrival = admitted.arrival
    headers = {
        "anthropic-version": arrival.all_values(b"anthropic-version") or OLDEST_VERSION,
        "anthropic-beta": ",".join(without_oauth(arrival.betas)),
        "anthropic-workspace-id": arrival.all_values(b"anthropic-workspace-id"),
    }
    return {name: value for name, value in headers.items() if value}


def login_header(admitted: Admitted, upstream: ActiveUpstream) -> dict[str, str]:
    if (login := admitted.caller.login) and upstream.settings.auth == "caller":
        return {"authorization": f"Bearer {login.decode(errors='replace')}"}
    return {}


def request_for(
    way: Way,
    admitted: Admitted,
    body: bytes,
    trace_headers: Mapping[str, str],
    config: ActiveConfig,
    betas: Sequence[str] | None = None,
) -> Request:
    """`betas` take the place of the caller's."""
    upstream, arrival = way.upstream, admitted.arrival
    ours = {"accept-encoding": "identity", **trace_headers, **upstream.platform.headers}
    ours |= login_header(admitted, upstream)
    if betas is not None:
        ours["anthropic-beta"] = ",".join(betas)
    theirs = [
        (text, value.decode(errors="replace"))
        for name, value in arrival.raw_headers
        if (name in _NAMES or name.startswith(_PREFIXES)) and (text := name.decode()) not in ours
    ]
    if betas is not None and not betas:
        del ours["anthropic-beta"]
    path, query = arrival.path.decode("latin-1"), arrival.query.decode("latin-1")
    if admitted.route.name == "model":
        path = f"/v1/models/{quote(way.name, safe=':@')}"
    elif model_list.applies(admitted, config):
        query = model_list.widened(query)
    elif admitted.route.is_stored:
        query = _OWN_PAGE.sub("", query).lstrip("&")
    target = f"{path}?{query}" if query else path
    return Request(arrival.method, target, [*theirs, *ours.items()], body)
