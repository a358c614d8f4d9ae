"""What each model accepts and what each platform lacks, from `models.toml` and `platforms.toml`.

To add or correct either without waiting for a release, point `THINWIRE_MODELS` at a file of the
same form. Its settings are laid over ours, model by model and platform by platform.
"""

import json
import os
import tomllib
from collections.abc import Callable, Mapping
from datetime import date
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Final, Literal

import msgspec

from thinwire.common.errors import AnthropicError
from thinwire.models.hosting import Hosting
from thinwire.models.ids import is_named_claude, without_cloud
from thinwire.models.rates import Price

OVERRIDE_VARIABLE: Final = "THINWIRE_MODELS"
USUAL_TOKENS_PER_S: Final = 100

ThinkingType = Literal["adaptive", "enabled", "disabled", "between_tools"]
Effort = Literal["low", "medium", "high", "xhigh", "max"]


class CatalogueError(AnthropicError):
    """A catalogue file can't be used."""


class Model(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One model. `None` means that we don't know, so no rule may call a request wrong for it."""

    id: str
    aliases: tuple[str, ...] = ()
    """Ids that point at this model today, and could be moved."""
    retires: date | None = None
    successor: str | None = None
    claude: bool = False
    """Whether the rules of Anthropic's servers hold for it. Its name or `like` says so already."""

    context_tokens: int | None = None
    max_output_tokens: int | None = None
    batch_output_tokens: int | None = None
    """The limit in a batch that has the `output-300k` beta, if that raises it."""
    image_side_px: int | None = None
    image_tokens: int | None = None
    """An image that is over either of these is scaled down. A token is 28 pixels square."""
    cache_minimum_tokens: int | None = None
    token_multiple: float = 1
    """How many tokens it makes of text that the models before 4.7 make one of."""
    output_tokens_per_s: Annotated[int, msgspec.Meta(ge=0, le=100_000)] = USUAL_TOKENS_PER_S
    """How fast it is taken to write, when output that nobody saw has to be charged."""

    price: Price | None = None
    """For a model that the published prices lack or have wrong. `like` does not copy it."""
    price_source: str | None = None

    thinking: tuple[ThinkingType, ...] | None = None
    default_thinking: ThinkingType | None = None
    thinking_up_to_high: tuple[ThinkingType, ...] = ()
    """Thinking types that are refused when effort is above `high`."""
    thinking_display: Literal["summarized", "omitted"] | None = None
    efforts: tuple[Effort, ...] | None = None
    default_effort: Effort | None = None
    prefix_binding: Literal["always", "by_account", "never"] | None = None
    """Whether a thinking block is valid only while all that precedes it is unchanged."""

    forced_tool: bool | None = None
    """Whether `tool_choice` may be `any` or `tool`. It never may with thinking `enabled`."""
    system_role: bool | None = None
    prefill: bool | None = None
    sampling: bool | None = None
    """Whether `temperature`, `top_p` and `top_k` may differ from their defaults."""
    inference_geo: bool | None = None
    fast_mode: Literal["always", "with_beta", "never"] | None = None
    task_budget: bool | None = None
    message_effort: bool | None = None
    """Whether a system message may set the effort."""
    compaction: bool | None = None
    resumption: bool | None = None
    fallbacks: bool | None = None
    """Whether `fallbacks` may be a list of models. `like` does not copy it."""

    refused_tools: tuple[str, ...] = ()
    """Types of built-in tool."""
    async_tools: bool | None = None
    programmatic_calls: bool | None = None
    """Whether code that it runs may call tools."""
    advisor_rank: int | None = None
    least_advisor_rank: int | None = None
    """It refuses an advisor whose `advisor_rank` is lower than this."""
    every_ranked_advisor: bool | None = None
    """False if it refuses some of the other advisors too."""
    schema_extensions: bool | None = None
    """Whether a strict schema may have keywords that are not JSON Schema's."""
    any_mcp_name: bool | None = None

    def is_retired(self, today: date) -> bool:
        return self.retires is not None and self.retires <= today


class _File(msgspec.Struct, forbid_unknown_fields=True):
    version: Literal[1] = 1
    models: dict[str, dict[str, Any]] = {}
    platforms: dict[str, dict[str, Any]] = {}


_Entries = dict[str, dict[str, Any]]


def _read(kind: str, lay_over: Callable[[_Entries, str, dict[str, Any]], None]) -> _Entries:
    """Every model or every platform: ours, and then the user's."""
    entries: _Entries = {}
    paths = (str(Path(__file__).with_name(f"{kind}s.toml")), os.environ.get(OVERRIDE_VARIABLE))
    for path in filter(None, paths):
        place = path
        try:
            data = Path(path).read_bytes()
            file = msgspec.convert(tomllib.loads(data.decode(json.detect_encoding(data))), _File)
            for name, settings in getattr(file, f"{kind}s").items():
                place = f"{path}, {kind} {name}"
                lay_over(entries, name, settings)
        except (OSError, ValueError, TypeError) as error:
            raise CatalogueError(f"Can't use the model catalogue {place}: {error}") from None
    return entries


def _lay_model_over(entries: _Entries, name: str, settings: dict[str, Any]) -> None:
    like = settings.pop("like", None)
    if like is not None and like not in entries:
        raise ValueError(f"`like` names {like!r}, which is not a model listed before it")
    inherited = {k: v for k, v in entries.get(like, {}).items() if k not in _NOT_INHERITED}
    by_name = {"claude": is_named_claude(name)}
    entries[name] = by_name | inherited | entries.get(name, {}) | settings | {"id": name}
    msgspec.convert(entries[name], Model)


def _lay_platform_over(entries: _Entries, name: str, settings: dict[str, Any]) -> None:
    """A table, such as `betas`, is added to ours. Any other value replaces ours."""
    if name not in entries and "title" not in settings:
        raise ValueError(f"the platforms are {', '.join(entries)}")
    ours = entries.get(name, {})
    tables = {k: ours[k] | v for k, v in settings.items() if type(ours.get(k)) is type(v) is dict}
    entries[name] = ours | settings | tables | {"name": name}
    msgspec.convert(entries[name], Hosting)


_NOT_INHERITED: Final = ("aliases", "retires", "successor", "price", "price_source", "fallbacks")


@cache
def hostings() -> Mapping[str, Hosting]:
    """Every platform, by its name."""
    return msgspec.convert(_read("platform", _lay_platform_over), dict[str, Hosting])


@cache
def catalogue() -> Mapping[str, Model]:
    """Every model, under its id and under each alias. Ids match exactly, never by prefix."""
    models = [msgspec.convert(entry, Model) for entry in _read("model", _lay_model_over).values()]
    by_alias = {alias: model for model in models for alias in model.aliases}
    return {model.id: model for model in models} | by_alias


def find_model(model_id: object) -> Model | None:
    """The model that an id or alias names. Takes any JSON value."""
    return catalogue().get(model_id) if isinstance(model_id, str) else None


def pinned(model_id: str) -> str:
    """The id behind an alias. Any other id stays as it is."""
    return known.id if (known := find_model(model_id)) else model_id


def find_hosting(platform: str) -> Hosting:
    """Raises `ValueError`, which lists the platforms, if there is none of that name."""
    if platform not in hostings():
        raise ValueError(f"platform must be one of {', '.join(hostings())}, not {platform!r}")
    return hostings()[platform]


def first_party_id(model_id: str) -> str:
    """The model that a cloud's id names. Any other id stays as it is."""
    plain = without_cloud(model_id)
    return plain if plain == model_id else pinned(plain)
