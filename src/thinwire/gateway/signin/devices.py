"""A sign-in that is under way: the program has a device code, and the person a short one.

The short code is made from the hash of the long one, so both lead to the same note in the ledger.
"""

import secrets
import time
from typing import Final, Literal

import msgspec

from thinwire.gateway.config.hashing import hash_of
from thinwire.gateway.identity.grants import Subject
from thinwire.ledger import Ledger
from thinwire.ledger.records import LedgerNote

DEVICE_S: Final = 600
_LETTERS: Final = "BCDFGHJKLMNPQRSTVWXZ"
"""With no vowel they spell no word, and none looks like a digit."""
_LENGTH: Final = 8


class Device(msgspec.Struct, frozen=True):
    sha256: str
    """Of the device code."""
    address: str
    is_claude_code: bool
    expires_s: float
    state: Literal["pending", "denied", "approved"] = "pending"
    subject: Subject | None = None
    sealed: str = ""
    """The provider's refresh token."""

    @property
    def user_code(self) -> str:
        return _user_code(self.sha256)

    @property
    def note(self) -> LedgerNote:
        value = msgspec.json.encode(self).decode()
        return LedgerNote(_name(self.user_code), value, max(self.expires_s - time.time(), 0))


async def start_device(ledger: Ledger, address: str, *, is_claude_code: bool) -> tuple[str, Device]:
    """With its device code."""
    while True:
        code = secrets.token_urlsafe(32)
        device = Device(hash_of(code), address, is_claude_code, time.time() + DEVICE_S)
        if await ledger.remember_first(device.note):
            return code, device


async def device_by_user_code(ledger: Ledger, typed: str) -> Device | None:
    found = (await ledger.recall([name := _name(typed)])).get(name)
    return msgspec.json.decode(found, type=Device) if found else None


async def device_by_code(ledger: Ledger, code: str) -> Device | None:
    device = await device_by_user_code(ledger, _user_code(hash_of(code)))
    return device if device and device.sha256 == hash_of(code) else None


async def use_up(ledger: Ledger, device: Device) -> bool:
    """Of several who try, one is told `True`."""
    is_first = await ledger.remember_first(LedgerNote(f"used {device.sha256}", "", DEVICE_S))
    await ledger.remember([device.note._replace(keep_s=0)])
    return is_first


def _user_code(sha256: str) -> str:
    number, base = int(sha256, 16), len(_LETTERS)
    letters = "".join(_LETTERS[number // base**place % base] for place in range(_LENGTH))
    return f"{letters[:4]}-{letters[4:]}"


def _name(typed: str) -> str:
    """People may type it in lower case, and with any dash or none."""
    return f"device {hash_of(''.join(filter(str.isalnum, typed.upper())))}"
