import pytest

import thinwire
from tests.support import wire
from thinwire.simulator import Reply, Simulator, ToolCall


class Stage:
    """One test's use of the shared simulator."""

    def __init__(self, simulator, steps):
        self.url, self._simulator, self._steps = simulator.url, simulator, steps
        self._first = len(simulator.requests)
        self.client = thinwire.Client(base_url=self.url, api_key="sk-key", max_retries=0)
        steps.clear()

    def script(self, *steps):
        self._steps += steps

    @property
    def requests(self):
        return self._simulator.requests[self._first :]

    def loop(self, *tools, client=None, **options):
        request = options if "state" in options else wire.request(**options)
        return (client or self.client).messages.tool_loop(**request, tools=tools)

    def answer(self, tool, given):
        """The result that the model gets for one call."""
        tool = tool if isinstance(tool, thinwire.Tool) else thinwire.Tool(tool)
        self.script(ToolCall(tool.name, given), "Done.")
        assert self.loop(tool).run().text == "Done."
        return self.requests[-1].json["messages"][-1]["content"][0]


@pytest.fixture(scope="package")
def shared():
    steps = []
    with Simulator(respond=lambda _: steps.pop(0) if steps else Reply()).serve() as simulator:
        yield simulator, steps


@pytest.fixture
def simulator(shared):
    """One server for all these tests, since starting and stopping it takes longer than they do."""
    stage = Stage(*shared)
    with stage.client:
        yield stage
