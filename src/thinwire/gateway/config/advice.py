"""Settings that are allowed, but are probably not what was meant."""

from collections.abc import Iterator

from thinwire.contract.wording import near_miss, shown
from thinwire.gateway.config.callers import Key
from thinwire.gateway.config.schema import Config
from thinwire.gateway.config.values import is_glob
from thinwire.models.catalogue import catalogue, find_model


def advice_on(settings: Config) -> Iterator[str]:
    named = [model for alias in settings.aliases.values() for model in alias.all_models]
    for _, table in settings.scoped():
        if not isinstance(table, Key):  # of whose models `keys add` has already warned
            named += [model for model in table.models or () if not is_glob(model)]
    for issuer in settings.issuers:
        if not issuer.grants:
            yield f"The issuer {issuer.name} has no [[issuers.grants]], so it admits nobody."
    for upstream in settings.upstreams:
        named += upstream.model_ids
        if upstream.weight != 1 and upstream.priority is None:
            yield f"The weight of {upstream.name} does nothing: give it another's `priority`."
    for model in dict.fromkeys(named):
        is_known = find_model(model) or model in settings.prices
        if not is_known and (guess := near_miss(model, catalogue())):
            yield f"{shown(model)} is not in the catalogue. Did you mean {guess}?"
    for name, table in settings.scoped():
        for model in table.models or ():
            if (alias := settings.aliases.get(model)) and model not in alias.all_models:
                yield f"The {name} has the alias {model} in `models`, but real ones count."
