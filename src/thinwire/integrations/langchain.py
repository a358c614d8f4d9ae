"""A LangChain chat model on thinwire's client."""

import json
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

from thinwire.client import AsyncClient, AsyncMessageStream, Client, MessageStream
from thinwire.common.extras import naming_extras
from thinwire.contract import to_strict
from thinwire.contract.schemas.typed import convert
from thinwire.protocol import Event
from thinwire.protocol.api import JSONObject

with naming_extras():
    from langchain_core.exceptions import OutputParserException
    from langchain_core.language_models import BaseChatModel, LanguageModelInput
    from langchain_core.language_models.base import LangSmithParams
    from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
    from langchain_core.messages.tool import tool_call_chunk
    from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
    from langchain_core.runnables import Runnable, RunnableLambda
    from langchain_core.tools import BaseTool
    from langchain_core.utils import secret_from_env
    from langchain_core.utils.function_calling import convert_to_json_schema, convert_to_openai_tool
    from pydantic import ConfigDict, Field, SecretStr

    from thinwire.integrations.langchain_messages import (
        calls_of,
        metadata_of,
        to_ai_message,
        to_request,
    )

__all__ = ["ChatThinwire"]


class ChatThinwire(BaseChatModel):
    model_config = ConfigDict(populate_by_name=True, extra="forbid")

    model: str
    max_tokens: int = 4096
    temperature: float | None = None
    stop: list[str] | None = None
    api_key: SecretStr | None = Field(
        default_factory=secret_from_env("ANTHROPIC_API_KEY", default=None)
    )
    base_url: str | None = None
    timeout: float | None = None
    max_retries: int = 2
    streaming: bool = False
    model_kwargs: dict[str, Any] = Field(default_factory=dict)
    """Other fields of the request, such as `thinking`."""
    client_options: dict[str, Any] = Field(default_factory=dict, repr=False, exclude=True)
    """Other options of the client, such as `check` and `version`."""

    @property
    def _llm_type(self) -> str:
        return "thinwire"

    @property
    def _identifying_params(self) -> dict[str, Any]:
        return self._request([], None, {})

    def _get_ls_params(self, stop: list[str] | None = None, **kwargs: Any) -> LangSmithParams:
        params = super()._get_ls_params(stop or self.stop, **kwargs)
        params["ls_provider"] = "anthropic"
        return params

    def _options(self) -> dict[str, Any]:
        key = self.api_key.get_secret_value() if self.api_key else None
        options = {"api_key": key, "base_url": self.base_url, "max_retries": self.max_retries}
        return options | ({"timeout": self.timeout} if self.timeout else {}) | self.client_options

    @cached_property
    def _client(self) -> Client:
        return Client(**self._options())

    @cached_property
    def _async_client(self) -> AsyncClient:
        return AsyncClient(**self._options())

    def _request(
        self, messages: list[BaseMessage], stop: list[str] | None, fields: JSONObject
    ) -> JSONObject:
        settings = {
            "model": self.model,
            "max_tokens": self.max_tokens,
            "temperature": self.temperature,
            "stop_sequences": stop or self.stop,
        }
        request = settings | self.model_kwargs | to_request(messages) | fields
        return {name: value for name, value in request.items() if value is not None}

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **fields: Any
    ) -> ChatResult:
        message = self._client.messages.create(**self._request(messages, stop, fields))
        return ChatResult(generations=[ChatGeneration(message=to_ai_message(message))])

    async def _agenerate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **fields: Any
    ) -> ChatResult:
        message = await self._async_client.messages.create(**self._request(messages, stop, fields))
        return ChatResult(generations=[ChatGeneration(message=to_ai_message(message))])

    def _stream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **fields: Any
    ) -> Iterator[ChatGenerationChunk]:
        with self._client.messages.stream(**self._request(messages, stop, fields)) as stream:
            chunks = _Chunks(stream)
            yield from filter(None, map(chunks.of, stream))

    async def _astream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **fields: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        request = self._request(messages, stop, fields)
        async with self._async_client.messages.stream(**request) as stream:
            chunks = _Chunks(stream)
            async for event in stream:
                if chunk := chunks.of(event):
                    yield chunk

    def bind_tools(
        self,
        tools: Sequence[dict[str, Any] | type | Callable[..., Any] | BaseTool],
        *,
        tool_choice: Any = None,
        strict: bool | None = None,
        parallel_tool_calls: bool | None = None,
        **fields: Any,
    ) -> Runnable[LanguageModelInput, AIMessage]:
        if tool_choice in ("auto", "any", "none", "required", True):
            tool_choice = {"type": "any" if tool_choice in ("required", True) else tool_choice}
        elif isinstance(tool_choice, str):
            tool_choice = {"type": "tool", "name": tool_choice}
        if parallel_tool_calls is False:
            tool_choice = (tool_choice or {"type": "auto"}) | {"disable_parallel_tool_use": True}
        definitions = [_definition(tool, bool(strict)) for tool in tools]
        return self.bind(tools=definitions, tool_choice=tool_choice or None, **fields)

    def with_structured_output(
        self, schema: dict[str, Any] | type, *, include_raw: bool = False, **ignored: Any
    ) -> Runnable[LanguageModelInput, Any]:
        """Always by `output_config.format`, since the newest models can't be forced to call."""
        strict = to_strict(convert_to_json_schema(schema)).schema
        config = self.model_kwargs.get("output_config", {})
        config = config | {"format": {"type": "json_schema", "schema": strict}}

        def parse(raw: AIMessage) -> Any:
            try:
                if (reason := raw.response_metadata.get("stop_reason")) != "end_turn":
                    raise ValueError(f"the reply stopped with {reason}")
                value = json.loads(raw.text)
                parsed = value if isinstance(schema, dict) else convert(value, schema)
            except ValueError as error:
                if not include_raw:
                    raise OutputParserException(str(error), llm_output=raw.text) from error
                return {"raw": raw, "parsed": None, "parsing_error": error}
            return {"raw": raw, "parsed": parsed, "parsing_error": None} if include_raw else parsed

        return self.bind(output_config=config) | RunnableLambda(parse)


