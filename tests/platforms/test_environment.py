"""The first-party API's address and key."""

import pytest

import thinwire
from tests.support import wire
from tests.support.upstream import json_reply


def test_the_environment_gives_the_key_and_the_address(upstream, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{upstream.url}/prefix/")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "made-up-token\n")
    upstream.script(json_reply(wire.message()))
    thinwire.Anthropic().messages.create(**wire.request())
    assert upstream.requests[0].target == "/prefix/v1/messages"
    assert upstream.requests[0].headers["authorization"] == "Bearer made-up-token"


def test_a_bad_key_is_not_quoted():
    with pytest.raises(thinwire.AnthropicError, match="one line") as caught:
        thinwire.Client(api_key="top\nsecret")
    assert "secret" not in str(caught.value)
