"""Where `thinwire models` gets its facts: the API, a gateway's config, or our own catalogue.

It imports the gateway only when there is a config, so the rest works on the base install.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from thinwire.client import Client
from thinwire.client.clients import client_on
from thinwire.diagnosis.model_lock import Lock, ModelDrift, drifts, list_models, observe
from thinwire.http.blocking import Clock
from thinwire.models.catalogue import catalogue
from thinwire.models.prices import PriceList
from thinwire.protocol.api import JSONObject

if TYPE_CHECKING:
    from thinwire.gateway.config.schema import Config


class ModelSource:
    """Asks `base_url`, or else a config's first upstream, or else the API of the environment."""

    def __init__(self, config_path: Path | None, base_url: str | None) -> None:
        self._config: Config | None = None
        self._folder = config_path.parent if config_path else Path()
        self._prices, self._client = PriceList(), Client(base_url=base_url)
        if config_path:
            from thinwire.gateway.config.file import load_config
            from thinwire.gateway.config.upstreams import activate

            self._config = config = load_config(config_path)
            self._prices, upstream = PriceList(config.prices), config.upstreams[0]
            if base_url is None:
                self._client = client_on(activate(upstream, Clock()).platform)

    def listing(self) -> list[JSONObject]:
        """The models that the API serves, with their prices."""
        return _with_prices(list_models(self._client).values(), self._prices)

    def lock(self, named: Iterable[str]) -> tuple[Lock, list[str]]:
        """The lock, and the ids that it leaves out because the API does not serve them.

        It holds the models that are `named` and those that the gateway uses. If there are none,
        it holds all that the API lists.
        """
        listed, ids = list_models(self._client), set(named)
        if self._config:
            from thinwire.diagnosis.model_users import models_in_use

            ids |= models_in_use(self._config, self._folder, listed)
        lock = Lock(1, observe(self._client, listed, ids or listed, self._prices))
        self._name_keys(lock)
        return lock, sorted(ids - lock.models.keys())

    def drifts_from(self, lock: Lock, notice_days: int) -> list[ModelDrift]:
        self._name_keys(lock)
        now = observe(self._client, list_models(self._client), lock.models, self._prices)
        return list(drifts(lock, now, notice_days))

    def _name_keys(self, lock: Lock) -> None:
        """Note in the lock which of the gateway's keys may now use each model."""
        if self._config:
            from thinwire.diagnosis.model_users import keys_that_may_use

            for name, locked in lock.models.items():
                locked.keys = keys_that_may_use(self._config, name)


def catalogue_listing() -> list[JSONObject]:
    """What `ModelSource.listing` gives, but from the catalogue, with no call to the API."""
    known = (
        {"id": m.id, "max_input_tokens": m.context_tokens, "max_tokens": m.max_output_tokens}
        | {"retires_at": m.retires}
        for name, m in catalogue().items()
        if name == m.id
    )
    return _with_prices(known, PriceList())


def _with_prices(models: Iterable[JSONObject], prices: PriceList) -> list[JSONObject]:
    records = []
    for info in models:
        price = prices.find(str(info["id"]))
        usd = {"input_usd": price and price.input, "output_usd": price and price.output}
        records.append({**info, **usd})
    return records
