"""Foundry's front. It takes a key or an Entra token, and each deployment has its usual name."""

from starlette.responses import Response

from thinwire.simulator.endpoints import Received, Rejection, json_response
from thinwire.simulator.fronts.base import Front

_CODE_OF_STATUS = {401: "401", 404: "DeploymentNotFound", 429: "RateLimitReached"}


class FoundryFront(Front):
    prefix, request_id_header = "/anthropic", "apim-request-id"

    def authenticate(self, call: Received, target: str) -> None:
        if not self.accepts(call.headers.get("api-key", "")):
            super().authenticate(call, target)

    def refusal(self, rejection: Rejection, call: Received) -> Response:
        if (code := _CODE_OF_STATUS.get(rejection.status)) is None:
            return super().refusal(rejection, call)
        message = rejection.message
        if wait_s := rejection.headers.get("retry-after"):
            message += f" Please wait {wait_s} seconds before retrying."
        return json_response({"error": {"code": code, "message": message}}, None, rejection.status)

    def label(self, response: Response, call: Received) -> None:
        for part in ("limit", "remaining"):
            count = response.headers.get(f"anthropic-ratelimit-tokens-{part}", "-1")
            response.headers.setdefault(f"x-ratelimit-{part}-tokens", count)
        super().label(response, call)
