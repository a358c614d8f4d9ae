"""How a command that edits the config hears what the running gateways made of it.

Only they can tell: the variables that the file names are in their environment, not the command's.
So each leaves a receipt for the edition that it has read, as notes in the ledger.
"""

import asyncio
import time
from contextlib import suppress
from pathlib import Path
from typing import Final

from thinwire.gateway.admin.reports import run_for_command
from thinwire.gateway.billing.bookkeeper import HEARTBEAT, Bookkeeper
from thinwire.gateway.config.errors import ConfigError
from thinwire.gateway.config.file import parse_config, read_config_text
from thinwire.gateway.config.watcher import ConfigWatcher, edition_of
from thinwire.ledger import Ledger, LedgerError, LedgerUnavailable
from thinwire.ledger.records import LedgerNote

_PATIENCE_S: Final = 2
_KEEP_S: Final = 20


class Receipts:
    def __init__(self, bookkeeper: Bookkeeper) -> None:
        self._bookkeeper, self._edition, self._renew_s = bookkeeper, "", 0.0

    async def give(self, watcher: ConfigWatcher) -> None:
        edition, problems = watcher.edition, "\n".join(watcher.problems)
        if edition != self._edition or time.monotonic() >= self._renew_s:
            # Apart, so that a gateway with no problem can't hide that of another.
            note = LedgerNote(
                f"config {'faulty' if problems else 'read'} {edition}", problems, _KEEP_S
            )
            with suppress(LedgerUnavailable):
                await self._bookkeeper.ask(self._bookkeeper.ledger.remember, [note])
                self._edition, self._renew_s = edition, time.monotonic() + _KEEP_S / 2


def problems_of(path: Path) -> list[str]:
    """What of the file is not in force. With no gateway running, only its mistakes are found."""
    try:
        text, _ = read_config_text(path)
        config = parse_config(text, path)
        return run_for_command(config, path.parent, lambda each: _wait_for_receipt(each, path))
    except ConfigError as error:
        return [f"Until this is mended, a gateway takes up only what restricts a key. {error}"]
    except LedgerError as error:
        return [f"Can't tell whether a gateway has taken this up. {error}"]


async def _wait_for_receipt(ledger: Ledger, path: Path) -> list[str]:
    give_up_s = time.monotonic() + _PATIENCE_S
    while time.monotonic() < give_up_s:
        edition = edition_of(read_config_text(path)[0])  # another command may edit it too
        names = [f"config faulty {edition}", f"config read {edition}"]
        found = await ledger.recall([*names, HEARTBEAT.name])
        if names[0] in found:
            return [f"The gateway says: {line}" for line in found[names[0]].split("\n")]
        if names[1] in found or HEARTBEAT.name not in found:
            return []
        await asyncio.sleep(0.05)
    return [f"No gateway on this ledger has taken up {path} yet. Is this the file that it reads?"]
