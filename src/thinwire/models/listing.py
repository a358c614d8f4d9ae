"""The catalogue as `/v1/models` shows it: for the simulator, and for a cloud that has no list."""

import re
from datetime import date
from typing import Any, Final, get_args

from thinwire.models.catalogue import Effort, Model, ThinkingType, catalogue, find_model
from thinwire.models.ids import name_and_date

_LINES: Final = ("fable", "mythos", "opus", "sonnet", "haiku")
_UNKNOWN_DAY: Final = "19700101"  # the API's own stand-in


def listing(today: date) -> list[dict[str, Any]]:
    return [described(name, today) for name, model in catalogue().items() if name == model.id]


def described(model_id: str, today: date) -> dict[str, Any]:
    """Of a model that is not in the catalogue, this gives little more than its id."""
    model = find_model(model_id) or Model(id=model_id)
    name, day = name_and_date(model.id)
    day = day or _UNKNOWN_DAY
    retired = model.is_retired(today)
    return {
        "type": "model",
        "id": model.id,
        "display_name": re.sub(r"(?<=\d)-(?=\d)", ".", name).replace("-", " ").title(),
        "created_at": f"{day[:4]}-{day[4:6]}-{day[6:]}T00:00:00Z",
        "line": next((line for line in _LINES if line in name.split("-")), None),
        "lifecycle": "retired" if retired else "deprecated" if model.retires else "active",
        "deprecated_at": None,
        "retires_at": f"{model.retires}T00:00:00Z" if model.retires else None,
        "max_input_tokens": model.context_tokens,
        "max_tokens": model.max_output_tokens,
        "capabilities": _capabilities(model),
    }


def _capabilities(model: Model) -> dict[str, Any] | None:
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
