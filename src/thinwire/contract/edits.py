"""Fixes are data: edits at paths. So `repair` can see what a fix touches before it applies it."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal

import msgspec

from thinwire.protocol.api import JSONObject

Path = tuple[str | int, ...]

ARRAY = (list, tuple)
CONTAINER = (dict, list, tuple)


class Abridged(list[Any]):
    """An array in which stand-ins take the place of items that were checked before."""

    __slots__ = ("known", "present", "sizes")

    known: Any
    present: list[int]
    """The indexes of the real items."""
    sizes: dict[int, int]
    """By a stand-in's `id`, the size of what it stands for."""


def present_in(items: Sequence[Any]) -> Sequence[int]:
    return items.present if type(items) is Abridged else range(len(items))


class Edit(msgspec.Struct, frozen=True):
    action: Literal["put", "remove", "insert"]
    path: Path
    value: Any = None


class Fix(msgspec.Struct, frozen=True):
    """Edits that are made together or not at all. A safe fix keeps the request's meaning."""

    safe: bool
    description: str
    edits: tuple[Edit, ...] = ()
    plan: "Callable[[], Fix] | None" = None
    """Works out the real fix, where that costs too much for `check` to do."""


def safe(description: str, *edits: Edit) -> Fix:
    return Fix(True, description, edits)


def unsafe(description: str, *edits: Edit) -> Fix:
    return Fix(False, description, edits)


def put(path: Path, value: Any) -> Edit:
    return Edit("put", path, value)


def remove(path: Path) -> Edit:
    return Edit("remove", path)


def insert(path: Path, *items: Any) -> Edit:
    """Put `items` before the array element at `path`, which may be one past the end."""
    return Edit("insert", path, items)


def value_at(root: Any, path: Path) -> Any:
    for step in path:
        root = root[step]
    return root


def apply(root: JSONObject, edits: Iterable[Edit]) -> JSONObject:
    """`root` with the edits made. Only the containers on the way to an edit are copied.

    Every path refers to `root` as it was given: working backwards keeps the indexes true.
    """
    root = dict(root)
    copies: dict[Path, Any] = {}
    for edit in sorted(edits, key=_position)[::-1]:
        parent: Any = root
        for depth, step in enumerate(edit.path[:-1], 1):
            if edit.path[:depth] not in copies:
                child = parent[step]
                parent[step] = dict(child) if isinstance(child, dict) else list(child)
                copies[edit.path[:depth]] = parent[step]
            parent = parent[step]
        last = edit.path[-1]
        if edit.action == "put":
            parent[last] = edit.value
        elif edit.action == "remove":
            del parent[last]
        else:
            parent[last:last] = edit.value
    return root


def _position(edit: Edit) -> tuple[list[tuple[int, str]], bool]:
    steps = [(step, "") if isinstance(step, int) else (0, str(step)) for step in edit.path]
    return steps, edit.action != "insert"


def plain_copy(value: Any) -> Any:
    """A deep copy in plain dicts and lists. Strings are shared, so large media cost nothing."""
    holder = [value]
    pending: list[Any] = [holder]
    while pending:
        parent = pending.pop()
        for key, child in parent.items() if isinstance(parent, dict) else enumerate(parent):
            if isinstance(child, CONTAINER):
                parent[key] = dict(child) if isinstance(child, dict) else list(child)
                pending.append(parent[key])
    return holder[0]
