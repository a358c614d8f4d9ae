"""A test that survives a 429 and a 529. Run it with: pytest examples/test_overload.py"""

import pytest

from thinwire import Client
from thinwire.simulator import Error

client = Client()


def summarise(text: str) -> str:
    """The code under test. It knows nothing of the simulator."""
    messages = [{"role": "user", "content": f"Summarise: {text}"}]
    return client.messages.create(model="claude-sonnet-5-5", max_tokens=50, messages=messages).text


@pytest.mark.thinwire_simulator(strict=True)
def test_an_overload_is_survived(thinwire_simulator):
    thinwire_simulator.script(Error(429, retry_after_s=30), 529, "It is short.")

    assert summarise("A long story.") == "It is short."
    assert [request.status for request in thinwire_simulator.requests] == [429, 529, 200]
