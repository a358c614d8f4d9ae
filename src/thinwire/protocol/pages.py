"""Cutting a list into pages, as the API does."""

from collections.abc import Mapping, Sequence
from typing import Final

from thinwire.protocol.api import JSONObject

_DEFAULT_PAGE_SIZE: Final = 20
MAX_PAGE_SIZE: Final = 1000
_LIFECYCLES: Final = ("active", "deprecated", "retired")


class BadQuery(ValueError):
    """Its text is that of the API's 400."""


def whole_number(name: str, text: str, lowest: int, highest: int) -> int:
    try:
        number = int(text)
    except ValueError:
        raise BadQuery(f"{name}: Input should be a valid integer") from None
    if number < lowest:
        raise BadQuery(f"{name}: Input should be greater than or equal to {lowest}")
    if number > highest:
        raise BadQuery(f"{name}: Input should be less than or equal to {highest}")
    return number


def page_size(query: Mapping[str, str]) -> int:
    return whole_number("limit", query.get("limit", str(_DEFAULT_PAGE_SIZE)), 1, MAX_PAGE_SIZE)


def page(items: Sequence[JSONObject], query: Mapping[str, str]) -> JSONObject:
    """The part of `items` that `limit`, `after_id` and `before_id` ask for."""
    limit, ids = page_size(query), [item["id"] for item in items]

    def position(cursor: str) -> int:
        if query[cursor] not in ids:
            raise BadQuery(f"{cursor}: no item has the id {query[cursor]}")
        return ids.index(query[cursor])

    start = position("after_id") + 1 if "after_id" in query else 0
    rest = items[start : position("before_id") if "before_id" in query else None]
    data = rest[-limit:] if "before_id" in query else rest[:limit]
    return {
        "data": data,
        "has_more": len(rest) > limit,
        "first_id": data[0]["id"] if data else None,
        "last_id": data[-1]["id"] if data else None,
    }


def models_page(models: Sequence[JSONObject], query: Sequence[tuple[str, str]]) -> JSONObject:
    """Retired models are left out, unless the query's `lifecycle` asks for them."""
    wanted = [value for name, value in query if name in ("lifecycle", "lifecycle[]")]
    if not set(wanted) <= set(_LIFECYCLES):
        raise BadQuery("lifecycle: Input should be 'active', 'deprecated' or 'retired'")
    return page([m for m in models if m["lifecycle"] in (wanted or _LIFECYCLES[:2])], dict(query))
