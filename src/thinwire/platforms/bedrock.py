"""Bedrock's InvokeModel. The model is in the path, and the version and the betas in the body."""

import re
from contextlib import suppress
from functools import partial
from typing import Any, Final

import msgspec

from thinwire.contract.cache.prompt import read_prompt
from thinwire.http.deadlines import Deadlines
from thinwire.http.failures import TransportError
from thinwire.http.transport import Request, Response, Transport
from thinwire.models.catalogue import find_hosting, find_model, pinned
from thinwire.models.ids import is_before, profile_and_base
from thinwire.models.tokens import estimate_tokens
from thinwire.platforms import bedrock_mantle, eventstream
from thinwire.platforms.cloud import Invocation, in_place, segment
from thinwire.platforms.on_aws import OnAws
from thinwire.platforms.replies import (
    ESTIMATED,
    Relabelled,
    Whole,
    first_party_error,
    message_in,
    small_body,
)
from thinwire.protocol.api import JSONObject, split_betas
from thinwire.protocol.encoding import to_json
from thinwire.protocol.errors import APIConnectionError, error_body
from thinwire.protocol.headers import ResponseInfo

OLDEST_VERSION: Final = "bedrock-2023-05-31"
_PROFILE_OF_REGION: Final = {
    "us-gov-": "us-gov",
    "us-": "us",
    "eu-": "eu",
    "ap-northeast-1": "jp",
    "ap-northeast-3": "jp",
    "ap-southeast-2": "au",
    "ap-southeast-4": "au",
}
"""By how its name begins. Any other region has only the `global` profile."""
_STATUS_OF_ERROR: Final = {
    "ServiceQuotaExceededException": 429,
    "ModelTimeoutException": 504,
    "ModelErrorException": 500,
    "ModelStreamErrorException": 500,
}
"""Where AWS's status would mean something else to a program written for the first party."""
_CANT_COUNT: Final = b"support counting tokens"
_NO_SUCH_MODEL: Final = re.compile(
    rb"model identifier is invalid|with on-demand throughput|" + _CANT_COUNT
)
_HEADER_OF_COUNT: Final = {
    "input_tokens": "x-amzn-bedrock-input-token-count",
    "output_tokens": "x-amzn-bedrock-output-token-count",
    "cache_creation_input_tokens": "x-amzn-bedrock-cache-write-input-token-count",
    "cache_read_input_tokens": "x-amzn-bedrock-cache-read-input-token-count",
}
_COUNTING_MAX_TOKENS: Final = 1024


