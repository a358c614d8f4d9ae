"""The arguments that every method takes beside the API's own fields."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Final

from typing_extensions import TypedDict

from thinwire.client.call.observer import logger
from thinwire.contract.wording import near_miss, shown
from thinwire.http.deadlines import AnyTimeout
from thinwire.http.headers import HeaderChanges, with_headers
from thinwire.protocol.api import JSONObject, split_betas
from thinwire.protocol.sentinels import Omit

GivenHeaders = Mapping[str, str | Omit | None]


class CallOptions(TypedDict, total=False):
    betas: list[str] | tuple[str, ...] | Omit | None
    """Names for the `anthropic-beta` header, beside the client's own."""
    workspace_id: str | Omit | None
    """The workspace to act in, for a key that is not tied to one."""
    user_profile_id: str | Omit | None
    """The user profile to act for."""
    extra_headers: GivenHeaders | None
    """Headers for this call. `None` or `omit` removes one."""
    extra_query: Mapping[str, object] | None
    """Members for this call's query."""
    extra_body: Mapping[str, Any] | None
    """Fields for the request that these types do not have."""
    timeout: AnyTimeout | Omit
    """In place of the client's."""


OPTION_NAMES: Final = CallOptions.__optional_keys__


def given(arguments: Mapping[str, Any]) -> JSONObject:
    """Without those that are `omit` or `NOT_GIVEN`."""
    return {name: value for name, value in arguments.items() if not isinstance(value, Omit)}


def split_options(
    arguments: Mapping[str, Any], known: frozenset[str]
) -> tuple[JSONObject, JSONObject]:
    """The API's own fields, and the `CallOptions`. A field that is not `known` still passes."""
    fields = given(arguments)
    options = {name: fields.pop(name) for name in OPTION_NAMES.intersection(fields)}
    if not known.issuperset(fields):
        for name in fields.keys() - known:
            _warn_once(name, near_miss(name, sorted(known | OPTION_NAMES)))
    return fields, options


@lru_cache(maxsize=1024)
def _warn_once(name: str, likely: str | None) -> None:
    advice = f"Did you mean `{likely}`?" if likely else "If it is new, pass it in `extra_body`."
    logger().warning("The argument `%s` is unknown, and is sent as it is. %s", shown(name), advice)


def header_changes(headers: GivenHeaders | None) -> HeaderChanges:
    return {name: None if isinstance(v, Omit) else v for name, v in (headers or {}).items()}


def headers_for(defaults: dict[str, str], options: JSONObject) -> dict[str, str]:
    ids = {
        "anthropic-workspace-id": options.get("workspace_id"),
        "anthropic-user-profile-id": options.get("user_profile_id"),
    }
    changes = {name: value for name, value in ids.items() if value}
    headers = with_headers(defaults, {**changes, **header_changes(options.get("extra_headers"))})
    if betas := options.get("betas"):
        asked = betas if isinstance(betas, str) else ",".join(betas)
        names = dict.fromkeys(split_betas(f"{headers.get('anthropic-beta', '')},{asked}"))
        headers = with_headers(headers, {"anthropic-beta": ",".join(names)})
    return headers
