"""The official SDK's functions and constants, and its raw responses."""

import os
from pathlib import Path

from thinwire.client.call.settings import DEFAULT_MAX_RETRIES
from thinwire.client.dropin.functions import beta_async_tool, beta_tool
from thinwire.client.dropin.manner import DEFAULT_TIMEOUT
from thinwire.client.resources.raw import APIResponse, AsyncAPIResponse
from thinwire.contract import to_strict
from thinwire.contract.schemas.typed import schema_of
from thinwire.protocol.api import JSONObject

__all__ = [
    "DEFAULT_MAX_RETRIES",
    "DEFAULT_TIMEOUT",
    "APIResponse",
    "AsyncAPIResponse",
    "beta_async_tool",
    "beta_tool",
    "file_from_path",
    "transform_schema",
]


def transform_schema(json_schema: type | JSONObject) -> JSONObject:
    """A schema or a Pydantic model, in the subset that strict tools and output formats take."""
    return to_strict(
        json_schema if isinstance(json_schema, dict) else schema_of(json_schema)
    ).schema


def file_from_path(path: str | os.PathLike[str]) -> tuple[str, bytes]:
    return Path(path).name, Path(path).read_bytes()
