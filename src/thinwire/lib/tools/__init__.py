"""Tools, and the runner that calls them."""

from typing import TYPE_CHECKING

from thinwire.client.dropin.functions import (
    BetaAsyncBuiltinFunctionTool,
    BetaAsyncFunctionTool,
    BetaBuiltinFunctionTool,
    BetaFunctionTool,
    BetaFunctionToolResultType,
    beta_async_tool,
    beta_tool,
)
from thinwire.client.dropin.runner import (
    BetaAsyncStreamingToolRunner,
    BetaAsyncToolRunner,
    BetaStreamingToolRunner,
    BetaToolRunner,
)
from thinwire.client.tools.results import ToolError
from thinwire.common import left_out

__all__ = [
    "BetaAsyncBuiltinFunctionTool", "BetaAsyncFunctionTool", "BetaAsyncStreamingToolRunner",
    "BetaAsyncToolRunner", "BetaBuiltinFunctionTool", "BetaFunctionTool",
    "BetaFunctionToolResultType", "BetaStreamingToolRunner", "BetaToolRunner", "ToolError",
    "beta_async_tool", "beta_tool",
]  # fmt: skip

if not TYPE_CHECKING:

    def __getattr__(name):
        raise left_out.absent(__name__, name, left_out.NO_SUCH_TOOL if name[0] == "B" else None)
