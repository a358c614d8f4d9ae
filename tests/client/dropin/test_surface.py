"""Each public name of the official SDK is here, or fails at once with what to use instead."""

import anthropic
import pytest

import thinwire
from thinwire.common import left_out

NOT_THE_SDKS_OWN = {"TypeAlias"}


def public(holder):
    return {
        name for name in dir(holder) if name[0] != "_" and name.isidentifier()
    } - NOT_THE_SDKS_OWN


def test_of_the_package():
    names = public(anthropic) - {"tools"}
    assert {name for name in names if not hasattr(thinwire, name)} == left_out.NAMES.keys()
    with pytest.raises(AttributeError, match=r"leaves out `DefaultHttpxClient`: pass `proxy`"):
        thinwire.DefaultHttpxClient()
    with pytest.raises(ImportError, match=r"leaves out `Middleware`: pass `observer`"):
        from thinwire import Middleware  # noqa: F401
    with pytest.raises(ImportError, match=r"leaves out `BetaAbstractMemoryTool`: subclass"):
        from thinwire.lib.tools import BetaAbstractMemoryTool  # noqa: F401


@pytest.mark.parametrize("name", ["Anthropic", "AsyncAnthropic"])
def test_of_a_client(name):
    theirs, ours = (getattr(module, name)(api_key="k") for module in (anthropic, thinwire))
    for pick in (lambda c: c, lambda c: c.beta, lambda c: c.messages, lambda c: c.beta.messages):
        for attribute in public(pick(theirs)):
            try:
                getattr(pick(ours), attribute)
            except AttributeError as error:
                assert str(error).startswith(f"thinwire leaves out `{attribute}`: ")
    with pytest.raises(AttributeError, match="has no attribute 'mesages'"):
        ours.mesages  # noqa: B018


def test_an_option_that_is_left_out_names_the_alternative_unless_it_is_unset():
    client = thinwire.Anthropic(
        api_key="k", http_client=None, middleware=[], timeout=thinwire.NOT_GIVEN
    )
    assert client.timeout == thinwire.DEFAULT_TIMEOUT
    for make in (thinwire.Anthropic, thinwire.AnthropicBedrock, client.with_options):
        with pytest.raises(TypeError, match=r"leaves out `http_client`: pass `proxy`"):
            make(http_client=object())


def test_types_are_found_where_the_sdk_keeps_them():
    from thinwire.types.beta.beta_message import BetaMessage
    from thinwire.types.input_json_delta import InputJSONDelta
    from thinwire.types.messages.message_batch import MessageBatch
    from thinwire.types.tool_bash_20250124_param import ToolBash20250124Param

    assert BetaMessage is thinwire.Message
    assert (InputJSONDelta, ToolBash20250124Param) == (
        thinwire.types.InputJSONDelta,
        thinwire.types.ToolBash20250124Param,
    )
    assert MessageBatch is thinwire.types.beta.messages.BetaMessageBatch
    with pytest.raises(ImportError, match="leaves out `BrowserTypeInput`: annotate it"):
        from thinwire.types import BrowserTypeInput  # noqa: F401


@pytest.mark.parametrize(
    "path", ["types", "types.beta", "types.messages", "types.beta.messages", "lib.tools"]
)
def test_we_add_no_name_of_our_own_to_the_sdks_packages(path):
    theirs, ours = (
        __import__(f"{name}.{path}", fromlist=["*"]) for name in ("anthropic", "thinwire")
    )
    assert set(ours.__all__) <= {*dir(theirs), *dir(anthropic.types.beta.parsed_beta_message)}
    assert all(getattr(ours, name) for name in ours.__all__)
