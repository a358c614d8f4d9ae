"""The fronts on Google Cloud. Each takes an access token."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Final

from starlette.responses import Response

from thinwire.models.hosting import NEWER
from thinwire.models.ids import is_from
from thinwire.platforms.cloud import COUNTING, MESSAGES
from thinwire.platforms.vertex import HOSTS, OLDEST_VERSION
from thinwire.protocol import api
from thinwire.simulator.endpoints import Received, Rejection, Unwrapped, json_object, json_response
from thinwire.simulator.fronts.base import Front, Handler, Served, bearer_token, unexpected_betas

_PLACE: Final = "/v1/projects/{project}/locations/{location}"
_GOOGLES_OWN: Final = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
}
"""The errors that come from Google, in its shape, and not from the model's own server."""


class GoogleFront(Front):
    prefix = f"{_PLACE}/workspaces/{{workspace}}/invoke"

    def authenticate(self, call: Received, target: str) -> None:
        if not self.accepts(bearer_token(call)):
            raise Rejection(401, "Request had invalid authentication credentials.")


class VertexFront(GoogleFront):
    def routes(self, api: Sequence[Served]) -> Iterator[Served]:
        handlers = {path: handler for _, path, handler in api}
        models = f"{_PLACE}/publishers/anthropic/models"
        yield (
            "POST",
            f"{models}/count-tokens:rawPredict",
            partial(self._predict, handlers[COUNTING]),
        )
        for method in ("rawPredict", "streamRawPredict"):
            yield "POST", f"{models}/{{id}}:{method}", partial(self._predict, handlers[MESSAGES])

    def refusal(self, rejection: Rejection, call: Received) -> Response:
        if (status := rejection.status) not in _GOOGLES_OWN:
            return super().refusal(rejection, call)
        message = rejection.message
        body = {"error": {"code": status, "message": message, "status": _GOOGLES_OWN[status]}}
        return json_response(
            [body] if call.path.endswith(":streamRawPredict") else body, None, status
        )

    def _predict(
        self, handler: Handler, call: Received, project: str, location: str, id: str | None = None
    ) -> Response:
        """With no `id`, it is a count, whose model is in the body."""
        request = json_object(call)
        if id and "model" in request:
            raise Rejection(400, "model: Extra inputs are not permitted")
        request["model"] = model = self.model_named(id or request.get("model"))
        if location not in HOSTS and is_from(model, *NEWER):
            raise Rejection(404, f"Publisher Model {model} was not found in {location}.")
        given = request.pop("anthropic_version", None)
        if given not in (OLDEST_VERSION, api.LATEST_VERSION):
            raise Rejection(400, "anthropic_version: Field required")
        betas = api.split_betas(call.headers.get("anthropic-beta", ""))  # only one line is read
        self.refuse_betas(betas)
        if not id and (others := [b for b in betas if not self.hosting.for_counting([b])]):
            raise unexpected_betas(others)
        version = api.OLDEST_VERSION if given == OLDEST_VERSION else api.LATEST_VERSION
        call.unwrapped = Unwrapped(request, version, betas)
        return handler(call)
