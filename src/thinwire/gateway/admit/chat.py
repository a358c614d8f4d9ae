"""What the gateway reads of a request to `/v1/chat/completions`, which it does not translate."""

from thinwire.gateway.admit.demand import Demand, positive
from thinwire.gateway.admit.extent import Extent
from thinwire.gateway.admit.survey import other_models_in, settings_in
from thinwire.protocol.api import JSONObject, objects_of


def chat_demand(request: JSONObject, size_bytes: int) -> Demand:
    """The endpoint has no prompt cache, and ignores audio and files."""
    given = (request.get(name) for name in ("max_tokens", "max_completion_tokens"))
    limits = [positive(limit) or 0 for limit in given if limit is not None]
    images = [
        part.get("image_url")
        for message in objects_of(request.get("messages"))
        for part in objects_of(message.get("content"))
        if part.get("type") == "image_url"
    ]
    urls = (image.get("url") for image in images if isinstance(image, dict))
    size_bytes -= sum(len(url) for url in urls if isinstance(url, str))
    return Demand(
        max_tokens=max(limits) if limits and all(limits) else None,
        is_stream=bool(request.get("stream")),
        extent=Extent(size_bytes, len(images)),
    )


def chat_models(request: JSONObject) -> tuple[str, ...]:
    """Beside its own. A function's schema is the user's data."""
    settings = {k: v for k, v in request.items() if k not in ("functions", "response_format")}
    tools = [tool for tool in objects_of(settings.pop("tools", ())) if "function" not in tool]
    return other_models_in(request, settings_in(settings, tools))


def conversation_of(request: JSONObject) -> JSONObject:
    """A service's requests all begin with the same system message, so that can't name one."""
    return {"messages": [m for m in objects_of(request.get("messages")) if m.get("role") == "user"]}


def usage_option(request: JSONObject) -> JSONObject | None:
    """The `stream_options` that a stream must be sent with, unless it has them, to report usage."""
    given = options if isinstance(options := request.get("stream_options"), dict) else {}
    is_silent = request.get("stream") and given.get("include_usage") is not True
    return given | {"include_usage": True} if is_silent else None
