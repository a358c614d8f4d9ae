import anthropic
import pytest

import thinwire
from tests.support import wire
from thinwire.integrations.anthropic import ThinwireMiddleware
from thinwire.simulator import Cut


def sdk(simulator, mode="reject", kind=anthropic.Anthropic, **options):
    middleware = [ThinwireMiddleware(mode)]
    return kind(base_url=simulator.url, api_key="k", middleware=middleware, **options)


def test_a_bad_request_is_stopped_or_repaired(simulator):
    with pytest.raises(thinwire.ContractError):
        sdk(simulator).messages.create(**wire.request(""))
    assert not simulator.requests
    sdk(simulator, "repair").messages.create(**wire.request(max_tokens=16.0))
    assert b'"max_tokens":16,' in simulator.requests[0].body


def test_it_knows_the_version_and_betas_that_are_sent(simulator):
    client = sdk(simulator, default_headers={"anthropic-version": "2023-06-01"})
    assert client.beta.messages.create(
        **wire.request(context_management={"edits": []}),
        betas=["context-management-2025-06-27"],
        extra_body={"temperature": 1},
    )
    with pytest.raises(thinwire.ContractError, match="temperature"):
        client.messages.create(**wire.request(), extra_body={"temperature": 0.3})


def test_a_cut_stream_is_an_error(simulator):
    simulator.script("Whole", Cut(after_deltas=2))
    with sdk(simulator).messages.stream(**wire.request()) as stream:
        assert stream.get_final_text() == "Whole"
    with pytest.raises(thinwire.IncompleteStreamError) as caught:
        list(sdk(simulator).messages.create(**wire.request(), stream=True))
    assert caught.value.partial.text == "This is"


@pytest.mark.anyio
async def test_a_cut_stream_is_an_error_when_async(simulator):
    simulator.script(Cut())
    client = sdk(simulator, kind=anthropic.AsyncAnthropic)
    async with client, client.messages.stream(**wire.request()) as stream:
        with pytest.raises(thinwire.IncompleteStreamError):
            await stream.get_final_message()
