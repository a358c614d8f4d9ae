"""Anthropic's Messages API, with no translation layer in the way.

Names load on first use, so `import thinwire` costs nothing and needs no extra.
"""

from collections.abc import Iterator
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from thinwire.common.version import __version__ as __version__

if TYPE_CHECKING:
    from thinwire.client import *  # noqa: F403
    from thinwire.contract import *  # noqa: F403
    from thinwire.protocol import *  # noqa: F403
else:

    def _layers() -> Iterator[ModuleType]:
        return (import_module(f"thinwire.{name}") for name in ("protocol", "contract", "client"))

    def __dir__() -> list[str]:
        return sorted(name for module in _layers() for name in module.__all__)

    def __getattr__(name: str) -> Any:
        if name == "__all__":
            return __dir__()
        for module in _layers():
            if name in module.__all__:
                return getattr(module, name)
        raise AttributeError(f"module 'thinwire' has no attribute {name!r}")
