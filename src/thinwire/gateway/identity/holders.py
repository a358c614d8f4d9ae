"""Which grant each person or workload had when last seen.

That depends on claims that only their own requests bring. Reports, alerts and raises need their
budgets at other times too, so a note names the grant, by its claims and its team.
"""

from collections.abc import Iterable
from typing import Final

import msgspec

from thinwire.gateway.config.callers import IssuerGrant
from thinwire.gateway.config.claims import flattened
from thinwire.gateway.config.hashing import hash_of
from thinwire.gateway.config.schema import Config
from thinwire.gateway.identity.grants import Granted
from thinwire.ledger import Ledger
from thinwire.ledger.limits import Cap, caps_of
from thinwire.ledger.records import LedgerNote

_KEEP_S: Final = 62 * 86_400
_PREFIX: Final = "grant of "


def note_on(holder: Granted) -> LedgerNote:
    value = _mark(holder.grant, is_person=holder.key.origin == "sign-in")
    return LedgerNote(_PREFIX + holder.key.name, value, _KEEP_S)


async def has_been_seen(ledger: Ledger, name: str) -> bool:
    return bool(await ledger.recall([_PREFIX + name]))


async def caps_of_holders(ledger: Ledger, config: Config, names: Iterable[str]) -> list[Cap]:
    """A name that is no issuer's, or whose grant is gone, is passed over."""
    if not (wanted := [_PREFIX + name for name in set(names) if config.issuer_of(name)]):
        return []
    limits = {
        (issuer.name, _mark(grant, is_person=is_person)): grant.settings_for(is_person=is_person)
        for issuer in config.issuers
        for grant in reversed(issuer.grants)
        for is_person in (False, True)
    }
    caps: list[Cap] = []
    for note, mark in sorted((await ledger.recall(wanted)).items()):
        name = note.removeprefix(_PREFIX)
        if found := limits.get((name.partition(":")[0], mark)):
            caps += caps_of(name, found)
    return caps


def _mark(grant: IssuerGrant, *, is_person: bool) -> str:
    described = msgspec.json.encode(
        [flattened(grant.claims), grant.team, is_person], order="sorted"
    )
    return hash_of(described.decode())[:16]
