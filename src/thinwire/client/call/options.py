"""The arguments that every method takes beside the API's own fields."""

from collections.abc import Mapping, Sequence
from typing import Any, Final, TypedDict

from thinwire.http.deadlines import Timeout
from thinwire.http.headers import HeaderChanges, with_headers
from thinwire.protocol.api import JSONObject, split_betas


class CallOptions(TypedDict, total=False):
    betas: Sequence[str] | None
    workspace_id: str | None
    user_profile_id: str | None
    extra_headers: HeaderChanges | None
    extra_query: Mapping[str, object] | None
    extra_body: JSONObject | None
    timeout: Timeout | float | None


OPTION_NAMES: Final = CallOptions.__optional_keys__


def split_options(arguments: Mapping[str, Any]) -> tuple[JSONObject, JSONObject]:
    """The API's own fields, and the `CallOptions`."""
    fields = dict(arguments)
    return fields, {name: fields.pop(name) for name in OPTION_NAMES.intersection(fields)}


def headers_for(defaults: dict[str, str], options: JSONObject) -> dict[str, str]:
    ids = {
        "anthropic-workspace-id": options.get("workspace_id"),
        "anthropic-user-profile-id": options.get("user_profile_id"),
    }
    changes = {name: value for name, value in ids.items() if value}
    headers = with_headers(defaults, {**changes, **(options.get("extra_headers") or {})})
    if betas := options.get("betas"):
        asked = betas if isinstance(betas, str) else ",".join(betas)
        names = dict.fromkeys(split_betas(f"{headers.get('anthropic-beta', '')},{asked}"))
        headers = with_headers(headers, {"anthropic-beta": ",".join(names)})
    return headers
