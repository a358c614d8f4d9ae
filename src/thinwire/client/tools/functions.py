"""A Python function as a tool: its definition, from its name, docstring and annotations."""

import inspect
import re
import sys
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Annotated, Any, Final, NotRequired, TypedDict, get_type_hints

import msgspec

from thinwire.contract.schemas.typed import typed
from thinwire.protocol.api import JSONObject

_INDENTED: Final = r".*\n(?:\n*[ \t].*\n)*"
_PARAMETER_SECTION: Final = re.compile(
    rf"^(?:Keyword )?(?:Args|Arguments|Param(?:eter)?s):{_INDENTED}"  # Google
    rf"|^:(?:param|parameter|arg|argument|key|keyword|type) {_INDENTED}"  # Sphinx
    r"|^(?:Other )?Parameters\n-+\n(?:(?!.+\n-+\n).*\n)*",  # NumPy
    re.MULTILINE,
)


def describe(function: Callable[..., Any]) -> tuple[JSONObject, Callable[[Any], JSONObject]]:
    """The API's definition, and what turns an input into keyword arguments of the right types."""
    layers = _layers(function)
    name = next(filter(None, map(_name_of, layers)))
    description, notes = _read_docstring(next(filter(None, map(_docstring_of, layers)), ""))
    try:
        if inspect.isasyncgenfunction(layers[-1]):
            raise TypeError("it yields its result. Return it instead.")
        hints = {p.name: _hint(p, layers[-1], notes.get(p.name)) for p in _open_parameters(layers)}
        schema, convert = typed(TypedDict("Input", hints))  # type: ignore[operator]
    except NameError as error:
        remedy = "What an annotation names must be defined or imported at the top of its module."
        raise TypeError(f"{name} can't be a tool: {error}. {remedy}") from None
    except TypeError as error:
        raise TypeError(f"{name} can't be a tool: {error}") from None

    properties = schema["properties"]
    if properties.keys() == hints.keys():  # msgspec sorts them, and a model writes them in order
        properties = {key: properties[key] for key in hints}
    schema = {
        "type": "object",
        "properties": properties,
        "required": [key for key in properties if key in schema.get("required", ())],
        "additionalProperties": False,
        **({"$defs": schema["$defs"]} if "$defs" in schema else {}),
    }
    described = {"description": description} if description else {}
    return {"name": name, **described, "input_schema": schema}, convert


def bound_keywords(function: Callable[..., Any]) -> set[str]:
    """Those that a `partial` has given. A call could replace them, and the model must not."""
    partials = [layer for layer in _layers(function) if isinstance(layer, partial)]
    return {name for layer in partials for name in layer.keywords}


def _layers(function: Any) -> list[Any]:
    """The callable, and each one inside it, down to that which has the signature."""
    if isinstance(function, partial):
        inner = function.func
    elif inspect.ismethod(function):
        inner = function.__func__
    elif hasattr(function, "__signature__") or inspect.isclass(function):
        return [function]
    elif hasattr(function, "__wrapped__"):
        inner = function.__wrapped__
    elif inspect.ismethod(function.__call__):
        inner = function.__call__
    else:
        return [function]
    return [function, *_layers(inner)]


def _name_of(layer: Any) -> str | None:
    return getattr(layer, "__name__", None if isinstance(layer, partial) else type(layer).__name__)


def _docstring_of(layer: Any) -> str | None:
    if isinstance(layer, partial):
        return inspect.getdoc(layer) if "__doc__" in vars(layer) else None
    if not hasattr(layer, "__name__") and inspect.ismethod(layer.__call__):
        return inspect.cleandoc(layer.__call__.__doc__ or layer.__doc__ or "")
    return inspect.getdoc(layer)


def _open_parameters(layers: list[Any]) -> list[inspect.Parameter]:
    """Those that are left for the model to give."""
    taken = sum(len(x.args) if isinstance(x, partial) else inspect.ismethod(x) for x in layers)
    signature = inspect.signature(layers[-1], follow_wrapped=False)
    bound = {*signature.bind_partial(*[None] * taken).arguments, *bound_keywords(layers[0])}
    return [parameter for name, parameter in signature.parameters.items() if name not in bound]


def _hint(parameter: inspect.Parameter, owner: Any, note: str | None) -> Any:
    """Its annotation, with all that its default and the docstring say of it."""
    if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
        raise TypeError(f"`{parameter.name}` is not a keyword.")
    # One at a time, since the others may name types that only a type checker imports.
    written = Any if parameter.annotation is parameter.empty else parameter.annotation
    scope = getattr(owner, "__globals__", None) or vars(sys.modules[owner.__module__])
    holder = SimpleNamespace(__annotations__={"hint": written})
    hint = get_type_hints(holder, scope, include_extras=True)["hint"]

    default = parameter.default
    if type(default).__name__ == "Field":  # of dataclasses or msgspec
        raise TypeError(f"the default of `{parameter.name}` is a `field()`. Write the value.")
    if is_field := hasattr(default, "is_required") and hasattr(default, "default_factory"):
        hint = Annotated[hint, default]  # Pydantic's `Field`, which fills in its own default
    elif isinstance(default, str | int | float | None):
        hint = Annotated[hint, msgspec.Meta(extra_json_schema={"default": default})]
    marks = getattr(hint, "__metadata__", ())
    if note and not any(getattr(mark, "description", None) for mark in marks):
        hint = Annotated[hint, msgspec.Meta(description=note)]
    return hint if is_field or default is parameter.empty else NotRequired[hint]


def _read_docstring(text: str) -> tuple[str, dict[str, str | None]]:
    """What it says of the function, and what of each parameter."""
    if not (sections := _PARAMETER_SECTION.findall(f"{text}\n")):
        return text, {}
    import docstring_parser

    notes = {
        name.strip(): parameter.description
        for section in sections
        for parameter in docstring_parser.parse(f"\n{section.removeprefix('Keyword ')}").params
        for name in parameter.arg_name.split(",")
    }
    rest = re.sub(r"\n{3,}", "\n\n", _PARAMETER_SECTION.sub("", f"{text}\n")).strip()
    return rest if notes else text, notes
