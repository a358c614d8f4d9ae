"""What can be read from a model's id alone, as Anthropic and the clouds write it."""

import re
from functools import lru_cache
from typing import Final

_CLAUDE: Final = re.compile(r"\s*(([\w-]+\.)?anthropic\.)?claude", re.IGNORECASE)
_DATED: Final = re.compile(r"(.*)-(20\d\d[01]\d[0-3]\d)")
_BEDROCKS: Final = re.compile(
    r"(?:arn:[^/]+/)?(?:(?P<profile>[a-z-]+)\.)?(?P<base>anthropic\.(?P<id>claude-.+?)"
    r"(?:-v\d+(?::\w+)*)?)"
)
_VERTEXS: Final = re.compile(r"(claude-.+?)(?:-v\d+)?@(?:(\d{8})|default|latest)")


def is_named_claude(model_id: str) -> bool:
    """`anthropic/claude-...` is another server's name."""
    return bool(_CLAUDE.match(model_id))


def name_and_date(model_id: str) -> tuple[str, str]:
    """The date is empty, or such as `20251001`."""
    dated = _DATED.fullmatch(model_id)
    return (dated[1], dated[2]) if dated else (model_id, "")


def profile_and_base(model_id: str) -> tuple[str, str]:
    """Of a Bedrock id, such as `("us", "anthropic.claude-opus-5")`. Each is empty if not shown."""
    found = _BEDROCKS.fullmatch(model_id)
    return (found["profile"] or "", found["base"]) if found else ("", "")


def without_cloud(model_id: str) -> str:
    """Without what Bedrock or Vertex adds. The ARN of an application profile names no model."""
    if found := _BEDROCKS.fullmatch(model_id):
        return found["id"]
    if found := _VERTEXS.fullmatch(model_id):
        return "-".join(filter(None, found.groups()))
    return model_id


def family_and_version(model_id: str) -> tuple[str, tuple[int, ...]]:
    """`("opus", (5, 6))` for claude-opus-5-6, with or without a date or a cloud's prefix."""
    return _family_and_version(model_id[:256].lower())


@lru_cache(maxsize=256)
def _family_and_version(text: str) -> tuple[str, tuple[int, ...]]:
    found = re.search(r"claude-((?:\d+-)*)([a-z]+)((?:[-.]\d\d?\b)*)", text)
    if not found:
        return "", ()
    return found[2], tuple(map(int, re.findall(r"\d+", found[1] + found[3])))


def is_from(model_id: str, *version: int) -> bool:
    """Whether its id shows this version or a later one."""
    return family_and_version(model_id)[1] >= version


def is_before(model_id: str, *version: int) -> bool:
    """Whether its id shows an earlier version. An id that shows none is neither from nor before."""
    return () < family_and_version(model_id)[1] < version
