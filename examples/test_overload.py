"""A test that survives a 529. Run it with: pytest examples/test_overload.py"""

from thinwire import Client


def summarise(text: str) -> str:
    """The code under test. It knows nothing of the simulator."""
    messages = [{"role": "user", "content": f"Summarise: {text}"}]
    return (
        Client().messages.create(model="claude-sonnet-5-5", max_tokens=50, messages=messages).text
    )


def test_an_overload_is_survived(thinwire_simulator):
    thinwire_simulator.script(529, "It is short.")

    assert summarise("A long story.") == "It is short."
    assert [request.status for request in thinwire_simulator.requests] == [529, 200]
