"""What a key may do, in the form in which requests are tested against it."""

import fnmatch
import re

import msgspec

from thinwire.contract.vetting import Vetting
from thinwire.gateway.config.schema import KeySettings, Network, check_key_name, networks
from thinwire.ledger.limits import Cap, Limits, caps_of
from thinwire.ledger.records import TOTAL


class ServiceKey(msgspec.Struct, frozen=True):
    """However a caller proves who they are, this is what they may then do."""

    name: str
    settings: KeySettings
    scopes: tuple[str, ...]
    """Whom its requests count against: itself, and the total."""
    caps: tuple[Cap, ...]
    """The limits of those scopes."""
    networks: tuple[Network, ...]
    vetting: Vetting
    model_pattern: re.Pattern[str] | None
    """`None` if it may use every model."""

    def may_use(self, model: str) -> bool:
        return self.model_pattern is None or self.model_pattern.match(model) is not None


def service_key(name: str, settings: KeySettings, total: Limits) -> ServiceKey:
    check_key_name(name)
    limits = {name: settings, TOTAL: total}
    return ServiceKey(
        name,
        settings,
        tuple(limits),
        tuple(cap for scope in limits for cap in caps_of(scope, limits[scope])),
        networks("allow_ips", settings.allow_ips or ()),
        Vetting(settings.check, settings.policy(), settings.unsafe_repairs),
        model_pattern(settings),
    )


def model_pattern(key: KeySettings) -> re.Pattern[str] | None:
    if key.models is None or "*" in key.models:
        return None
    matches_nothing = "(?!)"
    return re.compile("|".join(map(fnmatch.translate, key.models)) or matches_nothing)
