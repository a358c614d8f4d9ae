"""The official SDK's request types, as JSON Schema."""

import typing
from collections import abc
from types import NoneType, UnionType
from typing import Annotated, Any, Final, Literal, Union, get_args, get_origin

from thinwire.protocol.api import JSONObject

_SCALARS: Final = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    NoneType: "null",
}
_HEADERS: Final = ("betas", "workspace_id", "user_profile_id")


def sdk_request_schema() -> JSONObject | None:
    """`None` if the SDK is not installed."""
    try:
        from anthropic.types.beta.message_create_params import MessageCreateParamsStreaming
    except ImportError:
        return None
    return request_schema_of(MessageCreateParamsStreaming)


def request_schema_of(streamed_request: Any) -> JSONObject:
    """Of that TypedDict, whether it is the SDK's or ours."""
    definitions: JSONObject = {}
    _schema(streamed_request, definitions)
    request: JSONObject = definitions.pop(streamed_request.__name__)
    request["properties"] = {k: v for k, v in request["properties"].items() if k not in _HEADERS}
    request["properties"]["stream"] = {"type": "boolean"}
    request["required"].remove("stream")
    return request | {"$defs": definitions}


def _schema(hint: Any, definitions: JSONObject) -> JSONObject:
    """Empty for what is not JSON, such as the SDK's response models."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Annotated, typing.Required, typing.NotRequired):
        return _schema(arguments[0], definitions)
    if origin is Literal:
        return {"type": _SCALARS[type(arguments[0])], "enum": sorted(arguments)}
    if origin in (Union, UnionType):
        return _union([_schema(argument, definitions) for argument in arguments])
    if origin in (dict, abc.Mapping):
        return {"type": "object"}
    if origin in (list, abc.Iterable, abc.Sequence):
        return {"type": "array", "items": _schema(arguments[0], definitions)}
    if hasattr(hint, "__required_keys__"):
        return _typed_dict(hint, definitions)
    return {"type": _SCALARS[hint]} if hint in _SCALARS else {}


def _union(options: list[JSONObject]) -> JSONObject:
    flat = [each for option in options for each in option.get("anyOf", [option]) if each]
    if {"type": "string"} in flat:  # names that are only suggestions, such as the model ids
        flat = [each for each in flat if "enum" not in each]
    return flat[0] if len(flat) == 1 else {"anyOf": flat} if flat else {}


def _is_required(hint: Any) -> bool:
    inner = get_args(hint)[0] if get_origin(hint) is Annotated else hint
    return get_origin(inner) is typing.Required


def _typed_dict(hint: Any, definitions: JSONObject) -> JSONObject:
    if hint.__name__ not in definitions:
        schema = definitions.setdefault(hint.__name__, {"type": "object"})
        hints = typing.get_type_hints(hint, include_extras=True)
        schema |= {
            "properties": {name: _schema(hints[name], definitions) for name in sorted(hints)},
            "required": sorted(
                {*hint.__required_keys__, *(n for n in hints if _is_required(hints[n]))}
            ),
        }
    return {"$ref": f"#/$defs/{hint.__name__}"}
