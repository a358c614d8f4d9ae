"""`GET /v1/models`, cut down to a key's scope.

The official SDKs stop at an empty page, so the upstream is asked for its whole list, and the
caller's `limit` is applied to what is left of it.
"""

from typing import Final
from urllib.parse import parse_qsl, urlencode

import msgspec

from thinwire.gateway.config.active import ServiceKey
from thinwire.gateway.server.responder import Call

_MAX_LIMIT: Final = 1000


def _query(call: Call) -> list[tuple[str, str]]:
    return parse_qsl(call.scope["query_string"].decode("latin-1"))


def _limit(call: Call) -> int | None:
    """`None` if the upstream will refuse it."""
    text = dict(_query(call)).get("limit", "20")
    return int(text) if text.isdecimal() and len(text) < 5 and 0 < int(text) <= _MAX_LIMIT else None


def is_filtered(call: Call) -> bool:
    return bool(call.route and call.route.name == "models" and call.key and call.key.scope)


def widened(call: Call) -> bytes:
    """The query to send upstream."""
    if not (is_filtered(call) and _limit(call)):
        return bytes(call.scope["query_string"])
    others = [pair for pair in _query(call) if pair[0] != "limit"]
    return urlencode([*others, ("limit", _MAX_LIMIT)]).encode()


def filtered(call: Call, key: ServiceKey, body: bytes) -> bytes:
    """Raises `ValueError` if `body` is not a list of models."""
    page = msgspec.json.decode(body, type=dict)
    models = msgspec.convert(page.get("data"), list[dict[str, object]])
    allowed, limit = [m for m in models if key.may_use(str(m.get("id")))], _limit(call) or 20
    data = allowed[-limit:] if "before_id" in dict(_query(call)) else allowed[:limit]
    if len(allowed) > limit or not page.get("has_more"):
        page["first_id"], page["last_id"] = (
            (data[0]["id"], data[-1]["id"]) if data else (None, None)
        )
        page["has_more"] = len(allowed) > limit
    return msgspec.json.encode(page | {"data": data})
