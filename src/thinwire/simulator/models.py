"""`/v1/models`, from the catalogue."""

from collections.abc import Callable
from datetime import UTC, date, datetime

from starlette.responses import Response

from thinwire.models.catalogue import Model, find_model
from thinwire.models.listing import described, listing
from thinwire.protocol.pages import models_page
from thinwire.simulator.endpoints import Received, Rejection, json_response


class ModelsAPI:
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock

    def serving(self, model_id: str) -> Model:
        """The model that answers to an id today. Retired and unknown ids look alike."""
        model = find_model(model_id)
        if model is None or model.is_retired(self._today()):
            raise Rejection(404, f"model: {model_id}")
        return model

    def list(self, call: Received) -> Response:
        return json_response(models_page(listing(self._today()), call.query.multi_items()))

    def retrieve(self, call: Received, model_id: str) -> Response:
        if find_model(model_id) is None:
            raise Rejection(404, f"model: {model_id}")
        return json_response(described(model_id, self._today()))

    def _today(self) -> date:
        return datetime.fromtimestamp(self._clock(), UTC).date()
