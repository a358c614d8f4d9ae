"""`GET /v1/models`, cut down to the models that a key may use.

The official SDKs stop at an empty page, so the upstream is asked for its whole list, and the
caller's `limit` is applied to what is left of it.
"""

from typing import Final
from urllib.parse import parse_qsl, urlencode

import msgspec

from thinwire.gateway.admit.permissions import Admitted
from thinwire.gateway.config.service_key import ServiceKey

_MAX_LIMIT: Final = 1000


def applies(admitted: Admitted) -> bool:
    return admitted.route.name == "models" and admitted.key.model_pattern is not None


def widened(query: bytes) -> bytes:
    """The query to send upstream."""
    if _limit(query) is None:
        return query
    others = [pair for pair in _pairs(query) if pair[0] != "limit"]
    return urlencode([*others, ("limit", _MAX_LIMIT)]).encode()


def filtered(body: bytes, query: bytes, key: ServiceKey) -> bytes:
    """`query` is the caller's. Raises `ValueError` if `body` is not a list of models."""
    page = msgspec.json.decode(body, type=dict)
    models = msgspec.convert(page.get("data"), list[dict[str, object]])
    allowed, limit = [m for m in models if key.may_use(str(m.get("id")))], _limit(query) or 20
    data = allowed[-limit:] if "before_id" in dict(_pairs(query)) else allowed[:limit]
    if len(allowed) > limit or not page.get("has_more"):
        page["first_id"], page["last_id"] = (
            (data[0]["id"], data[-1]["id"]) if data else (None, None)
        )
        page["has_more"] = len(allowed) > limit
    return msgspec.json.encode(page | {"data": data})


def _pairs(query: bytes) -> list[tuple[str, str]]:
    return parse_qsl(query.decode("latin-1"))


def _limit(query: bytes) -> int | None:
    """`None` if the upstream will refuse it."""
    text = dict(_pairs(query)).get("limit", "20")
    return int(text) if text.isdecimal() and len(text) < 5 and 0 < int(text) <= _MAX_LIMIT else None
