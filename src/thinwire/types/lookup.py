"""Lets a package of types be imported from in the ways that the official SDK's can."""

import re
import sys
from collections.abc import Iterable
from importlib import import_module
from pkgutil import iter_modules
from typing import Final

from thinwire.common import left_out

_WORD_BREAK: Final = re.compile(
    r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=[a-z])(?=\d{8})"
)


def like_the_sdk(package: str, names: Iterable[str]) -> None:
    """The SDK has a module for each type, such as `types.text_block`. Here each is the package."""
    module = sys.modules[package]
    real = {found.name for found in iter_modules(module.__path__)}
    stand_ins = {_WORD_BREAK.sub("_", name).lower() for name in names} - real
    sys.modules.update({f"{package}.{name}": module for name in stand_ins})

    def look_up(name: str) -> object:
        if name in real or name in stand_ins:
            return import_module(f"{package}.{name}")
        raise left_out.absent(package, name, left_out.NO_SUCH_TYPE if name[0].isupper() else None)

    vars(module)["__getattr__"] = look_up
