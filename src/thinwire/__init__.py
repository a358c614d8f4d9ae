"""Anthropic's Messages API, with no translation layer in the way.

Names load on first use, so `import thinwire` costs nothing and needs no extra.
"""

from collections.abc import Iterator
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from thinwire.common.version import __version__ as __version__

__title__ = "thinwire"

if TYPE_CHECKING:
    from thinwire import lib as lib
    from thinwire import types as types
    from thinwire.client import *  # noqa: F403
    from thinwire.client.dropin.errors import *  # noqa: F403
    from thinwire.client.dropin.helpers import *  # noqa: F403
    from thinwire.client.dropin.streaming import *  # noqa: F403
    from thinwire.contract import *  # noqa: F403
    from thinwire.protocol import *  # noqa: F403
else:

    def _layers() -> Iterator[ModuleType]:
        for_the_sdk = (f"client.dropin.{name}" for name in ("errors", "streaming", "helpers"))
        names = ("protocol", "contract", "client", *for_the_sdk)
        return (import_module(f"thinwire.{name}") for name in names)

    def __dir__() -> list[str]:
        return sorted({name for module in _layers() for name in module.__all__})

    def __getattr__(name: str) -> Any:
        if name == "__all__":
            return __dir__()
        if name in ("types", "lib"):
            return import_module(f"thinwire.{name}")
        for module in _layers():
            if name in module.__all__:
                globals()[name] = found = getattr(module, name)
                return found
        from thinwire.common import left_out

        raise left_out.absent(__name__, name, left_out.NAMES.get(name))
