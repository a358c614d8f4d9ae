"""What one platform calls each model, and what it lacks. `platforms.toml` has the values."""

import re
from collections.abc import Sequence
from typing import Final, Literal

import msgspec

from thinwire.models.ids import is_before, is_from, name_and_date

FIRST_PARTY: Final = "anthropic"
NEWER: Final = (4, 7)
"""The clouds serve the models from this version on in another way than the *older* ones."""

Feature = Literal[
    "advisor",
    "automatic caching",
    "batches",
    "chat completions",
    "code execution",
    "eager input streaming",
    "deferred tools",
    "fallbacks",
    "fast mode",
    "files",
    "inference geography",
    "MCP connector",
    "model list",
    "newer web tools",
    "programmatic tool calls",
    "skills",
    "toolsets",
    "URL sources",
    "web fetch",
    "web search",
]
_FEATURE_OF_PATH: Final[dict[str, Feature]] = {
    "/v1/messages/batches": "batches",
    "/v1/files": "files",
}


class Hosting(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Its methods take first-party ids that are pinned."""

    name: str
    title: str
    body_bytes: int | None = None

    dated_id: str = "{name}-{date}"
    dateless_id: str = "{name}"
    """How its id for a model is made."""
    own_ids: str | None = None
    """A pattern for the ids that only it uses. Such an id is sent as it is."""
    ids: dict[str, str | bool] = {}
    """The exceptions. `false` is for a model that it does not have."""
    has_older_models: bool = True
    """If not, it has only those that `ids` names."""
    fast_models: tuple[str, ...] = ()
    """They may have a fast mode here, although they have none at the first party."""

    lacks: frozenset[Feature] = frozenset()
    may_lack: frozenset[Feature] = frozenset()
    """It depends on the deployment, or the evidence is weak."""
    older_models_lack: frozenset[Feature] = frozenset()
    older_models_may_lack: frozenset[Feature] = frozenset()
    older_models_version: str | None = None
    """The only API version that they take."""

    betas: dict[str, str | bool] = {}
    """Each beta that it refuses, with its own name for it, or `false`. With `true` it passes."""
    lags: bool = False
    """Whether it may refuse other betas too, which the first party takes."""
    sure_betas: tuple[str, ...] = ()
    """Those that are kept when it refuses a beta and does not say which."""
    counting_betas: tuple[str, ...] | None = None
    """How the names begin of the only betas that its `count_tokens` is sent."""

    @property
    def has_model_list(self) -> bool:
        return "model list" not in self.may_lack

    def id_of(self, model: str) -> str | None:
        """`None` if it does not have the model. For Bedrock, this lacks the profile's prefix."""
        if (given := self.ids.get(model)) is False:
            return None
        if isinstance(given, str):
            return given
        if not model.startswith("claude-") or self.is_own_id(model):
            return model
        name, date = name_and_date(model)
        is_there = given or self.has_older_models or is_from(model, *NEWER)
        pattern = self.dated_id if date else self.dateless_id
        return pattern.replace("{name}", name).replace("{date}", date) if is_there else None

    def is_own_id(self, model_id: str) -> bool:
        return bool(self.own_ids and re.match(self.own_ids, model_id))

    def lacking(self, model: str) -> frozenset[Feature]:
        return self.lacks | self.older_models_lack if is_before(model, *NEWER) else self.lacks

    def doubtful(self, model: str) -> frozenset[Feature]:
        if is_from(model, *NEWER):
            return self.may_lack
        return self.may_lack | self.older_models_may_lack

    def lacked_at(self, path: str) -> Feature | None:
        """The feature that a first-party path belongs to, if it lacks that."""
        for prefix, feature in _FEATURE_OF_PATH.items():
            if path.startswith(prefix) and feature in self.lacks:
                return feature
        return None

    def refuses_beta(self, beta: str) -> bool:
        return self.betas.get(beta, True) is not True

    def version_for(self, model: str, asked: str) -> str:
        """An id that shows no version gets the older one, which every model takes."""
        older = self.older_models_version
        return older if older and not is_from(model, *NEWER) else asked

    def for_counting(self, betas: Sequence[str]) -> list[str]:
        taken = self.counting_betas
        return [beta for beta in betas if taken is None or beta.startswith(taken)]
