import asyncio

import pytest

from thinwire.http.watchdog import Watchdog

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(("first_s", "second_s"), [(0.01, 0.05), (3600, 0.01)])
async def test_only_the_latest_deadline_counts(first_s, second_s):
    loop, watchdog, fired = asyncio.get_running_loop(), Watchdog(), asyncio.Queue()
    watchdog.set(first_s, lambda: fired.put_nowait(("first", 0)))
    began_s = loop.time()
    watchdog.set(second_s, lambda: fired.put_nowait(("second", loop.time() - began_s)))
    name, waited_s = await fired.get()
    assert (name, waited_s > second_s - 0.002) == ("second", True)
    await asyncio.sleep(0.02)
    assert fired.empty()


@pytest.mark.parametrize("stop", [Watchdog.clear, Watchdog.close])
async def test_it_can_be_stopped_and_set_again(stop):
    watchdog, fired = Watchdog(), asyncio.Event()
    watchdog.set(0.001, fired.set)
    stop(watchdog)
    await asyncio.sleep(0.02)
    assert not fired.is_set()
    watchdog.set(0.001, fired.set)
    assert await fired.wait()
