"""The fronts on AWS. Each takes an API key or a signature, which it verifies."""

import base64
import hmac
import re
import time
from calendar import timegm
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, ClassVar, Final

import msgspec
from starlette.responses import Response

from thinwire.models.ids import name_and_date, profile_and_base
from thinwire.platforms import eventstream
from thinwire.platforms.base import merged
from thinwire.platforms.bedrock import OLDEST_VERSION
from thinwire.platforms.cloud import COUNTING, MESSAGES
from thinwire.platforms.credentials import sigv4
from thinwire.protocol import api
from thinwire.protocol.errors import status_error
from thinwire.protocol.headers import ResponseInfo
from thinwire.protocol.sse import parse_frames
from thinwire.simulator.endpoints import Received, Rejection, Unwrapped, json_object, json_response
from thinwire.simulator.fronts.base import Front, Handler, Served
from thinwire.simulator.playback import Playback

USUAL_SECRET: Final = "simulated"
_SIGNED: Final = re.compile(
    rf"{sigv4.ALGORITHM} Credential=([^/]+)/(\d{{8}}/[^/]+/([^/]+)/aws4_request), ?"
    r"SignedHeaders=([^,]+), ?Signature=([0-9a-f]{64})"
)
_SIGNATURE_LASTS_S: Final = 300
_ERROR_OF_STATUS: Final = {
    400: "ValidationException",
    403: "AccessDeniedException",
    404: "ResourceNotFoundException",
    429: "ThrottlingException",
    503: "ServiceUnavailableException",
}
_EXCEPTION_OF_STATUS: Final = {
    status: kind for kind, status in eventstream.STATUS_OF_EXCEPTION.items()
}
_NO_SUCH_MODEL: Final = "The provided model identifier is invalid."


def _denied(kind: str, message: str) -> Rejection:
    return Rejection(403, message, {"x-amzn-errortype": f"{kind}Exception"})


class _SigningFront(Front):
    service: ClassVar[str]

    def authenticate(self, call: Received, target: str) -> None:
        if not (found := _SIGNED.fullmatch(call.headers.get("authorization", ""))):
            return super().authenticate(call, target)
        key_id, scope, service, names, claimed = found.groups()
        secret = USUAL_SECRET if self.aws_keys is None else self.aws_keys.get(key_id)
        if secret is None:
            raise _denied("UnrecognizedClient", "The security token in the request is invalid.")
        if service != self.service:
            raise _denied("InvalidSignature", f"The credential must be scoped to '{self.service}'.")
        headers, signed = merged(call.headers.items()), names.split(";")
        try:
            signed_s = timegm(time.strptime(headers["x-amz-date"], "%Y%m%dT%H%M%SZ"))
            right = sigv4.signature(call.method, target, headers, signed, call.body, secret, scope)
        except (KeyError, ValueError):
            raise _denied("IncompleteSignature", "A signed header is missing.") from None
        if not (hmac.compare_digest(right, claimed) and "host" in signed):
            hint = f' The secret key here is "{USUAL_SECRET}".' * (self.aws_keys is None)
            raise _denied("InvalidSignature", f"The request signature does not match.{hint}")
        if abs(time.time() - signed_s) > _SIGNATURE_LASTS_S:
            raise _denied("InvalidSignature", "Signature expired.")
        return None


class AwsFront(_SigningFront):
    service = "aws-external-anthropic"

    def authenticate(self, call: Received, target: str) -> None:
        super().authenticate(call, target)
        if "anthropic-workspace-id" not in call.headers:
            raise Rejection(400, "anthropic-workspace-id: header is required")


class MantleFront(_SigningFront):
    service, prefix = "bedrock-mantle", "/anthropic"


