"""Validates values against a schema that may be anyone's: no fetch, and no run without end."""

from collections.abc import Callable
from itertools import islice
from typing import Any, Final, NoReturn

from thinwire.contract.bounds import MAX_SCHEMA_NODES
from thinwire.contract.schemas.walk import DEFINITIONS, children, member, resolve
from thinwire.protocol.api import JSONObject

_MAX_BACKTRACKS: Final = 100_000
_MAX_PROBLEMS: Final = 10


def _refuse(uri: str) -> NoReturn:
    raise ValueError("only references inside the schema are followed")


def _expanded_size(root: JSONObject) -> int:
    sizes: dict[int, int] = {}

    def size(node: Any) -> int:
        if id(node) not in sizes:
            sizes[id(node)] = 1  # what a reference back to it counts as
            inner = [child for steps, child in children(node) if steps[0] not in DEFINITIONS]
            if target := resolve(root, member(node, "$ref", str)):
                inner.append(target[1])
            sizes[id(node)] += sum(map(size, inner))
        return sizes[id(node)]

    try:
        return size(root)
    except RecursionError:
        return MAX_SCHEMA_NODES + 1


def validator_for(schema: JSONObject) -> Callable[[Any], list[str]]:
    """A function that lists a value's problems. Raises `ValueError` if the schema is unusable."""
    import jsonschema_rs

    if _expanded_size(schema) > MAX_SCHEMA_NODES:
        raise ValueError(f"it has over {MAX_SCHEMA_NODES:,} parts once its references are expanded")
    patterns = jsonschema_rs.FancyRegexOptions(backtrack_limit=_MAX_BACKTRACKS)
    try:
        compiled = jsonschema_rs.validator_for(schema, retriever=_refuse, pattern_options=patterns)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise ValueError(str(error).partition("\n")[0]) from None

    def problems(value: Any) -> list[str]:
        return [
            f"{'.'.join(map(str, error.instance_path)) or 'input'}: {error.message:.300}"
            for error in islice(compiled.iter_errors(value), _MAX_PROBLEMS)
        ]

    return problems
