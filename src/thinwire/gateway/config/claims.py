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


def flattened(claims: Mapping[str, Any], prefix: str = "") -> Claims:
    flat: Claims = {}
    for name, value in claims.items():
        if isinstance(value, dict):
            flat |= flattened(value, f"{prefix}{name}.")
        elif value is not None:
            flat[prefix + name] = [
                each if isinstance(each, str) else json.dumps(each, default=str)
                for each in (value if isinstance(value, list) else [value])
            ]
    return flat


def mismatches(patterns: Mapping[str, Any], claims: Claims) -> list[str]:
    """The names that do not match. In a list, on either side, any one element will do."""
    return [
        name
        for name, globs in flattened(patterns).items()
        if not any(fnmatchcase(value, glob) for value in claims.get(name, ()) for glob in globs)
    ]


def check_pinned(setting: str, patterns: Mapping[str, Any]) -> None:
    """An issuer such as GitHub signs a token, with any audience, for anyone who asks."""
    for name, globs in flattened(patterns).items():
        literals = [re.search(r"\w", _WILDCARDS.sub("", glob)) for glob in globs]
        if name not in _EVERYONE_HAS and literals and all(literals):
            return
    example = '{ groups = "search-eng" } or { sub = "repo:acme/*" }'
    raise BadSetting(setting, f"it would admit strangers; pin a claim, as in {example}")
