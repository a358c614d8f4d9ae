"""What a config file that has a mistake in it takes away from the keys.

A mistake elsewhere must not keep a key working that the same save revoked. But nothing in such a
file may give a key more: a misplaced line can cut a key's table short of its limits. So its lines
are read one by one, and only those that restrict a key are applied.
"""

import re
import tomllib
from collections import defaultdict
from contextlib import suppress
from typing import Any, Final

import msgspec

from thinwire.gateway.config.callers import Key
from thinwire.gateway.config.errors import places
from thinwire.gateway.config.file import with_utc_times
from thinwire.gateway.config.schema import Config
from thinwire.ledger.limits import Limits

_COMMENT: Final = re.compile(r"""^((?:"[^"\n]*"|'[^'\n]*'|[^#\n])*+)#.*""", re.MULTILINE)
_DISABLED: Final = re.compile(
    r"""(?i)(?:^|[{,.])\s*["']?disabl[a-z]*+["']?+(?![\s=:"']*false|[-\w\]])"""
)
_OPENNESS: Final = (False, True, "all")
_HASH: Final = re.compile(r"\b[0-9a-f]{64}\b")


def with_keys_restricted(last: Config, text: str) -> Config:
    """A key stops if its hash is gone, or if it has a `disabled` that is not plainly false."""
    live = _COMMENT.sub(r"\1", re.sub(r"\r\n?", "\n", text))
    lines, found = live.split("\n"), [(number, path) for number, path in places(live) if path]
    names_a_setting = any(path[0] in Config.__struct_encode_fields__ for _, path in found)
    if not (names_a_setting or _HASH.search(text.lower())):
        return last  # it is not a config at all, such as a file that an editor has just emptied
    own_lines = defaultdict[str, list[str]](list)
    for number, path in found:
        if path[0].lower().startswith("k") and path[1:]:  # `keys`, however it is misspelt
            own_lines[path[1]].append(lines[number - 1])
    hashes, keys = set(_HASH.findall(live.lower())), {}
    for name, key in last.keys.items():
        if key.sha256.lower() not in hashes or any(map(_DISABLED.search, own_lines[name])):
            key = msgspec.structs.replace(key, disabled=True)
        for line in own_lines[name]:
            key = _restricted(key, line)
        keys[name] = key
    return msgspec.structs.replace(last, keys=keys)


def _restricted(key: Key, line: str) -> Key:
    with suppress(ValueError, RecursionError):
        for name, value in with_utc_times(tomllib.loads(line)).items():
            value = getattr(msgspec.convert({"sha256": key.sha256, name: value}, Key), name)
            if _is_narrower(name, value, getattr(key, name)):
                return msgspec.structs.replace(key, **{name: value})
    return key


def _is_narrower(setting: str, new: Any, old: Any) -> bool:
    if setting in ("models", "allow_ips"):
        return old is None or set(new) <= set(old)
    if setting in ("batches", "files", "chat_completions"):
        return _OPENNESS.index(new) < _OPENNESS.index(old)
    is_bound = setting in Limits.__struct_fields__ and setting != "enforce"
    return (is_bound or setting == "expires") and (old is None or new < old)
