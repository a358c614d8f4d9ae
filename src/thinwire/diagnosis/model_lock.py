"""What the models in use were when they were locked, and how they have drifted since."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date, timedelta
from typing import Any, Literal, NamedTuple

import msgspec

from thinwire.client import Client
from thinwire.contract.wording import shown
from thinwire.models.catalogue import find_model
from thinwire.models.prices import PriceList
from thinwire.protocol import NotFoundError
from thinwire.protocol.api import JSONObject


class Locked(msgspec.Struct):
    resolves_to: str
    retires: str | None = None
    limits: JSONObject = {}
    capabilities: JSONObject = {}
    prices: JSONObject = {}
    keys: list[str] = []


class Lock(msgspec.Struct):
    lock_version: Literal[1]
    models: dict[str, Locked]


class ModelDrift(NamedTuple):
    model: str
    kind: Literal["gone", "retiring", "alias", "limits", "capabilities", "prices"]
    message: str
    keys: list[str]


def list_models(client: Client) -> dict[str, JSONObject]:
    return {model.id: model.to_dict() for model in client.models.list(limit=1000)}


def observe(
    client: Client, listed: Mapping[str, JSONObject], ids: Iterable[str], prices: PriceList
) -> dict[str, Locked]:
    """The ids that the API still serves. One that it does not list may be an alias."""
    found = {}
    for name in sorted(ids):
        try:
            info = listed.get(name) or client.models.retrieve(name).to_dict()
        except NotFoundError:
            continue
        if info.get("lifecycle") != "retired":
            known = find_model(info["id"])
            retires = info.get("retires_at") or (known and known.retires)
            found[name] = Locked(
                info["id"],
                str(retires)[:10] if retires else None,
                {limit: info.get(limit) for limit in ("max_input_tokens", "max_tokens")},
                dict(_flattened(info.get("capabilities"))),
                dict(_flattened(msgspec.to_builtins(prices.find(name) or prices.find(info["id"])))),
            )
    return found


def _flattened(value: Any, *path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flattened(inner, *path, *([] if name == "supported" else [name]))
    elif value is not None:
        yield ".".join(path), value


def drifts(lock: Lock, now: Mapping[str, Locked], notice_days: int) -> Iterator[ModelDrift]:
    horizon = str(date.today() + timedelta(notice_days))
    for name, old in sorted(lock.models.items()):
        known = find_model(old.resolves_to)
        advice = f"; its successor is {known.successor}" if known and known.successor else ""
        if (new := now.get(name)) is None:
            yield ModelDrift(name, "gone", f"the API no longer serves it{advice}", old.keys)
            continue
        if new.retires and (new.retires != old.retires or new.retires <= horizon):
            yield ModelDrift(
                name, "retiring", f"it retires on {shown(new.retires)}{advice}", old.keys
            )
        if new.resolves_to != old.resolves_to:
            message = f"it has moved from {shown(old.resolves_to)} to {shown(new.resolves_to)}"
            yield ModelDrift(name, "alias", message, old.keys)
        for kind in ("limits", "capabilities", "prices"):
            before, after = getattr(old, kind), getattr(new, kind)
            for fact in sorted({*before, *after}):
                # A capability that is new takes nothing away.
                if before.get(fact) != after.get(fact) and (fact in before or kind == "prices"):
                    message = f"{shown(fact)} went from {before.get(fact)} to {after.get(fact)}"
                    yield ModelDrift(name, kind, message, old.keys)
