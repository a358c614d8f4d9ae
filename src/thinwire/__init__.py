"""Anthropic's Messages API, with no translation layer in the way.

Names load on first use, so `import thinwire` costs nothing and needs no extra.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from thinwire._version import __version__ as __version__

if TYPE_CHECKING:
    from thinwire.client import *  # noqa: F403
    from thinwire.contract import *  # noqa: F403
    from thinwire.protocol import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        for layer in ("protocol", "contract", "client"):
            module = import_module(f"thinwire.{layer}")
            if name in module.__all__:
                return getattr(module, name)
        raise AttributeError(f"module 'thinwire' has no attribute {name!r}")
