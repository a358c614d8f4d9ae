"""The blocks inside which the API is stood in for."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from thinwire.simulator import Simulator
from thinwire.simulator.verdict import failing_on
from thinwire.testing import guard, own_clients, sdk_clients, switchboard, waits
from thinwire.testing.diversion import Diversion
from thinwire.testing.player import Player
from thinwire.testing.recorder import Taper
from thinwire.testing.scrubbing import Redactions
from thinwire.testing.stand_in import Simulation, StandIn


@contextmanager
def simulated(
    simulator: Simulator | None = None, *, real_waits: bool = False
) -> Iterator[Simulator]:
    """Every client in the process reaches this simulator, and retries without waiting.

    Raises `AssertionError` as it ends if a call could not be brought to the simulator, or if a
    strict script was not followed.
    """
    simulator = simulator or Simulator()
    with standing_in(Simulation(simulator, real_waits=real_waits)) as simulator.url:
        yield simulator


@contextmanager
def recorded(
    path: str | os.PathLike[str], *, record: bool = False, redact: Redactions = ()
) -> Iterator[None]:
    """Every client in the process is answered from the recording at `path`.

    Raises `AssertionError` as it ends if the requests were not the recorded ones.

    Args:
        record: Call the API instead, and write the file if the block succeeds.
        redact: Texts or compiled patterns to keep out of the file, beside the usual secrets.
    """
    file = Path(path).absolute()
    remedy = "run with a real key and record=True."
    with standing_in(Taper(file, redact) if record else Player(file, remedy, redact)):
        yield


@contextmanager
def standing_in(stand_in: StandIn, real_urls: Iterable[str] = ()) -> Iterator[str]:
    """Gives the stand-in's URL. `real_urls` are the API's, even if they are on loopback."""
    with failing_on(stand_in.faults):
        with ExitStack() as stack:
            url = stack.enter_context(switchboard.connected(stand_in))
            diversion = Diversion(stand_in, url, real_urls)
            stack.enter_context(diversion.environment())
            own_clients.divert(diversion, stack)
            sdk_clients.divert(diversion, stack)
            if not stand_in.is_live:
                guard.stand_guard(diversion, stack)
            if not (stand_in.is_live or stand_in.real_waits):
                waits.skip(stand_in, stack)
            yield url
        if not stand_in.faults():
            stand_in.finish()
