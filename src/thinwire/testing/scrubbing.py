"""Finds secrets by their names and their shapes, and removes them wherever they appear."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, Final

from thinwire.platforms.environment import custom_headers

REDACTED: Final = "[redacted]"
Redactions = Iterable[str | re.Pattern[str]] | str | re.Pattern[str]

_SECRET_HEADER: Final = re.compile(
    r"auth|cookie|secret|password|token$|(?<!idempotency[-_])key$", re.I
)
_ACCOUNT: Final = re.compile(r"anthropic[-_](organization|workspace|user-profile)[-_]id", re.I)
_SECRET_FIELD: Final = re.compile(
    r"""(?ix) (authorization | password | secret | cookie | (api|secret|private|access)[-_]?key
    | (access|api|auth|authorization|bearer|refresh|session)[-_]?token)(\.value)?$"""
)
_SHAPES: Final = re.compile(
    r"""(?x)
    sk-ant-[\w-]{8,} | \b(?:sk|ghp|gho|ghs|github_pat|xox[abpr])[-_](?=[\w-]*\d)[\w-]{20,}
    | \bA[KS]IA[0-9A-Z]{16}\b | \bAIza[\w-]{35} | \bya29\.[\w.-]{20,}    # the clouds' keys
    | \beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*    # a signed token
    | (?<=\bBearer\ )[\w.~+/=-]{16,}
    | -----BEGIN\ [A-Z ]*PRIVATE\ KEY-----[^-]*-----END\ [A-Z ]*-----
    | (?<=://)[^\s/:@"]+:[^\s/@"]+(?=@)    # a login in a URL
    | \bwrkspc_\w+ | (?<=:)\d{12}(?=:[a-z])    # accounts: a workspace, and AWS's in an ARN
    | (?<=\borg:\ )[0-9a-f-]{36}
    """
)
_SECRET_IN_QUERY: Final = re.compile(
    r"""([?&][\w-]*(?:key|token|secret|password|sig|signature|credential)=)[^\s&"'\\)]{8,}""", re.I
)


_NO_SECRET: Final = re.compile(r"(_at|\.anthropic-(version|beta)|-reset)$")
"""Times and the names of versions, which a user's pattern for dates would spoil."""


def is_secret_header(name: str) -> bool:
    return bool(_SECRET_HEADER.search(name))


class Scrubber:
    """It begins with the secrets in the ANTHROPIC_ variables, and learns more as it goes."""

    def __init__(self, redact: Redactions = ()) -> None:
        given = [redact] if isinstance(redact, str | re.Pattern) else list(redact)
        texts = [each for each in given if each and isinstance(each, str)]
        self.known = {*texts, *(json.dumps(text)[1:-1] for text in texts)}
        self._patterns = [_SHAPES, *(each for each in given if isinstance(each, re.Pattern))]
        self.learn_from({k: v for k, v in os.environ.items() if k.startswith("ANTHROPIC_")})
        self.learn_from(custom_headers())

    def learn_from(self, headers: Mapping[str, str]) -> None:
        for name, value in headers.items():
            if is_secret_header(name) or _ACCOUNT.fullmatch(name):
                self._learn(value.strip())
                for part in value.split(";"):  # each cookie's value, or what follows a scheme
                    self._learn(re.split(r" |=(?!=*$)", part.strip(), maxsplit=1)[-1])

    def _learn(self, secret: str) -> None:
        """Not a short one or a plain word. That is a placeholder, and would match other text."""
        if len(secret) >= (16 if secret.isalpha() else 8):
            self.known.add(secret)

    def clean_text(self, text: str) -> str:
        for secret in sorted(self.known, key=len, reverse=True):
            text = text.replace(secret, REDACTED)
        for pattern in self._patterns:
            text = pattern.sub(REDACTED, text)
        return _SECRET_IN_QUERY.sub(rf"\1{REDACTED}", text)

    def clean(self, value: Any, name: str = "") -> Any:
        """A copy of a JSON value. What it finds by a field's name, it knows from then on."""
        match value:
            case dict():
                return {self.clean_text(k): self.clean(v, f"{name}.{k}") for k, v in value.items()}
            case list():
                return [self.clean(item, name) for item in value]
            case None | bool() | "":
                return value
        if _SECRET_FIELD.search(name):
            self._learn(str(value).removeprefix("Bearer "))
            return REDACTED
        if name.endswith(".metadata.user_id") or str(value) in self.known:
            return REDACTED
        if not isinstance(value, str) or _NO_SECRET.search(name):
            return value
        if value.lstrip().startswith(("{", "[")):  # as a tool's result often is
            with suppress(ValueError, RecursionError):
                if (cleaned := self.clean(given := json.loads(value))) != given:
                    return json.dumps(cleaned, ensure_ascii=False)
        return self.clean_text(value)
