"""The tokens that this gateway gives out, after a sign-in or in exchange for a workload's.

They are random, and the ledger has only their hashes. All tokens of one session begin alike, and
that beginning, which is stored nowhere, is what the session's id is the hash of.
"""

import secrets
import time
from typing import Final

import msgspec

from thinwire.gateway.config.hashing import SECRET_PREFIX, hash_of
from thinwire.gateway.identity.grants import Subject
from thinwire.ledger import Ledger
from thinwire.ledger.records import LedgerNote

_PREFIX: Final = f"{SECRET_PREFIX}session."


def is_own_token(secret: str) -> bool:
    return secret.startswith(_PREFIX)


def new_token(sibling: str = "") -> str:
    """Of the same session as `sibling`, or else of a new one."""
    stem = stem_of(sibling) or _PREFIX + secrets.token_urlsafe(16)
    return f"{stem}.{secrets.token_urlsafe(32)}"


def stem_of(token: str) -> str:
    return token.rpartition(".")[0]


def session_of(token: str) -> str:
    return hash_of(stem_of(token))[:32]


async def issue_access(ledger: Ledger, subject: Subject, life_s: float, sibling: str = "") -> str:
    token = new_token(sibling)
    kept = msgspec.structs.replace(
        subject, session=session_of(token), expires_s=time.time() + life_s
    )
    await ledger.remember([LedgerNote(_name(token), msgspec.json.encode(kept).decode(), life_s)])
    return token


async def find_access(ledger: Ledger, token: str) -> Subject | None:
    found = (await ledger.recall([_name(token)])).get(_name(token))
    return msgspec.json.decode(found, type=Subject) if found else None


def _name(token: str) -> str:
    return f"access {hash_of(token)}"
