"""`GET /v1/models`, as a key should see it: the aliases and the models that it may use.

One upstream is asked for its whole list. The clouds that have no list add theirs from the
catalogue, and the caller's page is cut from the result.
"""

from collections.abc import Iterator, Mapping
from datetime import date
from urllib.parse import parse_qsl, urlencode

import msgspec

from thinwire.gateway.admit.permissions import Admitted
from thinwire.gateway.config.active import ActiveConfig
from thinwire.gateway.config.service_key import ServiceKey
from thinwire.gateway.server.refusal import Refused
from thinwire.models.catalogue import pinned
from thinwire.models.listing import described
from thinwire.protocol.api import JSONObject
from thinwire.protocol.pages import MAX_PAGE_SIZE, BadQuery, models_page, page


def applies(admitted: Admitted, config: ActiveConfig) -> bool:
    if admitted.route.name != "models":
        return False
    is_scoped = admitted.key.model_pattern is not None
    has_clouds = any(not each.platform.hosting.has_model_list for each in config.upstreams)
    return is_scoped or has_clouds or bool(config.settings.aliases)


def widened(query: str) -> str:
    """The query to send upstream."""
    return urlencode(_whole(query))


def for_key(body: bytes, query: str, key: ServiceKey, config: ActiveConfig) -> bytes:
    """`query` is the caller's. Raises `ValueError` if `body` is not a list of models."""
    answer = msgspec.json.decode(body, type=dict)
    listed = msgspec.convert(answer.get("data"), list[dict[str, object]])
    try:
        for upstream in config.upstreams:
            listed += models_page(upstream.platform.models(), _whole(query))["data"]
        models: dict[str, JSONObject] = {}
        for model in listed:
            models.setdefault(str(model.setdefault("id", None)), model)
        others = [
            m for id, m in models.items() if id not in config.settings.aliases and key.may_use(id)
        ]
        return msgspec.json.encode(
            answer | page([*_aliases(models, key, config), *others], dict(parse_qsl(query)))
        )
    except BadQuery as error:
        raise Refused(400, "request", str(error)) from None


def _aliases(
    models: Mapping[str, JSONObject], key: ServiceKey, config: ActiveConfig
) -> Iterator[JSONObject]:
    """Each has the limits of the model that it leads this key to."""
    for name, alias in config.settings.aliases.items():
        if model := next(filter(key.may_use, alias.models), None):
            real = models.get(pinned(model)) or described(model, date.today())
            yield real | {"id": name, "display_name": f"{name} ({real.get('display_name', model)})"}


def _whole(query: str) -> list[tuple[str, str]]:
    paging = ("limit", "after_id", "before_id")
    return [
        *(pair for pair in parse_qsl(query) if pair[0] not in paging),
        ("limit", str(MAX_PAGE_SIZE)),
    ]
