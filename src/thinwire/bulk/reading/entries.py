"""Takes requests out of what they came in: an audit line, a batch or a list."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from thinwire.protocol.api import split_betas


@dataclass(frozen=True, slots=True)
class Entry:
    """One request, with what its wrapping said about it."""

    request: Any
    """Any JSON value: judging it is the checker's job."""
    name: str
    """The file's name."""
    line: int
    within: tuple[str | int, ...] = ()
    """The path to `request` from the top of its passage."""
    endpoint: str | None = None
    api_version: str | None = None
    betas: tuple[str, ...] | None = None
    custom_id: str | None = None
    audit: dict[str, Any] | None = None
    """The line of the gateway's audit log that it is from."""

    @property
    def captured(self) -> bool:
        """If so, parts of it may have been redacted."""
        return self.audit is not None

    @property
    def place(self) -> str:
        return f"{self.name}:{self.line}"


def unwrap(entry: Entry) -> Iterator[Entry]:
    """The entries inside `entry`, or `entry` itself if its value wraps nothing.

    An audit line that captured no request gives none. One of an unknown version raises
    `ValueError`.
    """

    def inside(*path: str | int, value: Any, **facts: Any) -> Entry:
        return replace(entry, request=value, within=(*entry.within, *path), **facts)

    match entry.request:
        case {"audit_version": 1, "request": dict(request)} as audit:
            version, betas = audit.get("api_version"), audit.get("betas")
            betas = ",".join(map(str, betas)) if isinstance(betas, list) else betas
            yield inside(
                "request",
                value=request,
                endpoint="count_tokens" if audit.get("endpoint") == "count_tokens" else "messages",
                api_version=version if isinstance(version, str) else None,
                betas=split_betas(betas) if isinstance(betas, str) else None,
                audit=audit,
            )
        case {"audit_version": 1}:
            pass
        case {"audit_version": _}:
            raise ValueError("this audit line has a version that we can't read; upgrade thinwire")
        case {"custom_id": custom_id, "params": params}:
            yield inside("params", value=params, custom_id=_as_id(custom_id))
        case {"requests": [{"params": _}, *_] as requests}:
            yield from unwrap(inside("requests", value=requests))
        case [{"messages": _} | {"prompt": _} | {"params": _} | {"audit_version": _}, *_] as items:
            for index, item in enumerate(items):
                yield from unwrap(inside(index, value=item))
        case _:
            yield entry


def _as_id(value: Any) -> str:
    """A spreadsheet makes a number of an id. Anything else but text counts as an empty id."""
    return str(value) if type(value) in (str, int) else ""
