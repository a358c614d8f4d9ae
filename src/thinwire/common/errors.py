"""The root of the error tree. `protocol/errors.py` has the errors of a call."""

from typing import Any


class AnthropicError(Exception):
    """The base of every exception that thinwire raises on purpose."""

    def __reduce__(self) -> tuple[Any, ...]:
        # Subclasses take other arguments than they pass up, so unpickling must skip `__init__`.
        return type(self).__new__, (type(self), *self.args), self.__dict__
