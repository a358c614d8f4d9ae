"""The provider's refresh token has to be kept. It is sealed by a secret that the ledger lacks."""

import base64
import hmac

from cryptography.fernet import Fernet, InvalidToken


def derived(secret: str, purpose: str) -> str:
    """Another secret, from which this one can't be found."""
    digest = hmac.digest(
        secret.encode(errors="replace"), purpose.encode(errors="replace"), "sha256"
    )
    return base64.urlsafe_b64encode(digest).decode().rstrip("=")


def seal(text: str, secret: str) -> str:
    return _cipher(secret).encrypt(text.encode()).decode()


def unseal(sealed: str, secret: str) -> str | None:
    try:
        return _cipher(secret).decrypt(sealed).decode()
    except InvalidToken:
        return None


def _cipher(secret: str) -> Fernet:
    return Fernet(derived(secret, "seal") + "=")
