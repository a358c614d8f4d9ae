"""`/v1/messages` and `count_tokens`: validate, take the next scripted step, compose, charge."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from starlette.responses import Response

from thinwire.contract import check
from thinwire.contract.cache.prompt import Prompt, read_prompt
from thinwire.contract.cache.store import CacheUse, PromptCache
from thinwire.contract.findings import Endpoint
from thinwire.models.catalogue import Model
from thinwire.protocol.api import JSONObject
from thinwire.simulator import signatures
from thinwire.simulator.compose import Output, compose
from thinwire.simulator.endpoints import Received, Rejection, json_object, json_response, new_id
from thinwire.simulator.events import events_of
from thinwire.simulator.files import FilesAPI
from thinwire.simulator.models import ModelsAPI
from thinwire.simulator.playback import refusal_of, streamed_reply, whole_reply
from thinwire.simulator.rates import RateLimiter
from thinwire.simulator.script import Error, Reply


@dataclass
class MessagesAPI:
    models: ModelsAPI
    files: FilesAPI
    clock: Callable[[], float]
    next_reply: Callable[[JSONObject], Reply]
    limits_per_minute: Mapping[str, int | None]
    pace_s: float
    platform: str
    _cache: PromptCache = field(default_factory=PromptCache)
    _limiters: dict[str, RateLimiter] = field(default_factory=dict)

    def create(self, call: Received) -> Response:
        request = json_object(call)
        model, prompt = self._accept(call, request, "messages")
        streamed = bool(request.get("stream"))
        reply = self._take_reply(request, streamed=streamed)
        output = compose(request, model, prompt, reply)

        now_s = self.clock()
        use = self._cache.look_up(prompt, now_s)
        if model.id not in self._limiters:
            self._limiters[model.id] = RateLimiter(model.id, self.limits_per_minute)
        fresh_tokens = prompt.tokens - use.read_tokens  # cache reads don't count toward the limit
        headers = self._limiters[model.id].admit(fresh_tokens, output.tokens, now_s)
        self._cache.store(prompt, use, now_s)

        headers.update((name.lower(), value) for name, value in reply.headers.items())
        call.message = message = _message(request, model, output, use, reply)
        if not streamed:
            return whole_reply(call, message, headers, reply.fault)
        pace_s = self.pace_s if reply.pace_s is None else reply.pace_s
        events = events_of(message, output.cut_json)
        return streamed_reply(call, events, headers, reply.fault, pace_s)

    def count_tokens(self, call: Received) -> Response:
        _, prompt = self._accept(call, json_object(call), "count_tokens")
        return json_response({"input_tokens": prompt.tokens})

    def in_batch(self, call: Received, request: JSONObject) -> JSONObject:
        model, prompt = self._accept(call, request, "batch")
        reply = self._take_reply(request, streamed=False)
        use = self._cache.look_up(prompt, self.clock())
        self._cache.store(prompt, use, self.clock())
        message = _message(request, model, compose(request, model, prompt, reply), use, reply)
        message["usage"]["service_tier"] = "batch"
        return message

    def _accept(
        self, call: Received, request: JSONObject, endpoint: Endpoint
    ) -> tuple[Model, Prompt]:
        findings = check(
            request,
            version=call.version,
            betas=call.betas,
            endpoint=endpoint,
            platform=self.platform,
        )
        if errors := [finding for finding in findings if finding.severity == "error"]:
            raise Rejection(400, errors[0].api_message)
        model = self.models.serving(request["model"])
        prompt = read_prompt(request)
        window = model.context_tokens
        if window and prompt.tokens > window and endpoint != "count_tokens":
            raise Rejection(400, f"prompt is too long: {prompt.tokens} tokens > {window} maximum")
        signatures.verify(request, model, prompt)
        self.files.verify_references(prompt)
        return model, prompt

    def _take_reply(self, request: JSONObject, *, streamed: bool) -> Reply:
        reply = self.next_reply(request)
        if isinstance(reply.fault, Error) and (reply.fault.after_deltas is None or not streamed):
            raise refusal_of(reply.fault, reply.headers)
        return reply


def _message(
    request: JSONObject, model: Model, output: Output, use: CacheUse, reply: Reply
) -> JSONObject:
    usual_geo = "global" if model.inference_geo else "not_available"
    usage = use.to_usage() | {
        "output_tokens": output.tokens,
        "output_tokens_details": {"thinking_tokens": output.thinking_tokens},
        "service_tier": "standard",
        "inference_geo": request.get("inference_geo") or usual_geo,
    }
    if speed := request.get("speed"):
        usage["speed"] = speed
    refusal = {"type": "refusal", "category": None, "explanation": "This refusal is simulated."}
    return {
        "model": model.id,
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "content": output.content,
        "container": None,
        "stop_reason": output.stop_reason,
        "stop_sequence": output.stop_sequence,
        "stop_details": refusal if output.stop_reason == "refusal" else None,
        "usage": usage | dict(reply.usage),
    }
