"""What a key may do, in the form in which requests are tested against it."""

import fnmatch
import re
from typing import Literal

import msgspec

from thinwire.contract.vetting import Vetting
from thinwire.gateway.config.callers import KeySettings, Team
from thinwire.gateway.config.schema import Budgets, Config
from thinwire.gateway.config.values import Network, networks
from thinwire.ledger.limits import Cap, Enforce, Limits, caps_of
from thinwire.ledger.records import TOTAL, TeamLabels, team_scope

Origin = Literal["file", "ledger", "token", "sign-in"]
"""A key in the config file or in the ledger, an issuer's token, or a person's session."""


class ServiceKey(msgspec.Struct, frozen=True):
    """However a caller proves who they are, this is what they may then do."""

    name: str
    settings: KeySettings
    origin: Origin
    scopes: tuple[str, ...]
    """Whom its requests count against: itself, any team, and the total."""
    caps: tuple[Cap, ...]
    """The limits of those scopes."""
    enforcement: dict[str, Enforce]
    """For each of those scopes whose budgets are not hard."""
    networks: tuple[Network, ...]
    vetting: Vetting
    models: tuple[str, ...] | None
    """What its own and its team's leave, to be shown. It is `model_pattern` that decides."""
    model_pattern: re.Pattern[str] | None
    """`None` if it may use every model."""
    labels: TeamLabels

    @property
    def has_token(self) -> bool:
        return self.origin in ("token", "sign-in")

    @property
    def owner(self) -> str:
        """The scope that its batches and files belong to."""
        return team_scope(self.settings.team) if self.settings.team else self.name

    @property
    def is_limited(self) -> bool:
        """Whether any limit can refuse it."""
        return any(cap.can_refuse for cap in self.caps)

    def needs_ledger(self, budgets: Budgets) -> bool:
        """Whether its messages are refused while the ledger is down."""
        return not budgets.fail_open and self.is_limited

    def may_use(self, model: str) -> bool:
        return self.model_pattern is None or self.model_pattern.match(model) is not None


def service_key(
    name: str, settings: KeySettings, config: Config, origin: Origin = "file"
) -> ServiceKey:
    """Its team, if it has one, must be in `config`."""
    team = config.team_of(settings)
    limits: dict[str, Limits] = {name: settings}
    if settings.team:
        limits[team_scope(settings.team)] = team
    limits[TOTAL] = config.total
    return ServiceKey(
        name,
        settings,
        origin,
        tuple(limits),
        tuple(cap for scope in limits for cap in caps_of(scope, limits[scope])),
        {scope: each.enforce for scope, each in limits.items() if each.enforce != "hard"},
        networks("allow_ips", settings.allow_ips or ()),
        Vetting(settings.check, settings.policy(), settings.unsafe_repairs),
        _in_both(settings.models, team.models),
        model_pattern(settings, team),
        tuple(sorted(team.labels.items())),
    )


def model_pattern(*scopes: KeySettings | Team) -> re.Pattern[str] | None:
    """A model must be among those of each."""
    lists = [each.models for each in scopes if each.models is not None and "*" not in each.models]
    matches_nothing = "(?!)"
    patterns = ("|".join(map(fnmatch.translate, models)) or matches_nothing for models in lists)
    return re.compile("".join(f"(?={pattern})" for pattern in patterns)) if lists else None


def _in_both(own: tuple[str, ...] | None, teams: tuple[str, ...] | None) -> tuple[str, ...] | None:
    if own is None or teams is None:
        return teams if own is None else own
    pairs = [(a, b) for a in own for b in teams] + [(b, a) for a in own for b in teams]
    return tuple(dict.fromkeys(name for name, glob in pairs if fnmatch.fnmatchcase(name, glob)))
