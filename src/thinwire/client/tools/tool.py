"""A tool: what the API is told about it, and how a call's input reaches its function."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Final, get_type_hints

import msgspec

from thinwire.contract.description import MATERIAL
from thinwire.contract.schemas.renaming import rename_keys, with_legal_names
from thinwire.contract.schemas.typed import convert, schema_of
from thinwire.contract.schemas.validator import validator_for
from thinwire.contract.tool_lists import api_tools
from thinwire.protocol.api import JSONObject

_NO_SCHEMA: Final = {"type": "object"}


class Tool:
    """`function` is called with the input as keyword arguments.

    With no `definition` it is described by its name, docstring and annotations, and gets values of
    the annotated types. A `definition` is the API's own, or an entry of an MCP `tools/list`.
    """

    def __init__(
        self, function: Callable[..., Any], definition: Mapping[str, Any] | None = None
    ) -> None:
        self.function = function
        self._arguments: Any = None
        if definition is None:
            self._arguments = _arguments_type(function)
            definition = _describe(function, self._arguments)
        self.definition: JSONObject = dict(api_tools([definition])[0])
        """As it is sent, with any illegal property names replaced."""
        self.name: str = self.definition["name"]
        schema, self._original_names = with_legal_names(
            self.definition.get("input_schema", _NO_SCHEMA)
        )
        if "input_schema" in self.definition:
            self.definition["input_schema"] = schema
        try:
            self._problems = validator_for(schema)
        except ValueError as error:
            raise ValueError(f"The schema of the tool {self.name} is unusable: {error}") from None

    def _bind(self, given: JSONObject) -> Callable[[], Any]:
        if problems := self._problems(given):
            raise ValueError("\n".join(problems))
        arguments = rename_keys(given, self._original_names)
        if self._arguments is not None:
            typed = convert(arguments, self._arguments)
            arguments = {name: getattr(typed, name) for name in arguments}
        return partial(self.function, **arguments)


def bind(tool: Tool, given: JSONObject) -> Callable[[], Any]:
    """The call, ready to make. Raises `ValueError`, in words for the model.

    This is a function because `Tool` is public, and its methods would be too.
    """
    return tool._bind(given)  # noqa: SLF001


def _arguments_type(function: Callable[..., Any]) -> Any:
    import inspect

    hints = get_type_hints(function, include_extras=True)
    fields: list[Any] = []
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"{function.__name__} can't be a tool: `{name}` is not a keyword.")
        hint, default = hints.get(name, Any), parameter.default
        if default is parameter.empty:
            fields.append((name, hint))
        elif isinstance(default, str | int | float | None):
            fields.append((name, hint, default))
        else:
            fields.append((name, hint, msgspec.field(default_factory=lambda: None)))
    return msgspec.defstruct("Input", fields, kw_only=True, forbid_unknown_fields=True)


def _describe(function: Callable[..., Any], arguments: Any) -> JSONObject:
    import inspect

    schema = {key: value for key, value in schema_of(arguments).items() if key != "title"}
    description = {"description": text} if (text := inspect.getdoc(function)) else {}
    return {"name": function.__name__, **description, "input_schema": schema}


def result_content(value: Any) -> Any:
    """Text and content blocks as they are, and anything else as JSON."""
    if isinstance(value, str):
        return value
    blocks = value if isinstance(value, list) else [value]
    if blocks and all(map(_is_block, blocks)):
        return blocks
    return msgspec.json.encode(value, enc_hook=_plain).decode()


def _is_block(value: Any) -> bool:
    shape = MATERIAL.get(str(value.get("type"))) if isinstance(value, dict) else None
    return bool(shape and shape.fits({k: v for k, v in value.items() if k != "type"}))


def _plain(value: Any) -> Any:
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else str(value)
