"""Python types as JSON Schema, and JSON as values of them. Pydantic is used only if it is met."""

from typing import Any

import msgspec

from thinwire.contract.edits import plain_copy
from thinwire.contract.schemas.walk import reachable, resolve
from thinwire.protocol.api import JSONObject


def schema_of(kind: Any) -> JSONObject:
    """Raises `TypeError` for a type that JSON can't hold."""
    definitions: JSONObject = {}

    def of_pydantic(model: Any) -> JSONObject:
        if not hasattr(model, "model_json_schema"):
            raise NotImplementedError
        schema: JSONObject = model.model_json_schema()
        definitions.update(schema.pop("$defs", {}))
        return schema

    schema = msgspec.json.schema(kind, schema_hook=of_pydantic)
    schema["$defs"] = definitions = definitions | schema.get("$defs", {})
    if root := resolve(schema, schema.pop("$ref", None)):  # the API wants the object itself on top
        schema = plain_copy(root[1]) | schema
    used = {path[1] for path in reachable(schema)[0] if path[:1] == ("$defs",)}
    schema["$defs"] = {name: value for name, value in definitions.items() if name in used}
    return schema if used else {key: value for key, value in schema.items() if key != "$defs"}


def convert(value: Any, kind: Any) -> Any:
    """Raises `ValueError`."""
    return msgspec.convert(value, kind, str_keys=True, dec_hook=_to_pydantic)


def _to_pydantic(model: Any, value: Any) -> Any:
    return model.model_validate_json(msgspec.json.encode(value))