class BedrockFront(_SigningFront):
    service, request_id_header = "bedrock", "x-amzn-requestid"

    def routes(self, api: Sequence[Served]) -> Iterator[Served]:
        handlers = {path: handler for _, path, handler in api}
        create, count = handlers[MESSAGES], handlers[COUNTING]
        yield "POST", "/model/{id:path}/invoke", partial(self._invoke, create, False)
        yield (
            "POST",
            "/model/{id:path}/invoke-with-response-stream",
            partial(self._invoke, create, True),
        )
        yield "POST", "/model/{id:path}/count-tokens", partial(self._count, count)

    def refusal(self, rejection: Rejection, call: Received) -> Response:
        status = {401: 403, 413: 400, 529: 503}.get(rejection.status, rejection.status)
        kind = _ERROR_OF_STATUS.get(status, "InternalServerException")
        if rejection.status == 401:
            kind = "UnrecognizedClientException"
        headers = {"x-amzn-errortype": rejection.headers.get("x-amzn-errortype", kind)}
        message = rejection.message
        if message.startswith("prompt is too long"):
            message = "Input is too long for requested model."
        return json_response({"message": message}, headers, status)

    def _invoke(self, create: Handler, is_stream: bool, call: Received, id: str) -> Response:
        profile, base = profile_and_base(id)
        model = self._model(base)
        if not profile:
            raise Rejection(
                400, f"Invocation of model ID {id} with on-demand throughput isn't supported."
            )
        self._unwrap(call, json_object(call), model)["stream"] = is_stream
        response = create(call)
        if is_stream and isinstance(response, Playback):
            response.recode(eventstream.CONTENT_TYPE, partial(_binary, call))
        return response

    def _count(self, count: Handler, call: Received, id: str) -> Response:
        profile, base = profile_and_base(id)
        model = self._model(base)
        if profile or not name_and_date(model)[1]:
            raise Rejection(400, "The provided model doesn't support counting tokens.")
        try:
            inner = base64.b64decode(json_object(call)["input"]["invokeModel"]["body"])
            request = msgspec.json.decode(inner, type=dict)
            del request["max_tokens"]
        except (ValueError, LookupError, TypeError):
            raise Rejection(400, "input.invokeModel.body must be a whole request.") from None
        self._unwrap(call, request, model)
        return json_response({"inputTokens": msgspec.json.decode(count(call).body)["input_tokens"]})

    def _model(self, base: str) -> str:
        try:
            return self.model_named(base)
        except Rejection:
            raise Rejection(400, _NO_SUCH_MODEL) from None

    def _unwrap(self, call: Received, request: api.JSONObject, model: str) -> api.JSONObject:
        if extra := request.keys() & {"model", "stream"}:
            raise Rejection(400, f"{min(extra)}: Extra inputs are not permitted")
        given, betas = request.pop("anthropic_version", None), request.pop("anthropic_beta", [])
        version = api.OLDEST_VERSION if given == OLDEST_VERSION else api.LATEST_VERSION
        if (
            given not in (OLDEST_VERSION, version)
            or self.hosting.version_for(model, version) != version
        ):
            raise Rejection(400, "Invalid API version")
        if not isinstance(betas, list) or any(self.hosting.refuses_beta(str(b)) for b in betas):
            raise Rejection(400, "invalid beta flag")
        request.pop("user_profile_id", None)
        request["model"] = model
        call.unwrapped = Unwrapped(request, version, tuple(map(str, betas)))
        return request


def _binary(call: Received, frame: bytes) -> bytes:
    ((name, data),) = parse_frames(frame)
    if name == b"ping":
        return b""
    if name == b"error":
        error = status_error(data, ResponseInfo(200, {}))
        kind = _EXCEPTION_OF_STATUS.get(error.status_code, "modelStreamErrorException")
        headers = {":exception-type": kind, ":message-type": "exception"}
        return eventstream.encode_frame(
            headers, msgspec.json.encode({"message": error.api_message})
        )
    if name == b"message_stop":
        usage: Any = (call.message or {}).get("usage", {})
        counts = {
            "inputTokenCount": usage.get("input_tokens"),
            "outputTokenCount": usage.get("output_tokens"),
        }
        data = msgspec.json.encode(
            {"type": "message_stop", "amazon-bedrock-invocationMetrics": counts}
        )
    return eventstream.encode_chunk(data)
