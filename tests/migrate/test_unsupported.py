import json

from tests.support.commands import run
from tests.support.programs import FOLDER

# Each comment has words of the note for its line. A line without one has no note.
SOURCE = """\
import anthropic as sdk
import respx  # real calls
from anthropic import Anthropic, AnthropicVertex, omit
from anthropic import DefaultHttpxClient  # pass `proxy`
from anthropic._exceptions import OverloadedError  # import `OverloadedError` from `thinwire`
from anthropic.lib.tools import BetaAbstractMemoryTool  # subclass
from anthropic.lib.tools.mcp import async_mcp_tool
from anthropic.lib.tools.mcp import mcp_message  # keep the official SDK
from anthropic.resources.messages import Messages  # take the methods from a client
from anthropic.types import BrowserTypeInput  # annotate it
from anthropic.types.text_block import TextBlock
from anthropic.types.messages.batch_create_params import Request
from anthropic.lib.environments import Worker  # keep the official SDK
import thinwire as anthropic
from thinwire.simulator import Simulator

class Service:
    def report(self):
        return self.api.organization.users.list()  # `organization`

    def __init__(self):
        self.api = sdk.AsyncAnthropic(
            timeout=5,
            http_client=mine,  # `http_client`
        )

def use(client: Anthropic | None, other):
    client.post("/v1/new", cast_to=object)  # `extra_body`
    client.with_options(middleware=[log])  # pass `observer`
    other.beta.agents.create()  # tool_loop
    other.beta.messages.thread()  # keep the history
    other.post("/x"), other.organization, other.beta.get("x"), other.thread

with anthropic.Anthropic(http_client=None) as made:
    made.copy().skills.list()  # `skills`
AnthropicVertex(credentials=google)
Anthropic(credentials=provider)  # federation
sdk.Client()  # use `Anthropic`
anthropic.AsyncClient()  # use `AsyncAnthropic`
sdk.types.beta.BetaMessage, sdk.RampLimitExceededError, sdk.__version__
anthropic.BetaFallbackState.new()  # `fallbacks`
class Mine(Anthropic): ...  # a subclass
def typed(one: Optional[sdk.Anthropic], two: "AsyncAnthropic", many: dict[str, Anthropic]):
    one.get("/v1/new"), many.get("a")  # `get`
    two.skills  # `skills`
sdk.types.Message.model_json_schema(), sdk.types.Message.model_validate  # `model_json_schema`
mock.patch("anthropic.Anthropic")  # patches nothing
"""


def test_each_use_of_what_is_left_out_needs_a_person(tmp_path):
    (tmp_path / "app.py").write_text(SOURCE)
    (tmp_path / "setup.py").write_text("import anthropic\nanthropic.Anthropic(profile='work')\n")
    done = run("migrate", "code", tmp_path, "--json")
    *notes, last = json.loads(done.stdout)
    comments = [
        (n, line.partition("# ")[2])
        for n, line in enumerate(SOURCE.splitlines(), 1)
        if "# " in line
    ]
    assert [note["line"] for note in notes] == [number for number, _ in comments]
    assert [
        words
        for note, (_, words) in zip(notes, comments, strict=True)
        if words not in note["message"]
    ] == []
    assert (done.returncode, "`profile`" in last["message"]) == (1, True)


def test_the_programs_that_run_unchanged_need_nobody():
    assert json.loads(run("migrate", "code", FOLDER, "--json").stdout) == []
