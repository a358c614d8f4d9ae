"""The claims of a signed token, and the patterns that a grant has for them.

Both are flattened alike: a nested name gets dots, and every value becomes a list of texts. So
`realm_access.roles` and `"kubernetes.io".namespace` can be written with quotes or without.
"""

import json
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any, Final

from thinwire.gateway.config.values import BadSetting

Claims = dict[str, list[str]]

_EVERYONE_HAS: Final = ("iss", "aud", "exp", "iat", "nbf", "jti", "typ", "ver", "email_verified")
_WILDCARDS: Final = re.compile(r"^(repo|project_path|system:serviceaccount):|\[.*?]")
"""With how every subject begins at GitHub, at GitLab and in Kubernetes."""
_OPEN_TO_ALL: Final = {
    "https://token.actions.githubusercontent.com": (
        *("repository_owner_id", "repository_owner", "repository_id", "repository"),
        *("enterprise", "enterprise_id", "workflow_ref"),
    ),
    "https://gitlab.com": ("namespace_id", "namespace_path", "project_id", "project_path"),
}
"""Where any stranger can have a branch called `main`, the claims that begin with whose it is."""


def flattened(claims: Mapping[str, Any], prefix: str = "") -> Claims:
    flat: Claims = {}
    for name, value in claims.items():
        if isinstance(value, dict):
            flat |= flattened(value, f"{prefix}{name}.")
        elif value is not None:
            flat[_text(prefix + name)] = [
                _text(each if isinstance(each, str) else json.dumps(each, default=str))
                for each in (value if isinstance(value, list) else [value])
            ]
    return flat


def _text(value: str) -> str:
    return value.encode(errors="backslashreplace").decode()  # JSON can have half a surrogate pair


def mismatches(patterns: Mapping[str, Any], claims: Claims) -> list[str]:
    """The names that do not match. In a list, on either side, any one element will do."""
    return [
        name
        for name, globs in flattened(patterns).items()
        if not any(fnmatchcase(value, glob) for value in claims.get(name, ()) for glob in globs)
    ]


def check_pinned(place: tuple[str, ...], patterns: Mapping[str, Any], issuer_url: str) -> None:
    """An issuer such as GitHub signs a token, with any audience, for anyone who asks."""
    owners = _OPEN_TO_ALL.get(issuer_url.rstrip("/"))
    for name, globs in flattened(patterns).items():
        if globs and all(_pins(name, glob, owners) for glob in globs):
            return
    example = f'{owners[0]} = "1234"' if owners else 'groups = "search-eng"'
    raise BadSetting(place, f"it would admit strangers; pin a claim, as in {{ {example} }}")


def _pins(name: str, glob: str, owners: tuple[str, ...] | None) -> bool:
    if owners is None:
        return name not in _EVERYONE_HAS and bool(re.search(r"\w", _WILDCARDS.sub("", glob)))
    if name == "sub":  # it begins with the name of another claim
        name, _, glob = glob.partition(":")
    return name in (*owners, "repo") and bool(re.match(r"\w", glob))
