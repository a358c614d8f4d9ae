"""The request that goes upstream: the caller's own, with our credential in place of theirs."""

from collections.abc import Mapping
from typing import Final

from thinwire.gateway.admit.permissions import Admitted
from thinwire.gateway.config.active import ActiveUpstream
from thinwire.gateway.upstream import model_list
from thinwire.http.transport import Request

# Only headers that begin with one of these are sent, so that no credential or cookie of the
# caller's can go upstream by oversight.
_SENT_UP: Final = (
    *(b"anthropic-", b"content-type", b"user-agent", b"idempotency-key"),
    *(b"x-stainless-", b"x-app", b"x-claude-code-", b"traceparent", b"tracestate"),
)


def request_for(
    upstream: ActiveUpstream, admitted: Admitted, body: bytes, trace_headers: Mapping[str, str]
) -> Request:
    arrival, login = admitted.arrival, admitted.caller.login
    ours = {"accept-encoding": "identity", **trace_headers, **upstream.platform.headers}
    if login and upstream.settings.auth == "caller":
        ours["authorization"] = f"Bearer {login.decode(errors='replace')}"
    theirs = [
        (text, value.decode(errors="replace"))
        for name, value in arrival.raw_headers
        if (name.startswith(_SENT_UP) or name == b"accept") and (text := name.decode()) not in ours
    ]
    query = model_list.widened(arrival.query) if model_list.applies(admitted) else arrival.query
    target = arrival.path + b"?" + query if query else arrival.path
    return Request(arrival.method, target.decode("latin-1"), [*theirs, *ours.items()], body)
