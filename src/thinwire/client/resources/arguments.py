"""What each method takes by name: the API's own fields, and the `CallOptions`."""

from collections.abc import Iterable
from typing import Any, Literal, NotRequired, Protocol, TypeVar, Unpack, overload

from thinwire.client.call.options import CallOptions
from thinwire.client.tools.options import LoopOptions
from thinwire.protocol.params import requests
from thinwire.protocol.params.blocks import MessageParam
from thinwire.protocol.params.tools import ToolUnionParam
from thinwire.protocol.sentinels import Omit

M_co = TypeVar("M_co", covariant=True)
S_co = TypeVar("S_co", covariant=True)


class MessageArguments(requests.MessageCreateParamsBase, CallOptions):
    pass


class CreateArguments(MessageArguments):
    stream: NotRequired[bool | Omit]


class CountArguments(requests.MessageCountTokensParams, CallOptions):
    pass


class BatchArguments(requests.BatchCreateParams, CallOptions):
    pass


class BatchListArguments(requests.BatchListParams, CallOptions):
    pass


class ModelListArguments(requests.ModelListParams, CallOptions):
    pass


class FileListArguments(requests.FileListParams, CallOptions):
    pass


class _Settings(requests.PromptSettings, requests.ReplySettings, CallOptions):
    pass


class LoopArguments(_Settings, LoopOptions, total=False):
    """The first three are required, unless there is a `state`."""

    model: str
    max_tokens: int
    messages: Iterable[MessageParam]
    stream: bool


class DefinedTool(Protocol):
    def to_dict(self) -> ToolUnionParam: ...


class RunnerArguments(_Settings):
    model: str
    max_tokens: int
    messages: Iterable[MessageParam]
    tools: Iterable[DefinedTool | ToolUnionParam]
    """From `beta_tool`, or the definitions of those that the API runs."""
    max_iterations: NotRequired[int | Omit | None]
    """The most requests to make."""


class RawMessages(Protocol[M_co, S_co]):
    """`messages.with_raw_response`, which gives `M_co` for a reply and `S_co` for a stream."""

    @overload
    def create(
        self, *, stream: Literal[False] | Omit = ..., **request: Unpack[MessageArguments]
    ) -> M_co: ...
    @overload
    def create(self, *, stream: Literal[True], **request: Unpack[MessageArguments]) -> S_co: ...
    @overload
    def create(self, *, stream: bool, **request: Unpack[MessageArguments]) -> M_co | S_co: ...

    def __getattr__(self, name: str) -> Any: ...