class Bedrock(OnAws):
    service = "bedrock"
    key_variables = ("AWS_BEARER_TOKEN_BEDROCK",)
    settings = ("region", "inference_profile")

    def usage_in(self, info: ResponseInfo) -> JSONObject | None:
        counts = {name: info.headers.get(header, "") for name, header in _HEADER_OF_COUNT.items()}
        return {name: int(text[:12]) for name, text in counts.items() if text.isdecimal()} or None

    def refuses_model(self, status: int, body: bytes) -> bool:
        return super().refuses_model(status, body) or bool(_NO_SUCH_MODEL.search(body))

    def rewrites(self, model: str) -> bool:
        return True

    def _address(self) -> tuple[str, str]:
        return f"https://bedrock-runtime.{self.region}.amazonaws.com", ""

    @property
    def _profile(self) -> str:
        own = (name for start, name in _PROFILE_OF_REGION.items() if self.region.startswith(start))
        return self.account.inference_profile or next(own, "global")

    def _usual_id(self, model: str) -> str | None:
        """A profile that was chosen binds callers too, since it says where prompts may go."""
        if (base := super()._usual_id(model)) != model:
            return base and f"{self._profile}.{base}"
        return (
            model if self.account.inference_profile in (None, profile_and_base(model)[0]) else None
        )

    def _is_regional(self, model: str) -> bool:
        """The ARN of an application profile does not show its route, so the setting decides."""
        profile, base = profile_and_base(self.model_id(model) or "")
        is_global = (profile if base else self._profile) == "global"
        return not (is_global or is_before(self.model_of(model), 4, 5))

    def _status_of(self, info: ResponseInfo) -> int:
        kind = info.headers.get("x-amzn-errortype", "").partition(":")[0]
        return _STATUS_OF_ERROR.get(kind, info.status_code)

    def _service_of(self, request: Request) -> str:
        is_mantle = request.target.startswith(bedrock_mantle.PATH)
        return bedrock_mantle.Mantle.service if is_mantle else self.service

    async def _invoke(
        self, transport: Transport, call: Invocation, deadlines: Deadlines
    ) -> Response:
        if call.is_count:
            return await self._count(transport, call, deadlines)
        members = _own_members(call) | bedrock_mantle.user_profile(call)
        action = "invoke-with-response-stream" if call.is_stream else "invoke"
        body = call.envelope.changed(members, without=("model", "stream"))
        request = call.request(f"/model/{segment(call.model_id, ':;')}/{action}", body)
        response = await self._forward(transport, request, deadlines)
        is_binary = eventstream.CONTENT_TYPE in response.info.headers.get("content-type", "")
        return _Decoded(response) if is_binary else response

    async def _count(
        self, transport: Transport, call: Invocation, deadlines: Deadlines
    ) -> Response:
        """By the model's base id, or else at the Messages endpoint, or else as an estimate."""
        call.headers.pop("anthropic-user-profile-id", None)
        base = profile_and_base(call.model_id)[1] or self.hosting.id_of(call.model) or call.model_id
        own = msgspec.structs.replace(call, headers=dict(call.headers))
        members = _own_members(own) | {"max_tokens": _room_for_thinking(call)}
        wrapped = {"invokeModel": {"body": call.envelope.changed(members, ("model", "stream"))}}
        request = own.request(
            f"/model/{segment(base, ':;')}/count-tokens", to_json({"input": wrapped})
        )
        response = await self._forward(transport, request, deadlines)
        info, headers, body = response.info, response.raw_headers, await small_body(response)
        if info.status_code == 200:
            return _counted(body, response)
        is_real = find_model(call.model) or self.is_own_id(call.model) or _CANT_COUNT in body
        is_uncounted = is_real and self.refuses_model(info.status_code, body)
        if self.refuses_credential(info) or not is_uncounted:
            return Whole(info.status_code, body, original=headers)
        with suppress(TransportError):
            if counted := await self._count_at_mantle(transport, call, deadlines):
                return counted
        tokens = await self._access.clock.offload(partial(_estimate, call))
        return Whole(200, {"input_tokens": tokens, "estimated": True}, {ESTIMATED: "true"})

    async def _count_at_mantle(
        self, transport: Transport, call: Invocation, deadlines: Deadlines
    ) -> Response | None:
        """With a `base_url`, it is asked for there: a prompt must not leave a private link."""
        model_id = find_hosting("bedrock-mantle").id_of(pinned(call.model))
        if model_id in (None, call.model):
            return None
        request = in_place(msgspec.structs.replace(call, model_id=model_id))
        is_private = self._access.url or self.account.base_url
        origin = None if is_private else bedrock_mantle.origin_in(self.region)
        request = Request(
            "POST", bedrock_mantle.PATH + call.path, request.headers, request.body, origin
        )
        if self.credential:  # a refusal here is no reason to renew it
            response = await self._send_as(
                await self.credential.grant(deadlines), transport, request, deadlines
            )
        else:
            response = await transport.send(request, deadlines)
        status, original = response.info.status_code, response.raw_headers
        body = await small_body(response)
        if status == 400 and message_in(body).startswith(("messages", "system", "tools")):
            return Whole(400, first_party_error(400, body, {}, ""), original=original)
        return (
            Whole(200, body, original=original)
            if status == 200 and b'"input_tokens"' in body
            else None
        )


def _own_members(call: Invocation) -> dict[str, object]:
    call.headers["accept"] = "application/json"  # which is of the events, for a stream
    members = call.leave_first_party(OLDEST_VERSION)
    if betas := split_betas(call.headers.pop("anthropic-beta", "")):
        listed = _member(call, "anthropic_beta", list[str]) or ()
        members["anthropic_beta"] = list(dict.fromkeys((*listed, *betas)))
    return members


def _member(call: Invocation, name: str, kind: Any) -> Any:
    """`None` if it is absent or of another type, which is for Bedrock to refuse."""
    try:
        return msgspec.json.decode(call.envelope.members[name], type=kind)
    except (KeyError, ValueError, RecursionError):
        return None


def _room_for_thinking(call: Invocation) -> int:
    """Bedrock counts a whole request, so it needs a `max_tokens` that is above any budget."""
    budget = (_member(call, "thinking", dict) or {}).get("budget_tokens")
    least = max(_COUNTING_MAX_TOKENS, budget + 1 if type(budget) is int else 0)
    return int(_member(call, "max_tokens", int) or least)


def _counted(body: bytes, response: Response) -> Response:
    try:
        tokens = msgspec.json.decode(body, type=dict)["inputTokens"]
    except (ValueError, KeyError, RecursionError):
        return Whole(502, error_body(502, "Bedrock's answer is not a count of tokens."))
    return Whole(200, {"input_tokens": tokens}, original=response.raw_headers)


def _estimate(call: Invocation) -> int:
    try:
        return read_prompt(msgspec.json.decode(call.envelope.body) | {"model": call.model}).tokens
    except (ValueError, RecursionError):
        return estimate_tokens(len(call.envelope.body))


class _Decoded(Relabelled):
    def __init__(self, response: Response) -> None:
        changes = {"content-type": "text/event-stream; charset=utf-8", "content-length": None}
        super().__init__(response, changes)
        self._decoder = eventstream.EventStreamDecoder()

    async def read(self) -> bytes:
        decoder = self._decoder
        while decoder.fault is None:
            chunk = await self._response.read()
            if (events := decoder.feed(chunk)) or not (chunk or decoder.fault):
                return events
        raise TransportError(APIConnectionError(f"Bedrock failed: {decoder.fault}."), decoder.fault)
