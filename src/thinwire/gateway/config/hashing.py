"""Secrets are made here, and only their hashes are kept."""

import hashlib
import secrets
from typing import Final

SECRET_PREFIX: Final = "sk-thinwire-"


def new_secret() -> tuple[str, str]:
    """A secret and its hash."""
    secret = SECRET_PREFIX + secrets.token_urlsafe(32)
    return secret, hash_of(secret)


def hash_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
