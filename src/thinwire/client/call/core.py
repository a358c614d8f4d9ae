"""Turns a method's arguments into an exchange. Every resource of both clients goes through here."""

from collections.abc import Coroutine, Mapping, Sequence
from typing import Any, Final, TypedDict, TypeVar
from urllib.parse import quote, urlencode

import msgspec

from thinwire.client.call.body import Body
from thinwire.client.call.exchange import Exchange, Link
from thinwire.client.call.settings import HeaderChanges, Settings, with_headers
from thinwire.common.errors import AnthropicError
from thinwire.contract.findings import Endpoint
from thinwire.http.deadlines import Timeout, as_timeout
from thinwire.http.transport import Request
from thinwire.protocol.api import JSONObject, split_betas
from thinwire.protocol.errors import APIResponseValidationError
from thinwire.protocol.headers import ResponseInfo
from thinwire.protocol.messages import Message
from thinwire.protocol.records import WholeBody

R = TypeVar("R", bound=WholeBody)


class CallOptions(TypedDict, total=False):
    """What every method takes beside the API's own fields."""

    betas: Sequence[str] | None
    workspace_id: str | None
    user_profile_id: str | None
    extra_headers: HeaderChanges | None
    extra_query: Mapping[str, object] | None
    extra_body: JSONObject | None
    timeout: Timeout | float | None


_OPTION_NAMES: Final = CallOptions.__optional_keys__
_decode_object: Final = msgspec.json.Decoder(dict).decode


class Core:
    def __init__(self, settings: Settings, link: Link) -> None:
        self.settings, self.link = settings, link

    def post(self, path: str, arguments: JSONObject, endpoint: Endpoint) -> Exchange:
        """A call whose arguments, but for the `CallOptions`, are the fields of a JSON body."""
        fields, options = _split_options(arguments)
        fields.update(options.get("extra_body") or ())
        request, body = self._request("POST", path, {}, options), Body(fields)
        body.vet(self.settings.vetting, request.headers, endpoint)
        request.headers.setdefault("content-type", "application/json")
        if endpoint == "messages":
            request.lane = str(fields.get("model"))
        return Exchange(request, self.settings, self.link, body)

    def call(
        self, method: str, path: str, arguments: Mapping[str, Any], content: bytes | None = None
    ) -> Exchange:
        """A call whose arguments, but for the `CallOptions`, are its query."""
        request = self._request(method, path, *_split_options(arguments))
        request.body = content
        return Exchange(request, self.settings, self.link)

    def _request(self, method: str, path: str, query: JSONObject, options: JSONObject) -> Request:
        settings = self.settings
        headers = _headers(settings.headers, options) if options else dict(settings.headers)
        if "authorization" not in headers and "x-api-key" not in headers:
            raise AnthropicError("There is no API key: pass api_key, or set ANTHROPIC_API_KEY.")
        target = self.link.destination.prefix + path
        if query := {**settings.query, **query, **(options.get("extra_query") or {})}:
            target = f"{target}?{_query_string(query)}".removesuffix("?")
        timeout = as_timeout(options.get("timeout", settings.timeout))
        return Request(method, path, target, headers, None, timeout, lane=path)


async def fetch(exchange: Exchange, kind: type[R]) -> R:
    """Run an exchange whose answer is one JSON object."""

    def parse(content: bytes, info: ResponseInfo) -> R:
        reply = kind.of(json_object(content), info)
        if issubclass(kind, Message) and not isinstance(reply.get("content"), list):
            raise APIResponseValidationError("The reply is not a message. Check base_url.")
        exchange.annotate(reply)
        return reply

    return await exchange.fetch(parse)


def send_message(core: Core, request: JSONObject) -> Coroutine[Any, Any, Message]:
    return fetch(core.post("/v1/messages", request, "messages"), Message)


def json_object(content: bytes | bytearray) -> JSONObject:
    try:
        return _decode_object(content)
    except (ValueError, RecursionError) as error:
        raise APIResponseValidationError(
            f"The reply is not a JSON object ({error}). Check base_url."
        ) from None


def segment(identifier: str) -> str:
    """An id as one part of a path, from which it can't reach another route."""
    if not identifier.strip("."):
        raise ValueError(f"{identifier!r} is not an id.")
    return quote(identifier, safe="")


def _split_options(arguments: Mapping[str, Any]) -> tuple[JSONObject, JSONObject]:
    fields = dict(arguments)
    return fields, {name: fields.pop(name) for name in _OPTION_NAMES.intersection(fields)}


def _headers(defaults: dict[str, str], options: JSONObject) -> dict[str, str]:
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


def _query_string(query: JSONObject) -> str:
    pairs: list[tuple[str, object]] = []
    for name, value in query.items():
        if isinstance(value, list | tuple):
            pairs += [(f"{name}[]", item) for item in value]
        elif value is not None:
            pairs.append((name, str(value).lower() if isinstance(value, bool) else value))
    return urlencode(pairs)
