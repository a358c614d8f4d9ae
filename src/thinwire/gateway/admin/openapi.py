"""The admin API's OpenAPI description, made from the table that serves it."""

import inspect
from collections.abc import Sequence
from typing import Final

import msgspec

from thinwire.common.version import __version__
from thinwire.gateway.admin.call import Operation
from thinwire.protocol.api import JSONObject

PREFIX: Final = "/admin/v1"
_TEXT: Final = {"type": "string"}


class ErrorDetail(msgspec.Struct):
    type: str
    message: str


class ErrorAnswer(msgspec.Struct):
    error: ErrorDetail


def description_of(operations: Sequence[Operation]) -> JSONObject:
    kinds = [ErrorAnswer, *(kind for each in operations for kind in (each.gives, each.takes))]
    schemas, components = msgspec.json.schema_components(
        kinds, ref_template="#/components/schemas/{name}"
    )
    content = {
        kind: {"content": {"application/json": {"schema": schema}}}
        for kind, schema in zip(kinds, schemas, strict=True)
    }
    paths: dict[str, JSONObject] = {}
    for each in operations:
        summary, _, rest = (inspect.getdoc(each.handler) or "").partition("\n\n")
        named = [{"name": "name", "in": "path", "required": True, "schema": _TEXT}]
        asked = [
            {"name": name, "in": "query", "description": meaning, "schema": _TEXT}
            for name, meaning in each.query.items()
        ]
        paths.setdefault(PREFIX + each.path, {})[each.method.lower()] = {
            "operationId": each.handler.__name__,
            "summary": summary,
            "description": rest,
            "parameters": [*named * ("{name}" in each.path), *asked],
            **({"requestBody": content[each.takes]} if each.takes else {}),
            "responses": {
                str(each.status): {"description": "Done.", **content[each.gives]},
                "default": {"description": "Refused, with the reason.", **content[ErrorAnswer]},
            },
        }
    return {
        "openapi": "3.1.0",
        "info": {"title": "thinwire admin API", "version": __version__},
        "paths": paths,
        "security": [{"token": []}],
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
