"""The real API is played here by a name that can't exist, or by a server on loopback."""

import asyncio
import os
import socket
import time
import urllib.request
from contextlib import suppress

import anthropic
import httpx
import pytest
import urllib3

import thinwire
import thinwire.testing
from tests.support import clouds, wire
from tests.support.upstream import error_reply, json_reply
from thinwire.integrations.langchain import ChatThinwire
from thinwire.simulator import Cut, Error, Simulator
from thinwire.testing import simulated

REAL = "https://api.invalid"
KEY = "sk-ant-api03-" + "madeUp" * 15


def ask(client, text="Hello", **fields):
    reply = client.messages.create(**wire.request(text, **fields))
    return (asyncio.run(reply) if asyncio.iscoroutine(reply) else reply).content[0].text


every_client = pytest.mark.parametrize(
    "kind",
    [thinwire.Client, thinwire.AsyncAnthropic, anthropic.Anthropic, anthropic.AsyncAnthropic],
)


@every_client
@pytest.mark.parametrize("key", [KEY, None])
def test_an_earlier_client_is_diverted_without_its_secrets(kind, key, upstream, monkeypatch):
    for variable in ("HTTPS_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(variable, upstream.url)
    headers = {"x-gateway-token": "s3", "x-team": "search"}
    client = kind(base_url=f"{REAL}/v1/acme", api_key=key, default_headers=headers)
    before = dict(os.environ)
    with simulated() as simulator:
        simulator.script("One", "Two", "Three")
        said = ask(client), ask(client.with_options(max_retries=0)), ask(kind())
    assert said == ("One", "Two", "Three")
    sent = simulator.requests[0].headers
    assert (sent["authorization"], sent["x-team"]) == ("Bearer simulated", "search")
    assert ("x-gateway-token" in sent, upstream.requests, os.environ) == (False, [], before)


@every_client
def test_the_environments_gateway_is_the_api_even_on_loopback(kind, upstream, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", upstream.url)
    client = kind(api_key=KEY)
    with simulated():
        assert "simulated reply" in ask(client)
    upstream.script(json_reply(wire.message("After")))
    assert (ask(client), len(upstream.requests)) == ("After", 1)


@every_client
def test_a_client_kept_from_one_block_reaches_the_next(kind):
    with simulated():
        ask(client := kind(max_retries=0))
    with pytest.raises(Exception, match="made in a test that has ended"):
        ask(client)
    with simulated() as simulator:
        simulator.script("Again")
        assert ask(client) == "Again"


def test_a_real_key_is_not_kept_though_a_made_up_one_is(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Gateway-Token: token-12345")
    with simulated() as simulator:
        ask(thinwire.Client(api_key=KEY)), ask(thinwire.Client(api_key="my-test-key"))
    kept = [each.headers["authorization"] for each in simulator.requests]
    assert kept == ["Bearer [redacted]", "Bearer my-test-key"]
    assert simulator.requests[0].headers["x-gateway-token"] == "[redacted]"


@pytest.mark.parametrize("platform", clouds.CLOUDS)
def test_our_cloud_clients_are_diverted_and_the_sdks_are_stopped(platform, connect):
    ours, (name, options) = connect(REAL, platform), clouds.client_of(platform, REAL)
    with pytest.raises(AssertionError, match=f"anthropic.{name} was stopped"):  # noqa: SIM117
        with simulated() as simulator:
            simulator.script("Whole", "Streamed")
            assert ask(ours) == "Whole"
            with ours.messages.stream(**wire.request()) as stream:
                assert stream.get_final_text() == "Streamed"
            with suppress(Exception):
                ask(getattr(anthropic, name)(**options))


def test_a_cloud_keeps_its_ids_and_what_it_lacks_and_needs_no_credential():
    client = thinwire.AnthropicBedrock(base_url=REAL, aws_region="us-east-1")
    with simulated():
        assert "simulated reply" in ask(client, model="us.anthropic.claude-sonnet-4-6")
        with pytest.raises(thinwire.NotFoundError, match="does not have"):
            client.files.list()


@pytest.mark.newer_dependency
@pytest.mark.parametrize("is_ours", [True, False])
def test_langchains_models_are_diverted(is_ours):
    from langchain_anthropic import ChatAnthropic

    kind = ChatThinwire if is_ours else ChatAnthropic
    model = kind(model=wire.MODEL, base_url=REAL, api_key=KEY, max_tokens=50)
    with simulated() as simulator:
        simulator.script(529, "Sync", "Async")
        assert (model.invoke("Hi").text, asyncio.run(model.ainvoke("Hi")).text) == ("Sync", "Async")


@every_client
def test_a_tests_own_server_is_reached_and_waited_for(kind, upstream):
    upstream.script(
        error_reply(529, "overloaded_error", headers={"retry-after-ms": "1"}),
        json_reply(wire.message("Mine")),
    )
    with simulated(Simulator(clock=lambda: 0)) as simulator:
        assert ask(kind(base_url=upstream.url, api_key="own-key")) == "Mine"
        made = thinwire.Client().files.upload(file=b"")
    assert upstream.requests[1].headers["authorization"] == "Bearer own-key"
    assert (len(simulator.requests), made["created_at"]) == (1, "1970-01-01T00:00:00Z")


@pytest.mark.parametrize(
    "fetch",
    [
        lambda url, proxy: urllib.request.urlopen(url),
        lambda url, proxy: socket.create_connection(("api.invalid", 443)),
        lambda url, proxy: urllib3.ProxyManager(proxy).request("GET", url, retries=False),
        lambda url, proxy: httpx.get(url, proxy=proxy),
    ],
)
def test_any_other_library_fails_the_block_even_if_its_error_is_swallowed(
    fetch, upstream, monkeypatch
):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", REAL)
    stopped = pytest.raises(AssertionError, match=r"on its way to the API at api\.invalid:443")
    with stopped, simulated(), suppress(Exception):
        fetch(f"{REAL}/v1/models", upstream.url)
    assert upstream.requests == []


@every_client
def test_retries_skip_their_waits(kind):
    """Waiting would outlast the suite's limit on a test."""
    with simulated(Simulator(clock=lambda: 0)) as simulator:
        simulator.script(Error(429, retry_after_s=500), 429, 529, Cut(), "Through", "Paced")
        client = kind(max_retries=4)
        assert (ask(client), ask(client)) == ("Through", "Paced")
        made = thinwire.Client().files.upload(file=b"")
    assert "1970-01-01T00:08:2" < made["created_at"] < "1970-01-01T00:08:4"


def test_pacing_does_not_spin_and_the_error_keeps_its_header(monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    with simulated() as simulator:
        simulator.script(Error(429, retry_after_s=50), "Later")
        client, _ = thinwire.Client(max_retries=0), waits.clear()
        with pytest.raises(thinwire.RateLimitError) as refused:
            ask(client)
        assert (ask(client), refused.value.response.retry_after_s) == ("Later", 50)
    assert waits == [0]


def test_a_rate_limit_refills_in_skipped_time_and_loses_no_step():
    async def all_at_once(client):
        return await asyncio.gather(*(client.messages.create(**wire.request()) for _ in steps))

    steps = {str(number) for number in range(40)}
    with simulated(Simulator(requests_per_minute=5, strict=True)) as simulator:
        simulator.script(*steps)
        replies = asyncio.run(all_at_once(thinwire.AsyncClient(max_retries=4)))
    assert {reply.text for reply in replies} == steps
    assert 429 in [each.status for each in simulator.requests]


def test_a_request_over_the_limit_needs_no_step_and_is_not_shown_to_respond():
    asked = []
    limited = Simulator(requests_per_minute=1, strict=True, respond=asked.append)
    with simulated(limited) as simulator:
        simulator.script("Only", 529)
        client = thinwire.Client(max_retries=0)
        assert ask(client) == "Only"
        with pytest.raises(thinwire.OverloadedError):
            ask(client)
        with pytest.raises(thinwire.RateLimitError):
            ask(client)
    assert asked == []


def test_a_connection_that_is_dropped_on_purpose_logs_nothing(caplog):
    with simulated() as simulator, pytest.raises(thinwire.APIConnectionError):
        simulator.script(Cut(abrupt=True))
        ask(thinwire.Client(max_retries=0))
    assert [each.message for each in caplog.records if each.name.startswith("uvicorn")] == []


def test_a_strict_script_names_what_ran_out_and_what_was_left():
    with pytest.raises(AssertionError) as failed, Simulator(strict=True).serve() as simulator:
        client = thinwire.Client(base_url=simulator.url, api_key="any")
        simulator.script("Only")
        ask(client)
        with suppress(thinwire.BadRequestError):
            ask(client, "One too many")
        simulator.script("Spare")
    assert str(failed.value).splitlines() == [
        "The strict script ran out after 1 step. Add one for the request to claude-sonnet-5-5 "
        "that ends with 'One too many'.",
        "Step 2 of the strict script was never used: 'Spare'.",
    ]


def test_a_blocks_own_error_is_kept_and_told_of_the_faults():
    with pytest.raises(KeyError) as failed, simulated(Simulator(strict=True)) as simulator:
        simulator.script(529)
        raise KeyError
    assert failed.value.__notes__ == ["Step 1 of the strict script was never used: 529."]


def test_respond_stands_behind_a_strict_script():
    with simulated(Simulator(strict=True, respond=lambda request: "Ready")):
        assert ask(thinwire.Client()) == "Ready"


def test_a_skipped_wait_counts_toward_the_deadline_and_slows_no_later_test():
    client = thinwire.Client(base_url="https://api.invalid", api_key="k", timeout=45, max_retries=5)
    with simulated() as simulator:
        simulator.script(*[Error(429, retry_after_s=30)] * 3)
        with pytest.raises(thinwire.RateLimitError):
            client.messages.create(**wire.request())
        assert len(simulator.requests) == 2
    with simulated(Simulator(clock=lambda: 0)) as simulator:
        simulator.advance = lambda seconds: waited.append(seconds)
        waited = []
        client.messages.create(**wire.request())
        assert sum(waited) == 0


def test_a_key_of_the_tests_own_reaches_the_simulator():
    early = thinwire.Client(base_url="https://api.invalid", api_key="sk-ant-test-tenant-a")
    with simulated(Simulator(api_keys=["sk-ant-test-tenant-a"])) as simulator:
        early.messages.create(**wire.request())
        thinwire.Client(api_key="sk-ant-test-tenant-a").messages.create(**wire.request())
    assert {each.headers["authorization"] for each in simulator.requests} == {
        "Bearer sk-ant-test-tenant-a"
    }
