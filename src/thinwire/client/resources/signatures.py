"""Shows a method's `**Unpack[...]` as named arguments to `help`, notebooks and mocks.

Type checkers read the annotation themselves. Building its TypedDicts takes milliseconds, so at run
time they are imported only when something asks for a signature.
"""

from collections.abc import Callable
from importlib import import_module
from types import FunctionType
from typing import (
    TYPE_CHECKING,
    Any,
    TypeVar,
    get_args,
    get_type_hints,
)

if TYPE_CHECKING:
    from inspect import Signature

    from thinwire.client.resources import arguments as arguments
else:

    class _OnFirstUse:
        def __getattr__(self, name):
            return getattr(import_module("thinwire.client.resources.arguments"), name)

    arguments = _OnFirstUse()

F = TypeVar("F", bound=Callable[..., Any])


class _Spelt:
    """`inspect` follows `__wrapped__` to here for a signature, and onward for the source."""

    def __init__(self, method: Any) -> None:
        twin = FunctionType(method.__code__, method.__globals__, closure=method.__closure__)
        self.__wrapped__ = twin
        twin.__annotations__, twin.__kwdefaults__ = method.__annotations__, method.__kwdefaults__

    @property
    def __signature__(self) -> "Signature":
        from inspect import Parameter, signature

        from thinwire.protocol.sentinels import omit

        written = signature(self.__wrapped__)
        *parameters, rest = written.parameters.values()
        hint = rest.annotation
        (kind,) = get_args(
            eval(hint, self.__wrapped__.__globals__) if isinstance(hint, str) else hint
        )
        for name, hint in sorted(
            get_type_hints(kind).items(), key=lambda pair: pair[0] not in kind.__required_keys__
        ):
            default = Parameter.empty if name in kind.__required_keys__ else omit
            parameters += [
                Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=hint)
            ]
        return written.replace(parameters=[*parameters, rest.replace(annotation=Parameter.empty)])


def named(method: F) -> F:
    vars(method)["__wrapped__"] = _Spelt(method)
    return method
