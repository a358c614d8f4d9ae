"""`/v1/messages` and `count_tokens`: validate, take the next scripted step, compose, charge."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Final

from starlette.responses import Response

from thinwire.contract import check
from thinwire.contract.cache.prompt import Prompt
from thinwire.contract.cache.store import CacheUse, PromptCache
from thinwire.contract.findings import Endpoint
from thinwire.contract.rules.shared import threshold_edit
from thinwire.models.catalogue import Model
from thinwire.protocol.api import JSONObject
from thinwire.simulator import signatures
from thinwire.simulator.compaction import Pass, passes_for, visible_prompt
from thinwire.simulator.endpoints import Received, Rejection, json_object, json_response, new_id
from thinwire.simulator.events import events_of
from thinwire.simulator.files import FilesAPI
from thinwire.simulator.models import ModelsAPI
from thinwire.simulator.playback import refusal_of, streamed_reply, whole_reply
from thinwire.simulator.prompter import Prompter
from thinwire.simulator.rates import RateLimiter
from thinwire.simulator.script import Error, Reply

_NO_COUNTS: Final = CacheUse(None, 0, 0, 0, 0).to_usage() | {"output_tokens": 0}


@dataclass
class MessagesAPI:
    models: ModelsAPI
    files: FilesAPI
    clock: Callable[[], float]
    prompter: Prompter
    limits_per_minute: Mapping[str, int | None]
    pace_s: float
    platform: str
    _cache: PromptCache = field(default_factory=PromptCache)
    _limiters: dict[str, RateLimiter] = field(default_factory=dict)

    def create(self, call: Received) -> Response:
        request = json_object(call)
        model, prompt = self._accept(call, request, "messages")
        if model.id not in self._limiters:
            self._limiters[model.id] = RateLimiter(model.id, self.limits_per_minute)
        limiter, now_s = self._limiters[model.id], self.clock()
        streamed = bool(request.get("stream"))
        if not _refusal_in(self.prompter.upcoming(), streamed=streamed):
            limiter.require_room(self._cache.look_up(prompt, now_s).fresh_tokens, now_s)
        reply = self._take_reply(request, streamed=streamed)
        passes = passes_for(request, model, prompt, reply)

        now_s = self.clock()
        uses = self._use_cache(passes, now_s)
        output_tokens = sum(each.output.tokens for each in passes)
        headers = limiter.charge(sum(use.fresh_tokens for use in uses), output_tokens, now_s)

        headers.update((name.lower(), value) for name, value in reply.headers.items())
        call.message = message = _message(request, model, passes, uses, reply)
        if not streamed:
            return whole_reply(call, message, headers, reply.fault)
        pace_s = self.pace_s if reply.pace_s is None else reply.pace_s
        events = events_of(message, passes[-1].output.cut_json)
        return streamed_reply(call, events, headers, reply.fault, pace_s)

    def count_tokens(self, call: Received) -> Response:
        _, prompt = self._accept(call, json_object(call), "count_tokens")
        return json_response({"input_tokens": prompt.tokens})

    def in_batch(self, call: Received, request: JSONObject) -> JSONObject:
        model, prompt = self._accept(call, request, "batch")
        reply = self._take_reply(request, streamed=False)
        passes = passes_for(request, model, prompt, reply)
        message = _message(request, model, passes, self._use_cache(passes, self.clock()), reply)
        message["usage"]["service_tier"] = "batch"
        return message

    def _use_cache(self, passes: list[Pass], now_s: float) -> list[CacheUse]:
        uses = [self._cache.look_up(each.prompt, now_s) for each in passes]
        for each, use in zip(passes, uses, strict=True):
            self._cache.store(each.prompt, use, now_s)
        return uses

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
            # By this code the official SDK knows to compact without its thread.
            is_of_thread = errors[0].code == "thread-conflict" and errors[0].path not in (
                "system",
                "tools",
            )
            code = "thread_unsupported_request" if is_of_thread else None
            raise Rejection(400, errors[0].api_message, error_code=code)
        model = self.models.serving(request["model"])
        prompt = visible_prompt(request)
        window = model.context_tokens
        if window and prompt.tokens > window and endpoint != "count_tokens":
            raise Rejection(400, f"prompt is too long: {prompt.tokens} tokens > {window} maximum")
        signatures.verify(request, model, prompt)
        self.files.verify_references(prompt)
        return model, prompt

    def _take_reply(self, request: JSONObject, *, streamed: bool) -> Reply:
        reply = self.prompter.take(request)
        if refusal := _refusal_in(reply, streamed=streamed):
            raise refusal
        return reply


def _refusal_in(reply: Reply, *, streamed: bool) -> Rejection | None:
    if isinstance(reply.fault, Error) and (reply.fault.after_deltas is None or not streamed):
        return refusal_of(reply.fault, reply.headers)
    return None


def _usage(
    request: JSONObject, model: Model, passes: list[Pass], uses: list[CacheUse], reply: Reply
) -> JSONObject:
    """The totals leave out a compaction, which only `iterations` shows."""
    counts = [
        use.to_usage() | {"output_tokens": each.output.tokens}
        for each, use in zip(passes, uses, strict=True)
    ]
    counts[-1] |= {name: value for name, value in reply.usage.items() if name in counts[-1]}
    has_reply = passes[-1].type == "message"
    usual_geo = "global" if model.inference_geo else "not_available"
    usage = (counts[-1] if has_reply else _NO_COUNTS) | {
        "output_tokens_details": {"thinking_tokens": passes[-1].output.thinking_tokens},
        "service_tier": "standard",
        "inference_geo": request.get("inference_geo") or usual_geo,
    }
    if speed := request.get("speed"):
        usage["speed"] = speed
    if not has_reply or threshold_edit(request):
        usage["iterations"] = [n | {"type": p.type} for n, p in zip(counts, passes, strict=True)]
    return usage | dict(reply.usage)


def _message(
    request: JSONObject, model: Model, passes: list[Pass], uses: list[CacheUse], reply: Reply
) -> JSONObject:
    output = passes[-1].output
    refusal = {"type": "refusal", "category": None, "explanation": "This refusal is simulated."}
    return {
        "model": model.id,
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "content": [block for each in passes for block in each.output.content],
        "container": None,
        "stop_reason": output.stop_reason,
        "stop_sequence": output.stop_sequence,
        "stop_details": refusal if output.stop_reason == "refusal" else None,
        "usage": _usage(request, model, passes, uses, reply),
        **({"context_management": {"applied_edits": []}} if threshold_edit(request) else {}),
    }
