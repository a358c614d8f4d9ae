"""Each program prints the same on the official SDK and on thinwire."""

import pytest

from tests.support.programs import PROGRAMS, on_thinwire
from thinwire.simulator import Error, Reply, Simulator, Stall, ToolCall

ORDER = '{"item": "tea", "count": 2}'
OSLO = ToolCall("weather", {"city": "Oslo"})
AHEAD = ToolCall("forecast", {"city": "Oslo"})
SCRIPTS = {
    "streams": [Reply("Let me look.", [ToolCall("weather", {"city": "Oslo", "days": 12})])],
    "outputs": [
        *[ORDER] * 4,
        '{"item": "tea", "count": 99}',
        Reply(content=[], stop_reason="refusal"),
    ],
    "errors": [
        *(400, 408, 529, Error(429, retry_after_s=7)),
        Error(429, "Over the limit.", error_code="enforced_spend_limit_reached"),
        *(Stall(), Stall(), Reply("one two three four five six seven " * 2, pace_s=0.05)),
    ],
    "responses": [Error(529, retry_after_s=0)],
    "runners": [
        Reply(tool_calls=[OSLO, *(ToolCall("weather", {"city": c}) for c in ("Atlantis", "Mars"))]),
        *(
            "It is cold.",
            OSLO,
            OSLO,
            "It is still cold in Oslo today.",
            AHEAD,
            "Rain",
            AHEAD,
            "Rain",
        ),
    ],
}


@pytest.mark.parametrize("name", sorted(PROGRAMS))
def test_the_output_is_the_same(name, monkeypatch, capsys):
    def output(source):
        with Simulator(
            batch_s=0, api_keys=["simulated", "k", "other", "first"]
        ).serve() as simulator:
            simulator.script(*SCRIPTS.get(name, ()))
            monkeypatch.setenv("ANTHROPIC_BASE_URL", simulator.url)
            monkeypatch.setenv("ANTHROPIC_API_KEY", "simulated")
            exec(compile(source, name, "exec", dont_inherit=True), {"__name__": "__main__"})
        return capsys.readouterr().out.splitlines()

    official = output(PROGRAMS[name])
    assert len(official) > 8
    assert output(on_thinwire(PROGRAMS[name])) == official
