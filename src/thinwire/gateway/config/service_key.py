"""What a key may do, in the form in which requests are tested against it."""

import fnmatch
import re

import msgspec

from thinwire.contract.vetting import Vetting
from thinwire.gateway.config.schema import Key, Network, networks
from thinwire.ledger.base import caps_of
from thinwire.ledger.records import TOTAL, Cap, Limits


class ServiceKey(msgspec.Struct, frozen=True):
    """However a caller proves who they are, the phases after `identity` see one of these."""

    name: str
    settings: Key
    caps: tuple[Cap, ...]
    """Its own limits and the total's."""
    networks: tuple[Network, ...]
    vetting: Vetting
    model_pattern: re.Pattern[str] | None
    """`None` if it may use every model."""

    def may_use(self, model: str) -> bool:
        return self.model_pattern is None or self.model_pattern.match(model) is not None


def service_key(name: str, settings: Key, total: Limits) -> ServiceKey:
    return ServiceKey(
        name,
        settings,
        caps_of(name, settings) + caps_of(TOTAL, total),
        networks("allow_ips", settings.allow_ips or ()),
        Vetting(settings.check, settings.policy(), settings.unsafe_repairs),
        model_pattern(settings),
    )


def model_pattern(key: Key) -> re.Pattern[str] | None:
    if key.models is None or "*" in key.models:
        return None
    matches_nothing = "(?!)"
    return re.compile("|".join(map(fnmatch.translate, key.models)) or matches_nothing)
