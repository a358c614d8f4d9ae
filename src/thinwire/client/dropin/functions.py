"""`beta_tool`, and the other kinds of tool that `tool_runner` runs."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from inspect import cleandoc
from typing import TYPE_CHECKING, Any, Final, Generic, TypedDict, TypeVar, Unpack, cast, overload

from thinwire.client.tools.tool import Tool, bind
from thinwire.contract.schemas.typed import schema_of

if TYPE_CHECKING:
    from thinwire.protocol.params.blocks import ToolResultContentParam
    from thinwire.protocol.params.content import CacheControlEphemeralParam
    from thinwire.protocol.params.tools import ToolParam, ToolUnionParam

_ASSIGNABLE: Final = ("name", "description", "input_schema")

F = TypeVar("F", bound=Callable[..., Any])

BetaFunctionToolResultType = str | Iterable["ToolResultContentParam"]


class FunctionToolOptions(TypedDict, total=False):
    name: str | None
    description: str | None
    input_schema: Mapping[str, Any] | type | None
    """A JSON Schema or a Pydantic model, in place of the function's annotations."""
    defer_loading: bool | None
    cache_control: "CacheControlEphemeralParam | None"
    allowed_callers: Sequence[str] | None
    eager_input_streaming: bool | None
    input_examples: Iterable[Mapping[str, object]] | None
    strict: bool | None


class RunnableTool(ABC):
    @abstractmethod
    def to_dict(self) -> "ToolUnionParam":
        """The tool's definition, as the API is sent it."""

    @abstractmethod
    def call(self, input: object) -> Any: ...

    @property
    def name(self) -> str:
        return str(self.to_dict().get("name"))


class BetaBuiltinFunctionTool(RunnableTool):
    """Subclass it to run one of the API's own tools, such as `bash`."""

    @abstractmethod
    def call(self, input: object) -> BetaFunctionToolResultType: ...


class BetaAsyncBuiltinFunctionTool(RunnableTool):
    @abstractmethod
    async def call(self, input: object) -> BetaFunctionToolResultType: ...


class _FunctionTool(RunnableTool, Generic[F]):
    name = ""

    def __init__(self, func: F, **options: Unpack[FunctionToolOptions]) -> None:
        if unknown := options.keys() - FunctionToolOptions.__optional_keys__:
            raise TypeError(f"A tool has no option {min(unknown)!r}.")
        chosen: dict[str, Any] = {name: v for name, v in options.items() if v is not None}
        self.func = func
        if isinstance(model := chosen.get("input_schema"), type):
            chosen["input_schema"] = schema_of(model)
        if "input_schema" in chosen:
            chosen = {"name": func.__name__, "description": cleandoc(func.__doc__ or ""), **chosen}
        self.as_tool = Tool(func, chosen)
        self._definition: Any = {"description": "", **self.as_tool.definition}
        self.name = self._definition["name"]
        self.description: str = self._definition["description"]
        self.input_schema: dict[str, Any] = self._definition["input_schema"]

    @property
    def __call__(self) -> F:
        return self.func

    def to_dict(self) -> "ToolParam":
        return cast(
            "ToolParam", self._definition | {name: getattr(self, name) for name in _ASSIGNABLE}
        )

    def _called(self, input: Any) -> Any:
        try:
            bound = bind(self.as_tool, input)
        except ValueError as problem:
            raise ValueError(f"Invalid arguments for function {self.name}: {problem}") from None
        return bound()


class BetaFunctionTool(_FunctionTool[F]):
    """A function that is also a tool. It can still be called as it was."""

    def call(self, input: object) -> BetaFunctionToolResultType:
        """Raises `ValueError` if the input does not fit."""
        return cast(BetaFunctionToolResultType, self._called(input))


class BetaAsyncFunctionTool(_FunctionTool[F]):
    async def call(self, input: object) -> BetaFunctionToolResultType:
        return await cast(Awaitable[BetaFunctionToolResultType], self._called(input))


@overload
def beta_tool(func: F, **options: Unpack[FunctionToolOptions]) -> BetaFunctionTool[F]: ...
@overload
def beta_tool(**options: Unpack[FunctionToolOptions]) -> Callable[[F], BetaFunctionTool[F]]: ...
def beta_tool(func: Any = None, **options: Any) -> Any:
    """Make a function a tool, described by its name, docstring and annotations."""
    if func is None:
        return lambda func: BetaFunctionTool(func, **options)
    return BetaFunctionTool(func, **options)


@overload
def beta_async_tool(
    func: F, **options: Unpack[FunctionToolOptions]
) -> BetaAsyncFunctionTool[F]: ...
@overload
def beta_async_tool(
    **options: Unpack[FunctionToolOptions],
) -> Callable[[F], BetaAsyncFunctionTool[F]]: ...
def beta_async_tool(func: Any = None, **options: Any) -> Any:
    """As `beta_tool`, for a coroutine function."""
    if func is None:
        return lambda func: BetaAsyncFunctionTool(func, **options)
    return BetaAsyncFunctionTool(func, **options)


def async_mcp_tool(
    tool: Any, client: Any, **options: Unpack[FunctionToolOptions]
) -> BetaAsyncFunctionTool[Callable[..., Any]]:
    """One of the tools that the MCP session `client` has listed."""

    async def call_tool(**arguments: Any) -> Any:
        return await client.call_tool(tool.name, arguments)

    definition: Any = Tool(call_tool, tool).definition
    return BetaAsyncFunctionTool(call_tool, **definition | options)
