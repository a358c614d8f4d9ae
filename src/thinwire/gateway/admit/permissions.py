"""What a key may do: which routes, which models, and how faulty a request it may send."""

from typing import Final

import msgspec

from thinwire.contract import ContractError
from thinwire.contract.wording import shown
from thinwire.gateway.admit.inspection import Inspection
from thinwire.gateway.config.service_key import ServiceKey
from thinwire.gateway.identity.identify import Caller
from thinwire.gateway.server.arrival import Arrival
from thinwire.gateway.server.refusal import Refused
from thinwire.gateway.server.routes import Route, why_not_found

OUR_BOUNDS: Final = ("too-deep", "schema-too-large")
"""Findings that mean a request is too much for the checker, whatever the key's mode."""


class Admitted(msgspec.Struct, frozen=True):
    """A request that may go upstream, if there is money for it."""

    arrival: Arrival
    caller: Caller
    key: ServiceKey
    route: Route
    inspection: Inspection


def known_route(arrival: Arrival) -> Route:
    """It comes before the key is judged, so that a wrong path is never taken for a wrong key."""
    if arrival.route is None:
        raise Refused(404, "route", why_not_found(arrival.method, arrival.path))
    return arrival.route


def permitted_route(arrival: Arrival, key: ServiceKey) -> Route:
    """What can be decided before the body is read. Raises `Refused`."""
    route = known_route(arrival)
    if route.is_opt_in and not getattr(key.settings, route.name):
        message = f"This key may not use {route.name}. It needs `{route.name} = true`."
        raise Refused(403, "route", message)
    return route


def admit(
    arrival: Arrival, caller: Caller, key: ServiceKey, route: Route, inspection: Inspection
) -> Admitted:
    """What depends on the body. Raises `Refused`."""
    if route.endpoint or route.is_chat:
        _judge_body(inspection, key, is_batch=route.endpoint == "batch")
    elif route.name == "model":
        _require_model(key, inspection.model, inspection.choice.asked)
    return Admitted(arrival, caller, key, route, inspection)


def _judge_body(found: Inspection, key: ServiceKey, *, is_batch: bool) -> None:
    if over := [finding for finding in found.findings if finding.code in OUR_BOUNDS]:
        raise Refused(400, "size", f"The request is past a limit of this gateway: {over[0]}")
    if found.is_readable and key.model_pattern:
        for model in found.other_models:
            _require_model(key, model)
        if found.model or not is_batch:
            _require_model(key, found.model, found.choice.asked)
    # An upstream might read what we can't, and find in it a model or a size that we didn't see.
    is_risky = not found.is_readable and (key.model_pattern or key.is_limited)
    is_risky = is_risky or (found.may_hide_files and key.settings.files != "all")
    if is_risky or key.vetting.refuses(found.findings):
        raise Refused(400, "contract", ContractError(found.findings).message)


def _require_model(key: ServiceKey, model: str, asked: str = "") -> None:
    if not key.may_use(model):
        allowed = ", ".join(key.models or ()) or "none"
        name = shown(model) + f", which {shown(asked)} stands for" * (asked not in ("", model))
        message = f"This key may not use the model {name}. Its models are: {allowed}."
        # After `/login`, Claude Code takes a 403 to be about the session, and not the model.
        raise Refused(400 if key.origin == "sign-in" else 403, "model", message)
