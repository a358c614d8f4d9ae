"""What the later phases need to know of a request: its models, its size and its conversation."""

from collections.abc import Iterator
from typing import Final

from thinwire.contract.edits import ARRAY, CONTAINER, Path
from thinwire.contract.view import View
from thinwire.gateway.admit.affinity import Affinity, affinity_of
from thinwire.gateway.admit.choice import ModelChoice, with_needs
from thinwire.gateway.admit.demand import Demand, demand_of

# The user's own data, or the record of an earlier turn, where `model` is only a word.
_NOT_SETTINGS: Final = frozenset(
    {
        "requests",
        "messages",
        "system",
        "input_schema",
        "input_examples",
        "schema",
        "input",
        "metadata",
    }
)
_PLAIN_BLOCKS: Final = frozenset(
    {"text", "image", "document", "tool_use", "tool_result", "thinking", "fallback"}
)
ANY_MODEL: Final = "(chosen by the API)"


class TooDeep(Exception):
    """The request is nested past the gateway's limit, which no key's policy can turn off."""


class RequestSurvey:
    """Takes notes from the checker's views of a request, so that it is not indexed twice."""

    demand = Demand()
    affinity = Affinity()

    def __init__(self, size_bytes: int, choice: ModelChoice | None = None) -> None:
        self._size_bytes, self.choice = size_bytes, choice
        self.other_models: list[str] = []
        self.entry_models: list[str] = []

    def add(self, prefix: Path, view: View) -> None:
        """`prefix` is empty for the request itself, and otherwise leads to an entry of a batch."""
        if "too-deep" in view.features:
            raise TooDeep
        self.other_models += _other_models(view, is_entry=bool(prefix))
        if prefix:
            self.entry_models.append(str(view.raw.get("model")))
        else:
            self.affinity = affinity = affinity_of(view)
            self.choice = self.choice and with_needs(self.choice, view)
            # Another model may count the same text otherwise, and a thread is sized by its id.
            may_reuse = view.endpoint == "messages" and not (
                self.other_models or affinity.continues
            )
            self.demand = demand_of(view, self._size_bytes, may_reuse_counts=may_reuse)


def _other_models(view: View, *, is_entry: bool) -> Iterator[str]:
    """Every `model` outside the user's own data, so that a field that is new can't hide one."""
    request = view.raw
    if is_entry:
        yield str(request.get("model"))
    if isinstance(request.get("fallbacks"), str):
        yield ANY_MODEL
    pending = [v for k, v in request.items() if isinstance(v, CONTAINER) and k not in _NOT_SETTINGS]
    for kind, placed in view.blocks.items():
        if kind not in _PLAIN_BLOCKS:
            pending += [block for _, block in placed]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            if isinstance(model := value.get("model"), str):
                yield model
            pending += [
                v for k, v in value.items() if isinstance(v, CONTAINER) and k not in _NOT_SETTINGS
            ]
        elif isinstance(value, ARRAY):
            pending += value
