"""`client.models`."""

from typing import Any, Final, Unpack

from thinwire.client.call.core import fetch, segment
from thinwire.client.call.options import CallOptions
from thinwire.client.resources.base import Resource, blocking
from thinwire.client.resources.paging import AsyncPage, Page
from thinwire.http.blocking import run_blocking
from thinwire.protocol.resources import ModelInfo

_PATH: Final = "/v1/models"


class AsyncModels(Resource):
    async def retrieve(self, model_id: str, **options: Unpack[CallOptions]) -> ModelInfo:
        """The model that an id or an alias names."""
        path = f"{_PATH}/{segment(model_id)}"
        return await fetch(self._core.call("GET", path, options), ModelInfo)

    def list(self, **query: Any) -> AsyncPage[ModelInfo]:
        """Takes `limit`, `after_id`, `before_id` and `lifecycle`."""
        return AsyncPage(self._core, _PATH, ModelInfo, query)


class Models(Resource):
    retrieve = blocking(AsyncModels.retrieve)

    def list(self, **query: Any) -> Page[ModelInfo]:
        """Takes `limit`, `after_id`, `before_id` and `lifecycle`."""
        return run_blocking(Page(self._core, _PATH, ModelInfo, query).load())
