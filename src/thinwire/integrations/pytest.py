"""A pytest plugin, which is loaded wherever thinwire is installed."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from thinwire.simulator import Simulator


@pytest.fixture
def thinwire_simulator(monkeypatch: pytest.MonkeyPatch) -> Iterator["Simulator"]:
    """A running simulator. Clients made during the test, the official SDK's too, will use it."""
    from thinwire.simulator import Simulator

    with Simulator().serve() as simulator:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", simulator.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "simulated")
        monkeypatch.delenv("ANTHROPIC_AUTH_TOKEN", raising=False)
        yield simulator
