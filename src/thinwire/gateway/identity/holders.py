"""The limits that each person or workload had when last seen.

Their grant depends on claims that only their own requests bring. Reports, alerts and raises need
their budgets at other times too, and find them in a note.
"""

from collections.abc import Iterable
from typing import Final

import msgspec

from thinwire.gateway.config.schema import Config
from thinwire.gateway.config.service_key import ServiceKey
from thinwire.ledger import Ledger
from thinwire.ledger.limits import Cap, Limits, caps_of
from thinwire.ledger.records import LedgerNote

_KEEP_S: Final = 62 * 86_400
_PREFIX: Final = "limits "


def note_on(key: ServiceKey) -> LedgerNote:
    limits = key.settings.given | {"enforce": key.settings.enforce}
    return LedgerNote(_PREFIX + key.name, msgspec.json.encode(limits).decode(), _KEEP_S)


async def caps_of_holders(ledger: Ledger, config: Config, names: Iterable[str]) -> list[Cap]:
    """Any name that is not that of a person or a workload is passed over."""
    wanted = [_PREFIX + name for name in set(names) if config.issuer_of(name)]
    found = await ledger.recall(wanted) if wanted else {}
    return [
        cap
        for note, limits in sorted(found.items())
        for cap in caps_of(note.removeprefix(_PREFIX), msgspec.json.decode(limits, type=Limits))
    ]
