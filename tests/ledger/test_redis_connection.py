"""The Redis ledger's round trips, and what it raises when its URL or the other end is wrong."""

import asyncio
import socket
import struct

import pytest
import uvloop

from tests.support.commands import free_port
from tests.support.redis import RedisServer
from thinwire.ledger import LedgerError, LedgerUnavailable, open_ledger
from thinwire.ledger.records import TOTAL, Hold, Settlement, Spend


async def agree_and_reset(reader, writer):
    await reader.read(65_536)
    linger = struct.pack("ii", 1, 0)
    writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
    writer.write(b"+OK\r\n" * 2)
    writer.close()


def test_a_connection_that_breaks_as_it_opens_is_an_outage():
    async def call():
        async with await asyncio.start_server(agree_and_reset, "127.0.0.1", 0) as server:
            ledger = open_ledger(f"redis://127.0.0.1:{server.sockets[0].getsockname()[1]}/0")
            for _ in range(20):
                with pytest.raises(LedgerUnavailable, match="Redis failed"):
                    await ledger.maintain()
            await ledger.close()

    uvloop.run(call())  # the gateway's loop


@pytest.mark.anyio
async def test_sentinels_that_are_down_give_away_no_password():
    place = f"127.0.0.1:{free_port()}"
    ledger = open_ledger(f"redis+sentinel://:hush@{place}/books/0?sentinel_password=hush")
    with pytest.raises(LedgerUnavailable, match="no Sentinel named a master") as raised:
        await ledger.maintain()
    assert "hush" not in str(raised.value)
    await ledger.close()


@pytest.mark.parametrize(
    "url", ["redis://127.0.0.1/0", "redis+cluster://127.0.0.1", "redis+sentinel://127.0.0.1/books"]
)
def test_a_mistyped_option_is_refused_and_not_taken_for_an_outage(url):
    with pytest.raises(LedgerError, match="must be a URL such as"):
        open_ledger(f"{url}?pasword=hush")


@pytest.mark.anyio
async def test_requests_that_arrive_together_share_round_trips_and_all_hear_of_an_outage(tmp_path):
    holds = [Hold(f"h{n}", (TOTAL,), "k", "m", 1, 1, 1, 1) for n in range(40)]
    with RedisServer(tmp_path) as server:
        ledger = open_ledger(server.url)
        await ledger.reserve(holds[0], ())
        server.client.config_resetstat()
        granted = await asyncio.gather(*(ledger.reserve(hold, ()) for hold in holds))
        await asyncio.gather(*(ledger.settle(Settlement(h, "m", Spend(1))) for h in granted))
        assert server.client.info("commandstats")["cmdstat_evalsha"]["calls"] == 2
    failures = await asyncio.gather(*(ledger.reserve(h, ()) for h in holds), return_exceptions=True)
    assert set(map(type, failures)) == {LedgerUnavailable}
    await ledger.close()
