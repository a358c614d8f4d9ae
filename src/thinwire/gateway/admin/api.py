"""Finds the operation that a call to `/admin/v1` asks for, and reads its body."""

import re
from typing import Any, Final
from urllib.parse import unquote

import msgspec
from starlette.requests import Request

from thinwire.contract.wording import shown
from thinwire.gateway.admin.call import AdminCall, Operation
from thinwire.gateway.admin.key_api import KEY_OPERATIONS
from thinwire.gateway.admin.openapi import PREFIX, description_of
from thinwire.gateway.admin.report_api import REPORT_OPERATIONS
from thinwire.gateway.server.arrival import Arrival
from thinwire.gateway.server.refusal import Refused
from thinwire.gateway.server.small_body import read_small_body
from thinwire.protocol.api import JSONObject

_MOST_BYTES: Final = 64 * 1024


async def get_description(call: AdminCall) -> JSONObject:
    """Show this description."""
    return description_of(_OPERATIONS)


_OPERATIONS: Final = (
    *KEY_OPERATIONS,
    *REPORT_OPERATIONS,
    Operation("GET", "/openapi.json", get_description, dict[str, Any]),
)


def find_operation(arrival: Arrival) -> tuple[Operation, str]:
    """With the name that the path has, if any. Raises `Refused`."""
    path, methods = arrival.path.decode("latin-1"), []
    for operation in _OPERATIONS:
        if found := re.fullmatch(PREFIX + operation.path.replace("{name}", "(.+)"), path):
            if operation.method == arrival.method.replace("HEAD", "GET"):
                return operation, unquote("".join(found.groups()))
            methods.append(operation.method)
    if allowed := ", ".join(methods):
        raise Refused(405, "route", f"That path takes {allowed}.", headers={"allow": allowed})
    raise Refused(404, "route", f"There is no such path. {PREFIX}/openapi.json lists them.")


async def json_body(arrival: Arrival, request: Request) -> JSONObject:
    try:
        return msgspec.json.decode(
            await read_small_body(arrival, request, _MOST_BYTES) or b"{}", type=dict
        )
    except (ValueError, RecursionError) as error:
        raise Refused(400, "request", f"The body must be a JSON object: {error}.") from None


def query_of(request: Request, operation: Operation) -> dict[str, str]:
    """A misspelt name is refused, or the report would be of something else. Repeats are joined."""
    given = request.query_params
    if unknown := [name for name in given if name not in operation.query]:
        known = ", ".join(operation.query) or "no query"
        raise Refused(400, "request", f"`{shown(unknown[0])}` is unknown. This path takes {known}.")
    return {name: ",".join(given.getlist(name)) for name in given}
