"""`/v1/models`, from the catalogue."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime
from typing import Final, get_args

from starlette.responses import Response

from thinwire.models.catalogue import Effort, Model, ThinkingType, catalogue, find_model
from thinwire.protocol.api import JSONObject
from thinwire.simulator.endpoints import Received, Rejection, json_response, page

_LIFECYCLES: Final = ("active", "deprecated", "retired")
_LINES: Final = ("fable", "mythos", "opus", "sonnet", "haiku")
_UNKNOWN_DATE: Final = date(1970, 1, 1)  # the API's own stand-in
_DATED_ID: Final = re.compile(r"(.*)-(20\d\d[01]\d[0-3]\d)")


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
        wanted = [*call.query.getlist("lifecycle"), *call.query.getlist("lifecycle[]")]
        if not set(wanted) <= set(_LIFECYCLES):
            raise Rejection(400, "lifecycle: Input should be 'active', 'deprecated' or 'retired'")
        items = [self._describe(m) for name, m in catalogue().items() if name == m.id]
        shown = [item for item in items if item["lifecycle"] in (wanted or _LIFECYCLES[:2])]
        return json_response(page(shown, call.query))

    def retrieve(self, call: Received, model_id: str) -> Response:
        if (model := find_model(model_id)) is None:
            raise Rejection(404, f"model: {model_id}")
        return json_response(self._describe(model))

    def _today(self) -> date:
        return datetime.fromtimestamp(self._clock(), UTC).date()

    def _describe(self, model: Model) -> JSONObject:
        dated = _DATED_ID.fullmatch(model.id)
        name = dated[1] if dated else model.id
        retired = model.is_retired(self._today())
        return {
            "type": "model",
            "id": model.id,
            "display_name": re.sub(r"(?<=\d)-(?=\d)", ".", name).replace("-", " ").title(),
            "created_at": _midnight(date.fromisoformat(dated[2]) if dated else _UNKNOWN_DATE),
            "line": next((line for line in _LINES if line in name.split("-")), None),
            "lifecycle": "retired" if retired else "deprecated" if model.retires else "active",
            "deprecated_at": None,
            "retires_at": _midnight(model.retires) if model.retires else None,
            "max_input_tokens": model.context_tokens,
            "max_tokens": model.max_output_tokens,
            "capabilities": _capabilities(model),
        }


def _midnight(day: date) -> str:
    return f"{day.isoformat()}T00:00:00Z"


def _capabilities(model: Model) -> JSONObject | None:
    if model.thinking is None or model.efforts is None:
        return None
    yes = {"supported": True}
    efforts = {level: {"supported": level in model.efforts} for level in get_args(Effort)}
    types = {kind: {"supported": kind in model.thinking} for kind in get_args(ThinkingType)}
    common = ("batch", "citations", "code_execution", "context_management", "image_input")
    return {
        **dict.fromkeys((*common, "pdf_input", "structured_outputs"), yes),
        "async_tools": {"supported": False},
        "server_tools": {**yes, "code_execution": yes, "web_search": yes},
        "effort": {"supported": bool(model.efforts), **efforts},
        "thinking": {**yes, "types": types},
    }
