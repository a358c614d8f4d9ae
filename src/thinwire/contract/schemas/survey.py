"""All that the rules want to know about one schema, worked out once.

An agent sends the same tools with every turn, so surveys are remembered by the schema's bytes.
"""

import json
import re
from functools import lru_cache
from itertools import islice
from typing import Any, Final, NamedTuple

import msgspec

from thinwire.contract.bounds import MAX_NESTING, MAX_SCHEMA_BYTES, MAX_SCHEMA_NODES, nests_deeper
from thinwire.contract.edits import ARRAY, Path
from thinwire.contract.schemas.drafts import invalid_at, modernised
from thinwire.contract.schemas.subset import Breach, breaches, extensions
from thinwire.contract.schemas.walk import member, reachable, subschemas
from thinwire.protocol.api import JSONObject

PROPERTY_NAME: Final = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
_MAX_REMEMBERED_BYTES: Final = 16 * 1024
_pack: Final = msgspec.msgpack.Encoder().encode


class Survey(NamedTuple):
    too_large: bool = False
    invalid_at: Path | None = None
    """The first place that is not JSON Schema."""
    can_be_modernised: bool = False
    bad_names: tuple[Path, ...] = ()
    is_recursive: bool = False
    breaches: tuple[Breach, ...] = ()
    extensions: tuple[tuple[Path, str], ...] = ()
    optional_counts: tuple[int, ...] = ()
    """For a strict schema, how many properties of each object are optional."""
    union_counts: tuple[int, ...] = ()


def survey(schema: JSONObject, *, strict: bool) -> Survey:
    try:
        packed = _packed(schema)
    except (TypeError, ValueError, OverflowError):
        return Survey()  # not JSON, which other rules report
    except RecursionError:
        return Survey(too_large=True)
    if len(packed) > MAX_SCHEMA_BYTES:
        return Survey(too_large=True)
    return (_remembered if len(packed) <= _MAX_REMEMBERED_BYTES else _survey)(packed, strict)


def _packed(schema: JSONObject) -> bytes:
    try:
        return _pack(schema)
    except UnicodeEncodeError:  # half a character must not hide the schema's other faults
        return _pack(json.loads(json.dumps(schema, ensure_ascii=False).encode(errors="replace")))


def _survey(packed: bytes, strict: bool) -> Survey:
    try:
        schema = msgspec.msgpack.decode(packed)
    except ValueError:
        return Survey()
    except RecursionError:
        return Survey(too_large=True)
    nodes = list(islice(subschemas(schema), MAX_SCHEMA_NODES + 1))
    if len(nodes) > MAX_SCHEMA_NODES or nests_deeper(schema, MAX_NESTING):
        return Survey(too_large=True)
    bad_names = tuple(
        (*path, "properties", name)
        for path, node in nodes
        for name in member(node, "properties", dict)
        if not PROPERTY_NAME.fullmatch(str(name))
    )
    fault = invalid_at(schema)
    found = Survey(
        invalid_at=fault,
        can_be_modernised=fault is not None and invalid_at(modernised(schema)) is None,
        bad_names=bad_names,
        is_recursive=b"$ref" in packed and bool(reachable(schema)[1]),
    )
    if not strict:
        return found
    objects = [node for node in reachable(schema)[0].values() if member(node, "properties", dict)]
    return found._replace(
        breaches=tuple(breaches(schema)),
        extensions=tuple(extensions(schema)),
        optional_counts=tuple(map(_optional_count, objects)),
        union_counts=tuple(sum(map(_is_union, node["properties"].values())) for node in objects),
    )


_remembered: Final = lru_cache(maxsize=1024)(_survey)


def _optional_count(node: JSONObject) -> int:
    return len(node["properties"].keys() - set(map(str, member(node, "required", list))))


def _is_union(node: Any) -> bool:
    return isinstance(node, dict) and ("anyOf" in node or isinstance(node.get("type"), ARRAY))
