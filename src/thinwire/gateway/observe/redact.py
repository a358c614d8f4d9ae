"""Takes personal data and secrets out of a captured body, value by value, so it stays JSON."""

import re
from collections.abc import Sequence
from typing import Any, Final

REDACTED: Final = "[redacted]"
_KEPT_OF_MEDIA: Final = 64
"""Enough base64 for `thinwire check` to tell the type."""
_STRUCTURE: Final = frozenset({"type", "role"})
_OPAQUE: Final = frozenset({"signature", "tool_use_id", "encrypted_content"})
_SECRET_FIELD: Final = re.compile(r"authorization(_token)?|password|(api|secret)[_-]?key", re.I)
_PATTERNS: Final = re.compile(
    r"""(?x)
    \b(?:sk|pk|rk|ghp|gho|github_pat|xox[abpr])[-_][\w-]{8,}    # API keys
    | \bAKIA[0-9A-Z]{16}\b | \bAIza[\w-]{35} | \bBearer\ [\w.~+/=-]{12,}
    | (?<![\w.%+-])[\w.%+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}    # e-mail addresses
    | (?<![\w-])(?P<card>\d(?:[ -]?\d){12,18})(?!\w)
    | (?<!\w)\+\d(?:[ ().-]{0,2}\d){7,14}(?!\d)    # phone numbers, international and local
    | (?<![\w-])(?:1[ .-])?(?:\(\d{2,5}\)\ ?|\d{3}[ .-])\d{3,4}[ .-]\d{4}(?!\d)
    | (?<![\w.-])(?:0\d(?:[ -]?\d){8,9}|[2-9]\d{9})(?![\w-])
    """
)


def _is_card(digits: str) -> bool:
    """Luhn's check, which most other long numbers fail."""
    values = [int(digit) for digit in reversed(digits) if digit.isdecimal()]
    doubled = sum(sum(divmod(2 * value, 10)) for value in values[1::2])
    return 13 <= len(values) <= 19 and (sum(values[::2]) + doubled) % 10 == 0


def _replacement(found: re.Match[str]) -> str:
    # With spaces it may be a card and the start of its expiry date, which spoils the check.
    number = found["card"]
    return number if number and number.isdecimal() and not _is_card(number) else REDACTED


def redact(value: Any, paths: Sequence[str], secrets: Sequence[str]) -> Any:
    """A copy. A path is dotted, with `*` for any step, and covers all that is under it."""

    def clean(text: str) -> str:
        for secret in filter(None, secrets):
            text = text.replace(secret, REDACTED)
        return _PATTERNS.sub(_replacement, text)

    def walk(value: Any, name: str, rests: list[list[str]]) -> Any:
        is_covered = [] in rests or _SECRET_FIELD.fullmatch(name)
        if isinstance(value, dict):
            if value.get("type") == "base64" and isinstance(value.get("data"), str):
                value = value | {"data": value["data"][:_KEPT_OF_MEDIA]}
            return {clean(k): walk(v, k, _after(rests, k)) for k, v in value.items()}
        if isinstance(value, list):
            return [walk(item, name, _after(rests, str(n))) for n, item in enumerate(value)]
        if isinstance(value, str):
            if is_covered and name not in _STRUCTURE:
                return REDACTED
            return value if name in _OPAQUE else clean(value)
        is_number = type(value) in (int, float)
        return (
            REDACTED
            if is_number and (is_covered or (type(value) is int and _is_card(str(value))))
            else value
        )

    return walk(value, "", [re.findall(r"[^.\[\]$]+", path) for path in paths])


def _after(rests: list[list[str]], step: str) -> list[list[str]]:
    return [rest[1:] for rest in rests if not rest or rest[0] in (step, "*")]