def _definition(tool: Any, strict: bool) -> JSONObject:
    if isinstance(tool, dict) and ("input_schema" in tool or "_20" in str(tool.get("type"))):
        return tool  # already the API's own
    function = convert_to_openai_tool(tool)["function"]
    schema = function.get("parameters") or {"type": "object"}
    definition = {"name": function["name"], "description": function.get("description", "")}
    if strict:
        return definition | {"input_schema": to_strict(schema).schema, "strict": True}
    return definition | {"input_schema": schema}


class _Chunks:
    """Text comes as it arrives. Calls come at the end, when it is known whether they are whole."""

    def __init__(self, stream: MessageStream | AsyncMessageStream) -> None:
        self._stream = stream
        self._is_plain = True
        """Whether all has been text so far, which can then be plain strings."""

    def of(self, event: Event) -> ChatGenerationChunk | None:
        if event.type == "content_block_delta" and event.delta.type == "text_delta":
            block = {"type": "text", "text": event.delta.text, "index": event.index}
            chunk = AIMessageChunk(content=event.delta.text if self._is_plain else [block])
        elif event.type == "content_block_stop" and event.content_block.type not in (
            "text",
            "tool_use",
        ):
            self._is_plain = False
            chunk = AIMessageChunk(content=[event.content_block.to_dict() | {"index": event.index}])
        elif event.type == "message_stop":
            message = self._stream.current_message_snapshot
            calls = [
                tool_call_chunk(name=call["name"], args=json.dumps(call["args"]), id=call["id"])
                for call in calls_of(message)["tool_calls"]
            ]
            metadata = metadata_of(message)
            chunk = AIMessageChunk(
                content="", tool_call_chunks=calls, chunk_position="last", **metadata
            )
        else:
            return None
        return ChatGenerationChunk(message=chunk)
