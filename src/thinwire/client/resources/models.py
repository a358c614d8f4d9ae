"""`client.models`."""

from typing import Final, Unpack

from thinwire.client.call.core import fetch, segment
from thinwire.client.call.options import CallOptions
from thinwire.client.resources.base import Resource
from thinwire.client.resources.paging import AsyncPage, Page
from thinwire.client.resources.signatures import arguments, named
from thinwire.client.resources.twins import blocking
from thinwire.http.blocking import run_blocking
from thinwire.protocol.resources import ModelInfo

_PATH: Final = "/v1/models"


class AsyncModels(Resource):
    @named
    async def retrieve(self, model_id: str, **options: Unpack[CallOptions]) -> ModelInfo:
        """The model that an id or an alias names."""
        path = f"{_PATH}/{segment(model_id)}"
        return await fetch(self._core.call("GET", path, options), ModelInfo)

    @named
    def list(self, **query: "Unpack[arguments.ModelListArguments]") -> AsyncPage[ModelInfo]:
        """Newest first. Iterating the page goes on through those that follow."""
        return AsyncPage(self._core, _PATH, ModelInfo, query)


class Models(Resource):
    retrieve = blocking(AsyncModels.retrieve)

    @named
    def list(self, **query: "Unpack[arguments.ModelListArguments]") -> Page[ModelInfo]:
        """Newest first. Iterating the page goes on through those that follow."""
        return run_blocking(Page(self._core, _PATH, ModelInfo, query).load())
