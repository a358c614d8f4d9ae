"""The first party's front, and what the clouds' have in common with it."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from starlette.responses import Response

from thinwire.models.catalogue import catalogue
from thinwire.models.hosting import Hosting
from thinwire.platforms.cloud import COUNTING, MESSAGES
from thinwire.protocol.api import VERSIONS
from thinwire.simulator.endpoints import Received, Rejection, Unwrapped, json_object

Handler = Callable[..., Response]
Served = tuple[str, str, Handler]
"""Methods, a path, and what answers there."""


@dataclass
class Front:
    hosting: Hosting
    api_keys: Collection[str] | None
    aws_keys: Mapping[str, str] | None

    prefix: ClassVar[str] = ""
    request_id_header: ClassVar[str] = "request-id"

    def routes(self, api: Sequence[Served]) -> Iterator[Served]:
        """Its own, given the first party's."""
        for methods, path, handler in api:
            is_unlisted = path.startswith("/v1/models") and not self.hosting.has_model_list
            if not (is_unlisted or self.hosting.lacked_at(path)):
                yield methods, self.prefix + path, self._in_place(handler, path)

    def authenticate(self, call: Received, target: str) -> None:
        """`target` is the path and the query, as they were sent."""
        key = call.headers.get("x-api-key") or bearer_token(call)
        if not key:
            raise Rejection(401, "x-api-key header is required")
        if not self.accepts(key):
            raise Rejection(401, "invalid x-api-key")

    def accepts(self, key: str) -> bool:
        return bool(key) and (self.api_keys is None or key in self.api_keys)

    def refusal(self, rejection: Rejection, call: Received) -> Response:
        return rejection.response(call.request_id)

    def label(self, response: Response, call: Received) -> None:
        response.headers.setdefault(self.request_id_header, call.request_id)
        if not self.hosting.has_model_list:  # a cloud that runs the models itself
            for name in [name for name in response.headers if name.startswith("anthropic-")]:
                del response.headers[name]

    def model_named(self, model_id: object) -> str:
        """The first-party id for one of its own."""
        for model in catalogue().values():
            if self.hosting.id_of(model.id) == model_id:
                return model.id
        raise Rejection(404, f"model: {model_id}")

    def refuse_betas(self, betas: Sequence[str]) -> None:
        if refused := [beta for beta in betas if self.hosting.refuses_beta(beta)]:
            raise unexpected_betas(refused)

    def _in_place(self, handler: Handler, path: str) -> Handler:
        """For a route that takes the first party's own request."""

        def handle(call: Received, **ids: str) -> Response:
            if not call.version:
                raise Rejection(400, "anthropic-version: header is required")
            if call.version not in VERSIONS:
                raise Rejection(400, f'anthropic-version: "{call.version}" is not a valid version')
            self.refuse_betas(call.betas)
            if path in (MESSAGES, COUNTING) and not self.hosting.has_model_list:
                request = json_object(call)
                request["model"] = self.model_named(request.get("model"))
                call.unwrapped = Unwrapped(request, call.version, call.betas)
            return handler(call, **{k: v for k, v in ids.items() if f"{{{k}}}" in path})

        return handle


def bearer_token(call: Received) -> str:
    scheme, _, token = call.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def unexpected_betas(betas: Sequence[str]) -> Rejection:
    names = ", ".join(f"`{beta}`" for beta in betas)
    return Rejection(400, f"Unexpected value(s) {names} for the `anthropic-beta` header.")
