"""`/v1/messages/batches`.

Nothing runs in the background. A batch is worked through when it is first looked at after its
time has passed, so a test can always cancel one that it has only just created.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Final

import msgspec
from starlette.responses import Response

from thinwire.protocol.api import CUSTOM_ID, JSONObject
from thinwire.protocol.pages import page
from thinwire.simulator.endpoints import (
    Received,
    Rejection,
    json_object,
    json_response,
    new_id,
    timestamp,
)
from thinwire.simulator.messages import MessagesAPI

MAX_BATCHES: Final = 100
_LIFETIME_S: Final = 86_400
_OUTCOMES: Final = ("succeeded", "errored", "canceled", "expired")


class _Entry(msgspec.Struct, forbid_unknown_fields=True):
    custom_id: str
    params: JSONObject


class _Body(msgspec.Struct, forbid_unknown_fields=True):
    requests: Annotated[list[_Entry], msgspec.Meta(min_length=1, max_length=100_000)]


@dataclass(slots=True)
class _Batch:
    id: str
    call: Received
    entries: list[_Entry]
    created_s: float
    canceled_s: float | None = None
    ended_s: float | None = None
    results: bytes = b""
    outcomes: Counter[str] | None = None


class BatchesAPI:
    def __init__(self, messages: MessagesAPI, clock: Callable[[], float], batch_s: float) -> None:
        self._messages = messages
        self._clock = clock
        self._batch_s = batch_s
        self._batches: dict[str, _Batch] = {}

    def create(self, call: Received) -> Response:
        batch = _Batch(new_id("msgbatch"), call, _read_entries(call), self._clock())
        self._batches[batch.id] = batch
        if len(self._batches) > MAX_BATCHES:
            del self._batches[next(iter(self._batches))]
        return json_response(_describe(batch, call))

    def list(self, call: Received) -> Response:
        batches = [_describe(self._advance(batch), call) for batch in self._batches.values()]
        return json_response(page(batches[::-1], call.query))

    def retrieve(self, call: Received, batch_id: str) -> Response:
        return json_response(_describe(self._advance(self._find(batch_id)), call))

    def cancel(self, call: Received, batch_id: str) -> Response:
        batch = self._find(batch_id)
        if batch.ended_s is not None:
            raise Rejection(400, f"Message Batch {batch_id} has already finished processing.")
        if batch.canceled_s is None:
            batch.canceled_s = self._clock()
        return json_response(_describe(batch, call))

    def results(self, call: Received, batch_id: str) -> Response:
        batch = self._advance(self._find(batch_id))
        if batch.ended_s is None:
            raise Rejection(404, f"Message Batch {batch_id} has no available results.")
        return Response(batch.results, media_type="application/x-jsonl")

    def delete(self, call: Received, batch_id: str) -> Response:
        if self._find(batch_id).ended_s is None:
            raise Rejection(400, f"Message Batch {batch_id} is still processing. Cancel it first.")
        del self._batches[batch_id]
        return json_response({"id": batch_id, "type": "message_batch_deleted"})

    def _find(self, batch_id: str) -> _Batch:
        if batch_id not in self._batches:
            raise Rejection(404, f"Message Batch {batch_id} not found.")
        return self._batches[batch_id]

    def _advance(self, batch: _Batch) -> _Batch:
        due = self._clock() - batch.created_s >= min(self._batch_s, _LIFETIME_S)
        if batch.ended_s is None and (due or batch.canceled_s is not None):
            results = [(e.custom_id, self._result(batch, e.params)) for e in batch.entries]
            batch.outcomes = Counter(result["type"] for _, result in results)
            # The API promises no order, so code that relies on one should fail here first.
            lines = [{"custom_id": name, "result": result} for name, result in reversed(results)]
            batch.results = msgspec.json.Encoder().encode_lines(lines)
            batch.ended_s, batch.entries = self._clock(), []
        return batch

    def _result(self, batch: _Batch, params: JSONObject) -> JSONObject:
        if batch.canceled_s is not None:
            return {"type": "canceled"}
        if self._batch_s > _LIFETIME_S:
            return {"type": "expired"}
        try:
            return {"type": "succeeded", "message": self._messages.in_batch(batch.call, params)}
        except Rejection as refusal:
            return {"type": "errored", "error": refusal.body(new_id("req"))}


def _read_entries(call: Received) -> list[_Entry]:
    try:
        entries = msgspec.convert(json_object(call), _Body).requests
    except msgspec.ValidationError as error:
        raise Rejection(400, str(error)) from None
    seen = set()
    for index, entry in enumerate(entries):
        path = f"requests.{index}.custom_id"
        if not CUSTOM_ID.fullmatch(entry.custom_id):
            raise Rejection(400, f"{path}: String should match pattern '^{CUSTOM_ID.pattern}$'")
        if entry.custom_id in seen:
            raise Rejection(400, f"{path}: `custom_id`s must be unique within a batch.")
        seen.add(entry.custom_id)
    return entries


def _describe(batch: _Batch, call: Received) -> JSONObject:
    ended, canceled = batch.ended_s is not None, batch.canceled_s is not None
    outcomes = batch.outcomes or Counter()
    results_url = f"http://{call.headers.get('host')}/v1/messages/batches/{batch.id}/results"
    return {
        "id": batch.id,
        "type": "message_batch",
        "processing_status": "ended" if ended else "canceling" if canceled else "in_progress",
        "request_counts": {"processing": len(batch.entries)} | {o: outcomes[o] for o in _OUTCOMES},
        "ended_at": None if batch.ended_s is None else timestamp(batch.ended_s),
        "created_at": timestamp(batch.created_s),
        "expires_at": timestamp(batch.created_s + _LIFETIME_S),
        "archived_at": None,
        "cancel_initiated_at": None if batch.canceled_s is None else timestamp(batch.canceled_s),
        "results_url": results_url if ended else None,
    }
