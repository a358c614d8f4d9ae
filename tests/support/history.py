"""Puts past spend in a ledger, as a gateway would have at the time."""

import asyncio
import secrets
from concurrent.futures import ThreadPoolExecutor

from tests.support import wire
from thinwire.ledger import open_ledger
from thinwire.ledger.limits import settlement_of
from thinwire.ledger.records import TOTAL, Hold, Spend, team_scope


def spend_at(url, spends):
    """Each is a time, a key, its team and some dollars."""

    async def write():
        ledger = open_ledger(url)
        await asyncio.gather(*(ledger.settle(_settlement(*each)) for each in spends))
        await ledger.close()

    with ThreadPoolExecutor(1) as pool:  # since this thread may have a loop already
        pool.submit(asyncio.run, write()).result()


def _settlement(time_s, key, team, usd):
    scopes = (key, team_scope(team), TOTAL)
    hold = Hold(secrets.token_hex(8), scopes, key, wire.MODEL, 0, 0, 0, 0, time_s, team=team)
    return settlement_of(hold, (), wire.MODEL, Spend(1, 10, 5, nanousd=round(usd * 1e9)))
